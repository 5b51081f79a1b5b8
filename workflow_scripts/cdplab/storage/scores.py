"""Reading score files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.storage.hdf5 import read_arrays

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
