"""Follows the manual's examples in the current folder: for real if quick, or else as a trial."""

import argparse
import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import snakemake.cli
import typer.main
from typer.testing import CliRunner

from cdplab.cli.main import app
from manual import commands
from support import ROOT


class Reader:
    def __init__(self):
        self.placeholders = {}
        """What stands for a word such as NAME."""
        self.options = {}
        """For each command of cdplab, further options that make it small."""
        self.variables = {}
        self.said = {}
        """The last output of each command of cdplab."""
        self.programs = {
            "cdplab": self.cdplab,
            "snakemake": dry_run,
            "python": python,
            "pip": pip,
            "make": self.make,
        }
        self.programs |= {f".venv/bin/{name}": run for name, run in self.programs.items()}

    def follow(self, block):
        if block.file:
            Path(block.file).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            exec(block.text, self.variables)
        elif block.language == "sh":
            script = block.text
            for word, value in self.placeholders.items():
                script = re.sub(rf"\b{word}\b", value, script)
            self.type(script)

    def type(self, script):
        for program, *arguments in commands(script, self.programs):
            self.programs[program](*arguments)

    def cdplab(self, name, *arguments):
        if name == "fit-presets":
            typer.main.get_command(app).commands[name].make_context(name, list(arguments))
            return
        line = [name, *arguments, *self.options.get(name, [])]
        with mock.patch.dict(os.environ), mock.patch("os.execv") as replace_process:
            result = CliRunner().invoke(app, line, catch_exceptions=False)
            # One original in twenty is called a fake.
            assert result.exit_code in ({0, 1} if name == "verify" else {0}), result.output
            if name == "run":
                dry_run(*replace_process.call_args.args[1][3:])
        self.said[name] = result.stdout

    def make(self, *arguments):
        trial = ["make", "--dry-run", "--assume-old=.venv/installed", "--no-print-directory"]
        # Those of an outer `make test ARGS=...` would be inherited.
        recipe = subprocess.check_output(
            [*trial, *arguments], cwd=ROOT, text=True, env={"PATH": os.environ["PATH"]}
        )
        assert "Nothing to be done" not in recipe
        self.type(
            "\n".join(re.findall(r"^.*(?:bin/snakemake|bin/cdplab|benchmarks/).*", recipe, re.M))
        )


def dry_run(*arguments):
    """In this process, since importing Snakemake takes longer than most dry runs do."""
    arguments = list(arguments)
    if "--profile" in arguments:
        # Its executor is an optional plugin, which tests/workflow/test_slurm.py runs.
        at = arguments.index("--profile")
        assert Path(arguments[at + 1], "config.yaml").is_file()
        del arguments[at : at + 2]
    with (
        mock.patch.dict(os.environ),
        mock.patch.object(sys, "path", sys.path.copy()),
        pytest.raises(SystemExit) as ended,
    ):
        snakemake.cli.main([*arguments, "--dry-run", "--quiet", "rules"])
    assert ended.value.code == 0, ended.value.code


def python(*arguments):
    if arguments[:2] == ("-m", "pip"):
        pip(*arguments[2:])
    elif arguments[0].startswith("benchmarks/"):
        benchmark(ROOT / arguments[0], arguments[1:])
    elif arguments[0].startswith("examples/"):
        runpy.run_path(arguments[0], run_name="__main__")
        assert Path(Path(arguments[0]).stem + ".png").is_file()
    else:
        subprocess.run([sys.executable, *arguments], check=True)


def benchmark(script, arguments):
    """Runs a script until it has parsed its options, if it has any."""
    if "argparse" not in (source := script.read_text(encoding="utf-8")):
        return
    parsed = []

    def parse_and_stop(parser):
        options, unknown = parser.parse_known_args(arguments)
        parsed.append(options)
        sys.exit(unknown or None)

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        mock.patch.object(sys, "path", [str(script.parent), *sys.path]),
        pytest.raises(SystemExit) as ended,
    ):
        runpy.run_path(str(script), run_name="__main__")
    assert ended.value.code is None
    assert [case for case in getattr(parsed[0], "cases", []) if f'"{case}"' not in source] == []


def pip(command, *arguments):
    """What is installed has to be this project, with extras that it has."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    [target] = [word for word in arguments if word not in {"-e", "--editable"}]
    folder, _, extras = target.removesuffix("]").partition("[")
    assert command == "install"
    assert folder in {".", "PATH_TO_THE_CLONE"}
    assert set(filter(None, extras.split(","))) <= project["optional-dependencies"].keys()
