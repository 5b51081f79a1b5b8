"""Reading a finished run: its tables, its images and its trained methods, by name.

A results folder also holds the files of earlier settings. So everything here is reached from the
job that wrote the tables, through the job files of the last plan, and nothing by a file's name.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdplab.attacks.base import Attack
from cdplab.authenticators.base import Authenticator
from cdplab.config.spec import unknown
from cdplab.errors import CdplabError
from cdplab.evaluation.summary import swept_columns
from cdplab.evaluation.threats import SWAPPED
from cdplab.images import Patterns, bit_error_rates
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
DEFAULTS = {"split": "test", "role": "verifier", "swapped": False, "copy": 0, "variant": 0}

# What the name of a job says of its output. The planner makes these names.
_SPLIT = r"(?P<split>attacker|train|validation|test)"
_REPRINT = r"(?P<attack>[^.]+)\.(?P<fake_printer>[^.]+?)-from-(?P<printer>[^.]+)"
_ORIGINAL = r"(?P<printer>[^.]+)(\.copy(?P<copy>\d+))?\.(?P<role>verifier|attacker|factory)"
_ATTACK = r"(?P<attack>[^.]+)\.((?P<fake_printer>[^.]+?)-from-)?(?P<printer>[^.]+)"
_ATTACK += r"(?P<swapped>\.swapped)?(\.(?P<scanner>[^.]+))??"
_NAMES = [
    ("templates", "draw_templates", _SPLIT),
    ("templates", "import_images", rf"templates\.{_SPLIT}"),
    ("scans", "print_originals", rf"{_ORIGINAL}\.(?P<scanner>[^.]+)\.{_SPLIT}"),
    ("scans", "import_images", rf"{_ORIGINAL}\.{_SPLIT}"),
    ("estimates", "estimate_templates", rf"{_ATTACK}\.{_SPLIT}"),
    ("fakes", "print_fakes", rf"{_REPRINT}\.verifier\.(?P<scanner>[^.]+)\.{_SPLIT}"),
    ("fakes", "import_images", rf"{_REPRINT}\.verifier\.{_SPLIT}"),
    ("attack", "train_attack", _ATTACK),
]
_SHARD = r"(\.replicate\d+)?(\.from(?P<first>\d+))?"
_RENAMED = {"swapped": "sweep.swapped"}  # the setting, if it is swept, has a choice's name
_DETECTOR = ["authenticator", "trained_on", "scanner"]


@dataclass(frozen=True, eq=False, repr=False)
class CodeImages:
    """One image of each of some codes, with their ids and their true templates."""

    images: NDArray[Any]
    """(codes, height, width): uint8 or uint16 scans, or booleans that are True for ink."""
    ids: NDArray[np.str_]
    """As in the `code` column of a run's tables."""
    templates: Patterns

    def of(self, ids: Iterable[str] | str) -> "CodeImages":
        """Those of these codes, in this order."""
        places = {code: place for place, code in enumerate(self.ids)}
        try:
            return self[[places[code] for code in ([ids] if isinstance(ids, str) else ids)]]
        except KeyError as error:
            raise CdplabError(f"{self!r} has no code {error}.") from None

    def __getitem__(self, codes: Any) -> "CodeImages":
        """By position, slice or mask. One code is a stack of one."""
        at = np.atleast_1d(np.arange(len(self))[codes])
        return CodeImages(self.images[at], self.ids[at], self.templates[at])

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        span = f", {self.ids[0]} to {self.ids[-1]}" if len(self) else ""
        return f"<CodeImages: {self.images.dtype} {self.images.shape}{span}>"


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
        self._summary = tables[0]["arguments"]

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
            found = self._images(row, as_patterns=True)
            rates = {"code": found.ids, "ber": bit_error_rates(found.images, found.templates)}
            parts.append(pd.DataFrame(dict(row.drop("files")) | rates))
        return pd.concat(parts, ignore_index=True)

    # Images

    def templates(self, split: str | None = None, **choices: Any) -> CodeImages:
        return self._images(self._one("templates", choices | {"split": split}), as_patterns=True)

    def scans(self, printer: str | None = None, **choices: Any) -> CodeImages:
        """Of originals. `role` is "verifier", "attacker" or "factory", and `copy` another print."""
        return self._images(self._one("scans", choices | {"printer": printer}))

    def estimates(self, attack: str | None = None, **choices: Any) -> CodeImages:
        """True for ink, with a cell for each symbol or, for some attacks, each printer dot."""
        return self._images(self._one("estimates", choices | {"attack": attack}), as_patterns=True)

    def fakes(self, attack: str | None = None, **choices: Any) -> CodeImages:
        """The verifier's scans of an attack's fakes, of real fakes, or of a control."""
        return self._images(self._one("fakes", choices | {"attack": attack}))

    # Methods

    def attack(self, attack: str | None = None, **choices: Any) -> Attack:
        """As it was trained, ready to `estimate`. One of your own has its file imported."""
        job = self._jobs[self._one("attack", choices | {"attack": attack})["files"][0]]
        scans = job["arguments"]["scans"][0]
        like = self._header(scans if isinstance(scans, str) else scans[0])
        return self._method(Attack, job, like).using(px_per_symbol=like.px_per_symbol)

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
        for title, column in {
            "attacks": "attack",
            "authenticators": "authenticator",
            "printers": "printer",
            "splits": "split",
        }.items():
            found = (v for rows in self._index.values() for v in rows.get(column, []))
            lines[title] = dict.fromkeys(found)
        for column in self._points:
            if len(values := dict.fromkeys(self._index["authenticator"][column])) > 1:
                lines[column] = values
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
        behind: dict[tuple[Any, ...], dict[str, Described]] = {}
        found: dict[str, dict[Any, dict[int, str]]] = {kind: {} for kind, _, _ in _NAMES}
        found["authenticator"] = {}

        def note(kind: str, labels: dict[str, Any], first: int, file: str) -> None:
            found[kind].setdefault(tuple(labels.items()), {})[first] = file

        for part in self._summary["trials"] + self._summary["estimations"]:
            point = tuple((key, _labels(part)[key]) for key in self._points)
            self._gather(part, behind.setdefault(point, {}))
            for file in map(_key, part.get("originals", [])[:1]):
                for probes in self._jobs[file]["arguments"]["probes"]:
                    note("authenticator", _labels(part) | {"printer": probes["printer"]}, 0, file)
        for point, jobs in behind.items():
            # An attacker may scan one printer's codes again, to match another's resolution.
            earlier = Counter[tuple[str, str]]()
            for file, job in jobs.items():
                variant = earlier[job["rule"], job["name"]]
                earlier[job["rule"], job["name"]] += 1
                for kind, labels, first in _read_name(job):
                    note(kind, dict(point) | labels | {"variant": variant}, first, file)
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

    def _images(self, row: "pd.Series[Any]", as_patterns: bool = False) -> CodeImages:
        own = self._one("templates", {key: row[key] for key in [*self._points, "split"]})
        found, known = (read_shards(list(map(self._path, each["files"]))) for each in (row, own))
        images = found.patterns if as_patterns else found.images
        return CodeImages(images, found.codes, known.of(found.codes).patterns)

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


def _read_name(job: Described) -> Iterator[tuple[str, dict[str, Any], int]]:
    """The functions that give a job's output, its labels, and the first code of its shard."""
    for kind, rule, pattern in _NAMES:
        if rule == job["rule"] and (match := re.fullmatch(pattern + _SHARD, job["name"])):
            labels: dict[str, Any] = match.groupdict("")
            first = int(labels.pop("first") or 0)
            if "copy" in labels:
                labels["copy"] = int(labels["copy"] or 0)
            if "swapped" in labels:
                labels["swapped"] = bool(labels["swapped"])
            if rule == "import_images" and kind != "templates":
                labels["scanner"] = "real"
            yield kind, labels, first
            # This comes after any job that trained it, and has the seed that it estimated with.
            if kind == "estimates" and labels["split"] == "test":
                yield "attack", {k: v for k, v in labels.items() if k != "split"}, 0


def _as_table(sets: dict[Any, dict[int, str]]) -> pd.DataFrame:
    rows = [
        dict(labels) | {"files": tuple(shards[first] for first in sorted(shards))}
        for labels, shards in sets.items()
    ]
    table = pd.DataFrame(rows or {"files": []}, dtype=object)
    unused = [key for key in ("variant", "fake_printer", "scanner") if key in table]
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
