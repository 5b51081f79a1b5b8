"""The result tables, from score files whose contents are known."""

import csv
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cdplab.errors import CdplabError
from cdplab.storage.formats import write_arrays, write_header
from cdplab.storage.tables import read_scores, read_table
from cdplab.workflow.stages import Context, tables

NAMES = {"replicate": 0, "authenticator": "x", "trained_on": "nothing", "scanner": "phone"}
SPREAD = np.linspace(0, 1, 30)


def score_file(path, scores, fake_printer="", printer="press", code="test-"):
    columns = {"printer": printer, "fake_printer": fake_printer, "symbols": 8, "run": "run-0"}
    columns["tile"] = 0
    columns = {name: np.full(len(scores), value) for name, value in columns.items()}
    codes = np.array([f"{code}{number}" for number in range(len(scores))], dtype=str)
    write_arrays(path, write_header("scores", {}), columns | {"code": codes, "score": scores})
    return [path]


def trial_in(folder, validation=SPREAD, originals=SPREAD, fakes=SPREAD - 0.5, **options):
    forged = tables.AttackScoreFiles(
        "otsu", "single_print", "phone", [], score_file(folder / "f.h5", fakes, "copier")
    )
    held_out = score_file(folder / "v.h5", validation)
    genuine = score_file(folder / "o.h5", originals, **options)
    return tables.DetectorScoreFiles(NAMES, 0.1, None, 0, held_out, genuine, [forged])


def write(folder, *trials):
    job = Context(folder / "provenance/tables.json", "cpu", folder / "none", {})
    tables.write_tables(job, [], list(trials), None)


@pytest.mark.parametrize("values", [[1, 0.5], [2, "unset", 0.5], [True, False], ['a,"b"\n$é', "c"]])
def test_scores_are_written_as_pandas_writes_the_whole_table(tmp_path, values):
    awkward = np.array([1e-5, 1e16, -0.0, 1 / 3, 123456789.125, 5e-324])
    trial = trial_in(tmp_path, originals=awkward, code='test-=é,"\n')
    trials = [replace(trial, labels={"swept": value} | NAMES) for value in values]
    write(tmp_path, *trials)

    parts = [("validation", "original", "v"), ("test", "original", "o"), ("test", "otsu", "f")]
    frames = []
    for each in trials:
        for split, attack, stem in parts:
            rows = read_scores([tmp_path / f"{stem}.h5"], tables.SCORE_COLUMNS)
            labels = each.labels | {"split": split, "attack": attack}
            frames.append(rows.assign(**labels)[[*labels, *rows]])
    whole = pd.concat(frames).to_csv(index=False, lineterminator="\n")
    assert (tmp_path / "scores.csv").read_bytes() == whole.encode()
    with (tmp_path / "scores.csv").open(encoding="utf-8", newline="") as file:
        assert 'test-=é,"\n0' in [row["code"] for row in csv.DictReader(file)]


def test_memory_does_not_grow_with_the_trials(tmp_path):
    trial, peaks = trial_in(tmp_path, fakes=np.linspace(0, 1, 2000)), []
    write(tmp_path, trial)
    for count in (2, 10):
        tracemalloc.start()
        write(tmp_path, *[trial] * count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"validation": SPREAD[:0]}, "No original of press in the validation split"),
        ({"printer": "another"}, "No original of press in the test split"),
        ({"validation": SPREAD[:1]}, "validation split of press with phone: 1 originals are too"),
        ({"fakes": SPREAD[:0]}, "No fake of the test split"),
        ({"fakes": np.append(SPREAD, np.nan)}, r"f\.h5 holds a score that isn't finite"),
    ],
)
def test_an_empty_class_or_a_nan_is_an_error_and_leaves_no_table(tmp_path, scores, message):
    with pytest.raises(CdplabError, match=message):
        write(tmp_path, trial_in(tmp_path, **scores))
    assert list(tmp_path.glob("*.csv")) == []


def test_constant_scores_are_marked(tmp_path):
    write(tmp_path, trial_in(tmp_path, *[np.ones(30)] * 3))
    assert read_table(tmp_path / "metrics.csv")["constant"].item()
