"""The `cdplab` command. Each subcommand imports what it needs, so that `--help` is instant."""

import functools
import traceback
from collections.abc import Callable
from typing import Annotated

import typer

from cdplab.cli.calibrate import calibrate
from cdplab.cli.enroll import enroll
from cdplab.cli.fit_presets import fit_presets
from cdplab.cli.project import init, prune, run
from cdplab.cli.register import register
from cdplab.cli.sheet import sheet
from cdplab.cli.simulate import simulate
from cdplab.cli.terminal import say
from cdplab.cli.verify import verify
from cdplab.errors import CdplabError

ERROR_EXIT_CODE = 2

app = typer.Typer(
    help="Simulate, attack and authenticate copy detection patterns.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"cdplab {version('cdplab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(*args: object, **kwargs: object) -> None:
        try:
            command(*args, **kwargs)
        except (CdplabError, OSError) as error:
            say(*f"cdplab: {error}".split("\n"), err=True)
            raise typer.Exit(ERROR_EXIT_CODE) from None
        except (typer.Exit, typer.Abort):
            raise
        except Exception:
            # Python's own code for a crash is 1, which to a caller of `verify` means a fake.
            traceback.print_exc()
            raise typer.Exit(ERROR_EXIT_CODE) from None

    return guarded


app.command()(_reporting_errors(init))
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    _reporting_errors(run)
)
for _command in (simulate, sheet, register, calibrate, enroll, verify, prune, fit_presets):
    app.command()(_reporting_errors(_command))
