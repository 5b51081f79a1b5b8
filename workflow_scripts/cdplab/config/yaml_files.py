"""Reading the YAML files that people write."""

from pathlib import Path
from typing import Any

import yaml

from cdplab.errors import CdplabError


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would hide a setting."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in mapping.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is set twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return mapping


def read_settings(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. An empty file holds no settings."""
    try:
        settings = yaml.load(path.read_bytes(), _StrictLoader)
    except OSError as error:
        raise CdplabError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = ". Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise CdplabError(f"{path}{line}: {error.problem}{advice}") from None
    except yaml.YAMLError:
        raise CdplabError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(settings, dict | None):
        raise CdplabError(f"{path}: expected lines of the form 'key: value'")
    return settings or {}
