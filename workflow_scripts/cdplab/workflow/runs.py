"""Reading a finished run: its tables, its images and its trained methods, by name.

A results folder also holds the files of earlier settings. So everything here is reached from the
job that wrote the tables, through the job files of the last plan, and nothing by a file's name.
"""

import json
import re
import sys
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cdplab.attacks.base import Attack
from cdplab.authenticators.base import Authenticator
from cdplab.config.spec import unknown
from cdplab.data.dataset import ScanSet
from cdplab.errors import CdplabError
from cdplab.evaluation.summary import swept_columns
from cdplab.evaluation.threats import SWAPPED
from cdplab.images import Floats, Patterns, bit_error_rates
from cdplab.method import Method
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.image_sets import ImageSet, read_image_set, read_shards
from cdplab.storage.tables import read_table
from cdplab.workflow.code_digest import digest_files
from cdplab.workflow.folder import PLAN_FILE
from cdplab.workflow.jobs import JOB_FILE, RULES

Described = dict[str, Any]
"""A job, as its file describes it."""
Kind = TypeVar("Kind", bound=Method)

# Taken wherever they are left out and some of what was asked for has them.
DEFAULTS = {"split": "test", "role": "verifier", "swapped": False, "copy": 0}

_FUNCTIONS = ("templates", "scans", "estimates", "fakes", "attack", "authenticator")
_RENAMED = {"swapped": "sweep.swapped"}  # the setting, if it is swept, has a choice's name
_DETECTOR = ["authenticator", "trained_on", "scanner"]


@dataclass(frozen=True, eq=False, repr=False)
class EstimateSet(ScanSet):
    """An attack's estimates, beside the true `templates` and the `scans` that it made them from.

    Those are the attacker's own, averaged over as many prints as it collects.
    """

    estimates: Patterns = field(kw_only=True)
    """True for ink, with a cell for each symbol or, for some attacks, each printer dot."""


def open_run(folder: Path | str = "results/default", project: Path | str | None = None) -> "Run":
    """The last run in an experiment's results folder, which has to have reached its tables.

    This runs no code from the folder. `project` is where the experiment was run, if results/ isn't
    in it any longer. Only a method of your own needs that, for its source.
    """
    return Run(Path(folder).expanduser().absolute(), project)


