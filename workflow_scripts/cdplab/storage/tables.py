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
        keep_default_na=False,
        na_values=[""],
    )
