"""Times each command through the `cdplab` executable, on a small and a large input.

python benchmarks/commands.py [--all] [--captures N] [COMMAND ...]

All inputs are simulated. The models that `verify` uses are briefly trained, but of full size.
"""

import argparse
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.data.image_files import read_scan, write_scan
from cdplab.seeds import Seed
from cdplab.verification.enrolment import enroll
from cdplab.verification.settings import Settings
from measuring import CDPLAB, measure_command
from prints import BRIEF_BUT_WIDE, Shop, posed, write_a4

SIDES, PAIRS = (64, 228), 40
PRINTER, SCANNER = "indigo5500", "v850-2400"
QUICK_COMMANDS = ("help", "init", "run", "simulate", "sheet", "register", "verify")
SLOW_COMMANDS = ("enroll", "calibrate")
VERDICT_EXIT_CODES = (0, 1, 3)


def write_prints(folder: Path, side: int, captures: int) -> None:
    """Pairs to learn from in prints/, and turned captures of other codes in fresh/."""
    Shop(PRINTER, Seed(side)).write(folder / "prints", PAIRS, SCANNER, side)
    Shop(PRINTER, Seed(side).child("fresh")).write(folder / "fresh", captures, SCANNER, side)
    generator = Seed(side).child("poses").generator()
    for path in sorted(folder.glob("fresh/originals/*.png")):
        write_scan(path, posed(read_scan(path), generator, zoom=1, kernel=1))


def write_model(folder: Path) -> None:
    shutil.copy(PRESET_FOLDER / f"{PRINTER}.yaml", folder / "printer.yaml")
    shutil.copy(PRESET_FOLDER / f"{SCANNER}.yaml", folder / "scanner.yaml")
    settings = Settings(calibration=folder, effort=BRIEF_BUT_WIDE)
    enroll(folder / "prints", settings).save(folder / "model")


def cases(folder: Path, command: str, captures: int) -> Iterator[tuple[str, str]]:
    """The description of each input, and the arguments."""
    if command == "help":
        yield "", "--help"
    elif command == "init":
        yield "", "init"
    elif command == "run":
        measure_command([CDPLAB, "init"], folder)
        for config in ("config.yaml", "experiments/pulfer2022.yaml"):
            yield f"`-n` on {config}", f"run -n --configfile {config}"
    elif command == "sheet":
        yield "120 codes of 64x64", "sheet -o sheets"
        yield "1000 codes of 228x228", "sheet -o sheets --symbols 228 --count 1000"
    else:
        for side in SIDES:
            yield from cases_on_prints(folder, command, side, captures if side == 228 else 1)
    if command == "register":
        write_a4(folder / "a4")
        yield "An A4 page at 2400 ppi", "register a4 a4/scan.tif -o a4/originals"


def cases_on_prints(
    folder: Path, command: str, side: int, captures: int
) -> Iterator[tuple[str, str]]:
    own, size = folder / str(side), f"{side}x{side}"
    if not own.exists():
        write_prints(own, side, captures)
    if command == "verify":
        write_model(own)
    templates, scans = f"{side}/fresh/templates", f"{side}/fresh/originals"
    pair, one = f"{templates}/0.png {scans}/0.png", f"One turned capture of {size}"
    yield {
        "simulate": (f"One code of {size}", f"simulate {templates}/0.png -o {side}/scan.png"),
        "register": (one, f"register {pair} -o {side}/aligned.png"),
        "verify": (one, f"verify {side}/model {pair}"),
        "enroll": (f"{PAIRS} pairs of {size}", f"enroll {side}/prints -o {side}/enrolled"),
        "calibrate": (f"{PAIRS} pairs of {size}", f"calibrate {side}/prints -o {side}/fitted"),
    }[command]
    if command == "verify" and captures > 1:
        yield f"A folder of {captures} such", f"verify {side}/model {templates} {scans}"


def measure(commands: list[str], captures: int) -> None:
    print("| Command | Input | Wall (s) | Peak memory (MB) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for command in commands:
            for described, arguments in cases(Path(name), command, captures):
                words = shlex.split(arguments)
                exit_codes = VERDICT_EXIT_CODES if command == "verify" else (0,)
                wall_s, peak_mb = measure_command([CDPLAB, *words], Path(name), exit_codes)
                time = f"{wall_s:.2f}"
                if command == "verify" and Path(name, words[-1]).is_dir():
                    time += f" ({captures / wall_s:.1f} codes a second)"
                print(f"| `{words[0]}` | {described} | {time} | {peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    known = [*QUICK_COMMANDS, *SLOW_COMMANDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=", ".join(known))
    parser.add_argument("--all", action="store_true", help=f"{' and '.join(SLOW_COMMANDS)} too")
    parser.add_argument("--captures", type=int, default=200, help="in the folder to verify")
    options = parser.parse_args()
    if unknown := set(options.commands) - set(known):
        parser.error(f"unknown commands: {', '.join(sorted(unknown))}")
    usual = known if options.all else list(QUICK_COMMANDS)
    measure(options.commands or usual, options.captures)
