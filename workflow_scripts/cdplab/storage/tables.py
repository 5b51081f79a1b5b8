"""Result tables as CSV."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from cdplab.storage.atomic import atomic_path

# A name such as "5500" or "null" is still a name.
NAME_COLUMNS = (
    "authenticator",
    "trained_on",
    "printer",
    "attack",
    "recipe",
    "training_printer",
    "assumption",
    "fake_printer",
    "scanner",
    "attacker_scanner",
    "table",
    "row",
    "channel",
    "game",
)


def write_table(path: Path, table: pd.DataFrame) -> None:
    with atomic_path(path) as partial:
        table.to_csv(partial, index=False, lineterminator="\n")


@contextmanager
def table_in_parts(
    path: Path, columns: Sequence[str]
) -> Iterator[Callable[[Sequence[Any], pd.DataFrame], None]]:
    """Yields `append(labels, rows)`, for a table too large to hold. Each row starts with `labels`.

    The file is what `write_table` would make of it whole, provided that no cell is missing.
    """
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\n")

    def append(labels: Sequence[Any], rows: pd.DataFrame) -> None:
        # The labels are most of a line, so they are quoted once for all.
        writer.writerow(labels)
        start = lines.pop().removesuffix("\n") + ","
        writer.writerows(zip(*(cells.tolist() for _, cells in rows.items()), strict=True))
        file.write(start.join(["", *lines]))
        lines.clear()

    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer.writerow(columns)
        file.write(lines.pop())
        yield append


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(
        path,
        dtype=dict.fromkeys(NAME_COLUMNS, str),
        low_memory=False,  # or a column's type could change from chunk to chunk
        keep_default_na=False,
        na_values=[""],
    )


def read_tables(folder: Path, *names: str) -> list[pd.DataFrame]:
    return [read_table(folder / f"{name}.csv") for name in names]
