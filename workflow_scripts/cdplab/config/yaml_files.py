"""Reading the YAML files that people write.

Every value but null is read as text, and the setting that takes it decides what it means. YAML's
own guesses would make 8 of `010`, 90 of `1:30` and False of a device called `no`.
"""

import codecs
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from cdplab.config.spec import COMMA_ADVICE
from cdplab.errors import CdplabError

MAX_FILE_KB = 256
MAX_VALUES = 50_000
MAX_DEPTH = 20

# YAML can't tell by itself that a file was cut short.
FIRST_LINE = "# This file is whole if it has the line 'End of file'."
LAST_LINE = "# End of file"

_TAG = "tag:yaml.org,2002:"
_TOO_LARGE = (
    f"with aliases written out, a file may have at most {MAX_VALUES:,} values, nested "
    f"{MAX_DEPTH} deep."
)
# What to say instead, where PyYAML's own account of a problem holds these words.
_PLAIN_WORDS = {
    "'\\t'": "found a tab. Use spaces, not tabs.",
    "'`'": "found a backtick. Delete any ``` lines that were copied with the settings.",
    "another document": "a second document starts here. A file holds one set of settings.",
    "escape": "{problem}. Put a path with backslashes in '...', not in \"...\".",
    "mapping values are not allowed": (
        "unexpected ':'. Check the indentation, and put text that holds ': ' in quotes."
    ),
}


def read_settings(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    settings = read_yaml(_read_text(path), str(path))
    if settings is None:  # as a failed save or copy leaves it
        raise CdplabError(f"{path} holds no settings. Write lines of the form 'key: value'.")
    if not isinstance(settings, dict):
        raise CdplabError(f"{path}: expected lines of the form 'key: value'")
    return settings


def read_yaml(text: str, source: str) -> Any:
    """`source` names where the text is from, for the message."""
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise CdplabError(f"{source}{line}: {_explain(error)}") from None
    except yaml.reader.ReaderError as error:
        line_number = text.count("\n", 0, error.position) + 1
        raise CdplabError(f"{source}, line {line_number}: not text. Save it as UTF-8.") from None
    except (ValueError, OverflowError):  # from an escape such as \UFFFFFFFF
        raise CdplabError(
            f"{source}: a backslash within \"...\" can't be read. Use '...'."
        ) from None


def with_end_mark(text: str) -> str:
    """YAML that `read_settings` refuses if it loses its end."""
    return f"{FIRST_LINE}\n{text}{LAST_LINE}\n"


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_KB * 1000 + 1)
    except (OSError, ValueError) as error:
        raise CdplabError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if len(content) > MAX_FILE_KB * 1000:
        raise CdplabError(f"{path}: a file of settings may have at most {MAX_FILE_KB} kB.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # What can't be decoded does no harm in a comment, and is refused in a value.
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    if FIRST_LINE in text and LAST_LINE not in text:
        raise CdplabError(f"{path} is cut short: its line '{LAST_LINE}' is missing.")
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _explain(error: yaml.MarkedYAMLError) -> str:
    for words, plain in _PLAIN_WORDS.items():
        if words in str(error.problem):
            return plain.format(problem=error.problem)
    if error.context and error.context_mark:
        return f"{error.problem} ({error.context} from line {error.context_mark.line + 1})"
    return str(error.problem)


class _TextLoader(yaml.SafeLoader):
    """Knows text, null, lists, mappings and `<<`, and refuses what PyYAML would misread."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [each for each in resolvers if each[0] in (f"{_TAG}null", f"{_TAG}merge")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {
        tag: yaml.SafeLoader.yaml_constructors[tag]
        for tag in (None, f"{_TAG}null", f"{_TAG}seq", f"{_TAG}map")
    } | {
        _TAG + kind: yaml.SafeLoader.construct_yaml_str for kind in ("str", "int", "float", "bool")
    }

    def get_single_node(self) -> yaml.Node | None:
        try:
            root = super().get_single_node()
        except RecursionError:
            raise _fault(_TOO_LARGE, self.get_mark()) from None
        if root:
            _check_document(root)
        return root


def _check_document(root: yaml.Node) -> None:
    """With its aliases written out, since a few lines of them can stand for millions of values."""
    for count, (*parents, node) in enumerate(_paths(root)):
        if node in parents:
            raise _fault("an alias lies within the value that it stands for.", node.start_mark)
        if count >= MAX_VALUES or len(parents) >= MAX_DEPTH:
            raise _fault(_TOO_LARGE, [*parents, node][1].start_mark)
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
        elif isinstance(node, yaml.SequenceNode):
            _check_commas(node)
        elif re.search("[\ufffd\ud800-\udfff]", node.value):
            raise _fault("not UTF-8 text. Save the file as UTF-8.", node.start_mark)


def _paths(*path: yaml.Node) -> Iterator[tuple[yaml.Node, ...]]:
    """From the root to each key and value, in the order of the file."""
    yield path
    if isinstance(node := path[-1], yaml.CollectionNode):
        is_mapping = isinstance(node, yaml.MappingNode)
        for child in itertools.chain(*node.value) if is_mapping else node.value:
            yield from _paths(*path, child)


def _check_keys(mapping: yaml.MappingNode) -> None:
    """PyYAML lets the last of two equal keys win, and reads `{a: 0,5}` as `{a: 0, 5: null}`."""
    for (_, value), (key, next_value) in itertools.pairwise(mapping.value):
        if _is_split_number(value, key) and next_value.value == "":
            raise _fault(
                f"'{value.value},{key.value}' is no number. {COMMA_ADVICE}", key.start_mark
            )
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault("expected a name before ':'.", key.start_mark)
        if key.value in seen:
            raise _fault(f"{key.value!r} is set twice", key.start_mark)
        seen.add(key.value)


def _check_commas(sequence: yaml.SequenceNode) -> None:
    """`[16,32,64]` has three numbers, but `[0,3, 0,4]` and `[0,05]` are likely meant otherwise."""
    neighbours = list(itertools.pairwise(sequence.value))
    spaced = any(right.start_mark.index > left.end_mark.index + 1 for left, right in neighbours)
    for left, right in neighbours:
        if _is_split_number(left, right) and (spaced or re.match(r"0\d", right.value)):
            raise _fault(
                f"'{left.value},{right.value}' could be one number or two. {COMMA_ADVICE} Put a "
                "space after each comma of a list.",
                right.start_mark,
            )


def _is_split_number(left: Any, right: Any) -> bool:
    return (
        all(isinstance(node, yaml.ScalarNode) and not node.style for node in (left, right))
        and right.start_mark.index == left.end_mark.index + 1
        and bool(re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", f"{left.value},{right.value}"))
    )


def _fault(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place)
