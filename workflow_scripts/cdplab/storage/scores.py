"""Reading score files."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from cdplab.images import Floats
from cdplab.storage.hdf5 import read_arrays


def read_scores(paths: Iterable[Path]) -> pd.DataFrame:
    """One row for each probe and area."""
    return pd.concat([read_scores_and_features(path)[0] for path in paths], ignore_index=True)


def read_scores_and_features(path: Path) -> tuple[pd.DataFrame, Floats | None]:
    _, columns = read_arrays(path, "scores")
    features = columns.pop("features", None)
    return pd.DataFrame(columns), features
