"""What every page is made of: tables, pictures, and rates and rows in words.

A page's template extends base.html, which has the head, the style and the macros.
"""

import base64
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from PIL import Image

from cdplab.evaluation.summary import SEVERAL, swept_columns
from cdplab.storage.atomic import atomic_path


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    cells: pd.DataFrame
    folded: bool = False
    leading: bool = False
    """Comes before the leading figures."""


@dataclass(frozen=True)
class SavedFigure:
    path: Path
    caption: str

    @property
    def leading(self) -> bool:
        """Whether it sums the run up, and so comes before the other tables."""
        name = self.path.stem
        return name.startswith(("heat_", "trend_", "costs")) and not name.endswith("_simulated")

    @property
    def data(self) -> str:
        return base64.b64encode(self.path.read_bytes()).decode()

    @property
    def inches(self) -> float:
        """Its width as drawn, from which the page knows how far it can shrink and stay legible."""
        with Image.open(self.path) as image:
            return round(image.width / image.info["dpi"][0], 2)


def write_page(path: Path, module_file: str, **values: Any) -> None:
    """From the template that lies beside a module under the same stem. Values are escaped."""
    template = Path(module_file).with_suffix(".html")
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {"listed": listed, "number": format}
    with atomic_path(path) as partial:
        # A file name of the user's need not be valid UTF-8.
        pages.get_template(template.name).stream(values).dump(str(partial), errors="replace")


def percent(rate: float) -> str:
    return "not measured" if math.isnan(rate) else f"{100 * rate:.1f}%"


def with_interval(row: Any, rate: str) -> str:
    low, high = (f"{100 * row[f'{rate}_{end}']:.1f}" for end in ("low", "high"))
    return f"{percent(row[rate])} ({low} to {high})"


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def rates_of(defences: pd.DataFrame) -> str:
    rows = defences.to_dict("records")
    return listed([f"{with_interval(row, 'eer')} for {row['authenticator']}" for row in rows])


def attack_of(row: Any) -> str:
    return f"{row['tied']} attacks alike" if row.get("tied", 1) > 1 else str(row["attack"])


def fakes_of(row: Any) -> str:
    if row.get("tied", 1) > 1:
        return f"the fakes of {attack_of(row)}"
    codes = "" if row["printer"] == SEVERAL else f" of {row['printer']} codes"
    reprinted = "" if row["fake_printer"] == SEVERAL else f" reprinted on {row['fake_printer']}"
    return f"{row['attack']} fakes{codes}{reprinted}"


def describe_point(table: pd.DataFrame) -> str:
    return ", ".join(f"{key} = {table[key].iloc[0]}" for key in swept_columns(table))
