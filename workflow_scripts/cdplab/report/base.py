"""Filling in a page. Each extends base.html, which has the head, the style and the macros."""

from pathlib import Path
from typing import Any

import jinja2

from cdplab.storage.atomic import atomic_path


def write_page(path: Path, module_file: str, **values: Any) -> None:
    """From the template that lies beside a module under the same stem. Values are escaped."""
    template = Path(module_file).with_suffix(".html")
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with atomic_path(path) as partial:
        # A file name of the user's need not be valid UTF-8.
        pages.get_template(template.name).stream(values).dump(str(partial), errors="replace")