class Run:
    """A finished experiment, from `open_run`.

    Its functions choose by the names of the tables' columns: `printer`, `fake_printer`, `scanner`,
    `split`, `replicate`, `swapped`, and each swept setting by its path or just the end of that.
    Leave out whatever has only one value. `split` is "test" unless you say otherwise.
    """

    def __init__(self, folder: Path, project: Path | str | None = None) -> None:
        self.folder = folder
        places: list[Path | str] = [project] if project else [folder.parent.parent, "."]
        self._projects = [Path(place).expanduser().absolute() for place in places]
        self._jobs = _read_jobs(folder)
        tables = self._of("write_tables")
        if not (tables and self._is_done(tables[0])):
            done = sum(map(self._is_done, self._jobs.values()))
            raise CdplabError(
                f"The last run in {folder} is unfinished: {done} of its {len(self._jobs)} jobs are "
                "done, and it has no tables. Run the experiment again to finish it."
            )
        self._summary, self._has_labels = tables[0]["arguments"], "labels" in tables[0]

    # Tables

    @property
    def settings(self) -> dict[str, Any]:
        """The experiment in full, with its defaults and its --config."""
        return self._of("write_report")[0]["arguments"]["settings"]

    @property
    def metrics(self) -> pd.DataFrame:
        """metrics.csv: a row for each detector, kind of fake and area."""
        return self.table("metrics")

    @property
    def estimation(self) -> pd.DataFrame:
        """estimation.csv: the bit error rate of each attack."""
        return self.table("estimation")

    def table(self, name: str) -> pd.DataFrame:
        """Any of its CSV files, such as "theory" or "design"."""
        if (name := name.removesuffix(".csv")) not in (known := self._tables()):
            raise CdplabError(f"{self.folder}: {unknown('table', name, known)}")
        table = read_table(self.folder / f"{name}.csv")
        # A later run deletes a table's record before it replaces the table.
        if not self._is_done(known[name]):
            raise CdplabError(f"{self.folder} has been run again since. Open it again.")
        return table

    def scores(
        self, authenticator: str | None = None, attack: str | None = None, **choices: Any
    ) -> pd.DataFrame:
        """A row for each probe, area and tile that fits, with its `threshold` and `accepted`.

        The `attack` of originals is "original".
        """
        choices |= {"authenticator": authenticator, "attack": attack}
        return _narrowed(self._scores, "scores", choices).reset_index(drop=True)

    def bit_error_rates(self, attack: str | None = None, **choices: Any) -> pd.DataFrame:
        """A row for each `code` of all the estimates that fit, with its `ber`."""
        parts = []
        for _, row in self._fitting("estimates", choices | {"attack": attack}).iterrows():
            found, templates = self._read(row)
            rates = {"code": found.codes, "ber": bit_error_rates(found.patterns, templates)}
            parts.append(pd.DataFrame(dict(row.drop("files")) | rates))
        return pd.concat(parts, ignore_index=True)

    # Images

    def templates(self, split: str | None = None, **choices: Any) -> Patterns:
        """All those of a split, True for ink. Scans and estimates bring their own, with ids."""
        return self._shards(self._one("templates", choices | {"split": split})["files"]).patterns

    def scans(self, printer: str | None = None, **choices: Any) -> ScanSet:
        """Of originals. `role` is "verifier", "attacker" or "factory", and `copy` another print."""
        return self._scan_set(self._one("scans", choices | {"printer": printer}))

    def estimates(self, attack: str | None = None, **choices: Any) -> EstimateSet:
        """An attack's `estimates`, with the `scans` that it read."""
        row = self._one("estimates", choices | {"attack": attack})
        found, templates = self._read(row)
        copies = [self._jobs[file]["arguments"]["scans"] for file in row["files"]]
        scans = read_shards([list(map(self._path, files)) for files in copies])
        native = self._native_px(copies[0][0], scans)
        return EstimateSet(templates, scans.images, found.codes, native, estimates=found.patterns)

    def fakes(self, attack: str | None = None, **choices: Any) -> ScanSet:
        """The verifier's scans of an attack's fakes, of real fakes, or of a control."""
        return self._scan_set(self._one("fakes", choices | {"attack": attack}))

    # Methods

    def attack(self, attack: str | None = None, **choices: Any) -> Attack:
        """As it was trained, ready to `estimate` from the attacker's scans, which are those of
        `estimates(attack)` and not of `scans()`. One of your own has its file imported."""
        job = self._jobs[self._one("attack", choices | {"attack": attack})["files"][0]]
        scans = job["arguments"]["scans"][0]
        like = self._header(scans if isinstance(scans, str) else scans[0])
        method = self._method(Attack, job, like)
        return method.using(px_per_symbol=like.px_per_symbol, symbols=like.scans.symbols)

    def authenticator(self, authenticator: str | None = None, **choices: Any) -> Authenticator:
        """As it was trained, ready to `score`. One of your own has its file imported."""
        row = self._one("authenticator", choices | {"authenticator": authenticator})
        job = self._jobs[row["files"][0]]
        return self._method(Authenticator, job, self._header(job["arguments"]["templates"]))

    def choices(self, function: str) -> pd.DataFrame:
        """A row for each thing that a function such as "fakes" or "attack" can give."""
        return self._listed(function).drop(columns="files")

    def __repr__(self) -> str:
        lines: dict[str, Iterable[Any]] = {"tables": self._tables()}
        listings = self._index.values() if self._has_labels else ()
        for column in ["attack", "authenticator", "printer", "split", *self._points]:
            values = dict.fromkeys(value for rows in listings for value in rows.get(column, []))
            if len(values) > (column in self._points):
                lines[column if column in self._points else f"{column}s"] = values
        shown = "".join(f"\n  {k}: {', '.join(map(str, values))}" for k, values in lines.items())
        return f"<Run in {self.folder}{shown}>"

    # From names to files

    @cached_property
    def _scores(self) -> pd.DataFrame:
        scores, metrics = self.table("scores"), self.metrics
        keys = [*swept_columns(metrics), "replicate", *_DETECTOR, "printer", "symbols"]
        thresholds = metrics[[*keys, "threshold"]].drop_duplicates(keys)
        scores = scores.merge(thresholds, on=keys, how="left").rename(columns=_RENAMED)
        accepted = scores["score"] >= scores["threshold"]
        if (unset := scores["threshold"].isna()).any():  # a detector that met no fake
            accepted = accepted.astype("boolean").mask(unset)
        return scores.assign(swapped=scores["fake_printer"] == SWAPPED, accepted=accepted)

    @property
    def _points(self) -> list[str]:
        """The columns that tell the points and replicates of a sweep apart."""
        return [key for key in _labels(self._summary["trials"][0]) if key not in _DETECTOR]

    @cached_property
    def _index(self) -> dict[str, pd.DataFrame]:
        """For each function, the choices that lead to each set of `files`."""
        if not self._has_labels:
            raise CdplabError(
                f"An earlier cdplab made {self.folder}, so only its tables can be read. Run the "
                "experiment again."
            )
        behind: dict[tuple[Any, ...], dict[str, Described]] = {}
        found: dict[str, dict[Any, dict[int, str]]] = {kind: {} for kind in _FUNCTIONS}

        def note(kind: str, labels: dict[str, Any], first: int, file: str) -> None:
            found[kind].setdefault(tuple(labels.items()), {})[first] = file

        for part in self._summary["trials"] + self._summary["estimations"]:
            point = tuple((key, _labels(part)[key]) for key in self._points)
            self._gather(part, behind.setdefault(point, {}))
            for file in map(_key, part.get("originals", [])[:1]):
                for probes in self._jobs[file]["arguments"]["probes"]:
                    note("authenticator", _labels(part) | {"printer": probes["printer"]}, 0, file)
        for point, jobs in behind.items():
            for file, job in jobs.items():
                labels = dict(point) | job["labels"]
                if kind := labels.pop("kind", None):
                    first = labels.pop("first", 0)
                    note(kind, labels, first, file)
                # This comes after any job that trained it, and has the seed that it estimated with.
                if kind == "estimates" and labels.pop("split") == "test":
                    note("attack", labels, 0, file)
        return {kind: _as_table(sets) for kind, sets in found.items()}

    def _gather(self, arguments: Any, jobs: dict[str, Described]) -> None:
        """Adds every job that these arguments come from, each after its own inputs."""
        if isinstance(arguments, dict | list):
            for each in arguments.values() if isinstance(arguments, dict) else arguments:
                self._gather(each, jobs)
        elif (file := _key(str(arguments))) in self._jobs and file not in jobs:
            self._gather(self._jobs[file]["arguments"], jobs)
            jobs[file] = self._jobs[file]

    def _listed(self, kind: str) -> pd.DataFrame:
        if kind not in self._index:
            raise CdplabError(unknown("function", kind, self._index))
        return self._index[kind]

    def _fitting(self, kind: str, choices: dict[str, Any]) -> pd.DataFrame:
        """Replicates and points that share their files count once."""
        if (rows := self._listed(kind)).empty:
            raise CdplabError(f"The run in {self.folder} made no {kind}.")
        return _narrowed(rows, kind, choices).drop_duplicates("files")

    def _one(self, kind: str, choices: dict[str, Any]) -> "pd.Series[Any]":
        if len(rows := self._fitting(kind, choices)) > 1:
            values = {key: rows[key].unique() for key in rows.columns.drop("files")}
            listed = [f"{k}: {', '.join(map(repr, v))}" for k, v in values.items() if len(v) > 1]
            raise CdplabError(f"{kind}: {len(rows)} fit. Choose by {'; or by '.join(listed)}.")
        return rows.iloc[0]

    def _scan_set(self, row: "pd.Series[Any]") -> ScanSet:
        found, templates = self._read(row)
        return ScanSet(
            templates, found.images, found.codes, self._native_px(row["files"][0], found)
        )

    def _read(self, row: "pd.Series[Any]") -> tuple[ImageSet, Patterns]:
        """With the true template of each."""
        own = self._one("templates", {key: row[key] for key in [*self._points, "split"]})
        found = self._shards(row["files"])
        return found, self._shards(own["files"]).of(found.codes).patterns

    def _shards(self, files: Iterable[str]) -> ImageSet:
        return read_shards(list(map(self._path, files)))

    def _native_px(self, file: str, scans: ImageSet) -> Floats:
        """A run doesn't keep that of real scans."""
        is_real = self._jobs[_key(file)]["rule"] == "import_images"
        return np.full(len(scans.codes), np.nan if is_real else float(scans.px_per_symbol))

    def _header(self, file: str) -> ImageSet:
        return read_image_set(self._path(file), slice(0))

    def _method(self, kind: type[Kind], job: Described, like: ImageSet) -> Kind:
        given = job["arguments"]
        model, (root, purpose) = given.get("model", job["output"]), given["seed"]
        if ":" in given["spec"]["method"]:
            method = _own_method(kind, job, self._projects)
        else:
            method = kind.named(given["spec"], only_built_in=True)
        runtime = Runtime(Seed(root, tuple(purpose)))
        method = method.restored(self._path(model) if model else None)
        return method.using(runtime, dots_per_symbol=like.dots_per_symbol)

    def _tables(self) -> dict[str, Described]:
        """With the job that wrote each."""
        if not self._is_done(self._of("write_tables")[0]):
            raise CdplabError(f"{self.folder} has been run again since. Open it again.")
        return {
            name.removesuffix(".csv"): job
            for job in self._jobs.values()
            for name in RULES[job["rule"]].published
            if name.endswith(".csv") and self._is_done(job) and (self.folder / name).exists()
        }

    def _path(self, file: str) -> Path:
        if not (path := self.folder / _key(file)).exists():
            raise CdplabError(f"{path} has been pruned or deleted. Run the experiment again.")
        return path

    def _of(self, rule: str) -> list[Described]:
        return [job for job in self._jobs.values() if job["rule"] == rule]

    def _is_done(self, job: Described) -> bool:
        return (self.folder / _key(job["output"])).exists()


