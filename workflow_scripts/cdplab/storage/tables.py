"""Tables: results as CSV, and the score files that they are made from."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.storage.atomic import atomic_path
from cdplab.storage.formats import read_arrays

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
    Appending with pandas measured twice as slow.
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


COLUMNS = ("code", "fake_printer", "printer", "run", "score", "symbols")


def read_scores(paths: Iterable[Path], columns: Iterable[str] = COLUMNS) -> pd.DataFrame:
    """One row for each probe and area. `columns` has to hold `score`."""
    tables = []
    for path in paths:
        _, arrays = read_arrays(path, "scores", names=columns)
        if not np.isfinite(arrays["score"]).all():
            raise CdplabError(f"{path} holds a score that isn't finite. Delete it and run again.")
        tables.append(pd.DataFrame(arrays))
    return pd.concat(tables, ignore_index=True)


def read_features(path: Path) -> Floats | None:
    """What a network made of the probe in each row, if a network gave the scores."""
    _, names = read_arrays(path, "scores", slice(0))
    if "features" not in names:
        return None
    return read_arrays(path, "scores", names=["features"])[1]["features"]
