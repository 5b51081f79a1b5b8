"""Result tables as CSV."""

from pathlib import Path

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
