import numpy as np
import pytest

import scipy_channel
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import enlarge
from cdplab.seeds import Seed

PRINT, RUN = Seed(5).child("print"), Seed(5).child("run")


@pytest.mark.parametrize(
    ("printer_name", "scanner_name", "dots_per_symbol"),
    [
        ("phaser6500", "v850-9600", 1),
        ("phaser6500", "v850-2400", 2),
        ("indigo5500", "v850-2400", 1),
        ("indigo5500", "phone", 1),
        ("indigo7600", "v850-6400", 1),
        ("indigo7600", "phone", 3),
    ],
)
def test_pixels_equal_the_plain_equations(printer_name, scanner_name, dots_per_symbol):
    printer, scanner = load_printer(printer_name), load_scanner(scanner_name, bit_depth=16)
    pattern = np.random.default_rng(0).random((6, 9)) < 0.5
    scans = print_and_scan(
        pattern[None], printer, scanner, [PRINT], [RUN], scan="a", dots_per_symbol=dots_per_symbol
    )

    paper = scipy_channel.print_code(enlarge(pattern, dots_per_symbol), printer, PRINT, RUN)
    scan_seed = PRINT.child("scan", "a")
    expected = scipy_channel.scan_print(paper, printer, scanner, scan_seed, dots_per_symbol)

    assert expected.std() > 0.05
    # An eighth of an 8-bit grey level. The reference's own grid accounts for most of it.
    np.testing.assert_allclose(scans.pixels[0] / 65535, expected, atol=5e-4)