def _read_jobs(folder: Path) -> dict[str, Described]:
    """Those of the folder's last plan, by their outputs."""
    if not (folder / PLAN_FILE).is_file():
        near = [*folder.glob(f"*/{PLAN_FILE}"), *folder.parent.glob(f"*/{PLAN_FILE}")]
        others = ", ".join(sorted(str(plan.parent) for plan in near))
        raise CdplabError(
            f"{folder} is not an experiment's results folder: it has no {PLAN_FILE}."
            + f" These are: {others}." * bool(near)
        )
    try:
        stems = json.loads((folder / PLAN_FILE).read_text())
        files = {file.stem: file for file in folder.glob(JOB_FILE.format(rule="*", stem="*"))}
        # The report is the last job. After it come files of the user's.
        last = max(n for n, stem in enumerate(stems) if re.fullmatch(r"report\.[0-9a-f]{12}", stem))
        jobs = [json.loads(files[stem].read_text()) for stem in stems[: last + 1]]
        return {_key(job["output"]): job for job in jobs if job["rule"] in RULES}
    except (ValueError, KeyError, TypeError):
        raise CdplabError(
            f"{folder} lacks some of jobs/, or that or {PLAN_FILE} is damaged. They say which "
            "files are the run's. Copy the whole folder, or run the experiment again."
        ) from None


