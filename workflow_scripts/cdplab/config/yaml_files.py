"""Reading the YAML files that people write.

Every value but null is read as text, and the setting that takes it decides what it means. YAML's
own guesses would make 8 of `010`, 90 of `1:30` and False of a device called `no`.
"""

import codecs
import itertools
import re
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
    problem, context = str(error.problem), error.context or ""
    if "'\\t'" in problem:
        return "found a tab. Use spaces, not tabs."
    if "'`'" in problem:
        return "found a backtick. Delete any ``` lines that were copied with the settings."
    if "another document" in problem:
        return "a second document starts here. A file holds one set of settings."
    if "escape" in problem:
        return f"{problem}. Put a path with backslashes in '...', not in \"...\"."
    if "mapping values are not allowed" in problem:
        return "unexpected ':'. Check the indentation, and put text that holds ': ' in quotes."
    if context and error.context_mark:
        return f"{problem} ({context} from line {error.context_mark.line + 1})"
    return problem


class _TextLoader(yaml.SafeLoader):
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

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0
        self.extents: dict[yaml.Node, tuple[int, int]] = {}
        """The values in each finished node, and its depth, with aliases written out."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        self.depth += 1
        _check_extent(1, self.depth, event.start_mark)
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if node not in self.extents:
                raise _fault(f"*{event.anchor} lies within itself.", event.start_mark)
            return node

        children = []
        if isinstance(node, yaml.MappingNode):
            children = list(itertools.chain(*node.value))
            _check_keys(node)
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
            _check_commas(node)
        elif re.search("[\ufffd\ud800-\udfff]", node.value):
            raise _fault("not UTF-8 text. Save the file as UTF-8.", node.start_mark)
        sizes, depths = zip((0, 0), *map(self.extents.__getitem__, children), strict=True)
        self.extents[node] = 1 + sum(sizes), 1 + max(depths)
        _check_extent(*self.extents[node], node.start_mark)
        return node


def _check_extent(values: int, depth: int, place: Any) -> None:
    if values > MAX_VALUES or depth > MAX_DEPTH:
        raise _fault(
            f"with aliases written out, a file may have at most {MAX_VALUES:,} values, nested "
            f"{MAX_DEPTH} deep.",
            place,
        )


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
