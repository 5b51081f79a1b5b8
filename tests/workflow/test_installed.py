"""The package installed outside the checkout. It borrows this environment's libraries."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from support import ROOT, copy_checkout


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]


def source_for(origin, folder):
    """What pip is given: a wheel, or the URL of a git repository."""
    copy_checkout(folder)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    if origin == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=folder)
        return next(folder.glob("dist/*.whl"))
    if not shutil.which("git"):
        pytest.skip("needs git")
    author = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=no",
    ]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message", "all"]):
        run("git", *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_init_and_run_in_a_folder_with_a_space(origin, tmp_path):
    folder, source = tmp_path / "my lab", source_for(origin, tmp_path / "source")
    venv.create(environment := folder / "my env", symlinks=True)
    libraries = next(environment.glob("lib/*/site-packages"))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(environment / "bin/python", "-m", "pip", "install", *options, source)
    shutil.rmtree(tmp_path / "source")

    inactive = {"cwd": folder, "env": os.environ | {"PATH": os.defpath}}
    cdplab = environment / "bin/cdplab"
    run(cdplab, "init", **inactive)
    run(cdplab, "run", "--cores", "2", "--configfile", "experiments/smoke.yaml", **inactive)
    assert (libraries / "cdplab/workflow/Snakefile").is_file()
    assert "What this run found" in (folder / "results/smoke/report.html").read_text()