def _key(path: str) -> str:
    """A job's output within the results folder, wherever that was when the job ran."""
    return "/".join(path.split("/")[-2:])


def _labels(part: dict[str, Any]) -> dict[str, Any]:
    return {_RENAMED.get(key, key): value for key, value in part["labels"].items()}


def _as_table(sets: dict[Any, dict[int, str]]) -> pd.DataFrame:
    rows = [
        dict(labels) | {"files": tuple(shards[first] for first in sorted(shards))}
        for labels, shards in sets.items()
    ]
    table = pd.DataFrame(rows or {"files": []}, dtype=object)
    unused = [key for key in ("fake_printer", "scanner", "scanner_ppi") if key in table]
    return table.drop(columns=[key for key in unused if not table[key].any()])


def _narrowed(rows: pd.DataFrame, kind: str, choices: dict[str, Any]) -> pd.DataFrame:
    columns = [key for key in rows.columns if key != "files"]
    asked: dict[str, Any] = {}
    for name, value in choices.items():
        ends = [name] if name in columns else [key for key in columns if key.endswith(f".{name}")]
        if len(ends) != 1:
            raise CdplabError(f"{kind}: {unknown('choice', name, columns)}")
        if value is None:
            continue
        # A table's column is text if any of its values is.
        fits = (rows[ends[0]] == value) | (rows[ends[0]].astype(str) == str(value))
        if not fits.any():
            given = "".join(f" with {key} {each!r}" for key, each in asked.items())
            allowed = map(str, rows[ends[0]].dropna().unique())
            raise CdplabError(f"{kind}{given}: {unknown(name, value, allowed)}")
        rows, asked[ends[0]] = rows[fits], value
    for key, value in DEFAULTS.items():
        if key in columns and key not in asked and (fits := rows[key] == value).any():
            rows = rows[fits]
    return rows


def _own_method(kind: type[Kind], job: Described, projects: list[Path]) -> Kind:
    """Its source has to be what the job ran, or the model would belong to other code."""
    settings, digests = job["arguments"]["spec"], job["external"]
    name = settings["method"]
    complete = [each for each in projects if all((each / file).is_file() for file in digests)]
    if not (digests and complete):
        raise CdplabError(
            f"{name} needs {', '.join(digests)}, as in the folder that the experiment was run in. "
            "Name that with open_run(..., project=FOLDER)."
        )
    for file, digest in digests.items():
        if digest_files([complete[0] / file]) != digest:
            raise CdplabError(
                f"{complete[0] / file} has changed since the run, so {name} is no longer "
                "the method that was run. Undo the change, or run the experiment again."
            )
    with chdir(complete[0]):
        method = kind.named(settings)
    source = Path(sys.modules[type(method).__module__].__file__ or "")
    if not source.is_file() or digest_files([source]) not in digests.values():
        raise CdplabError(f"Python finds {name} in {source}, which isn't the file that was run.")
    # So that it finds its files from any working folder.
    paths = {key: complete[0] / value for key, value in method if isinstance(value, Path)}
    return method.model_copy(update=paths)
