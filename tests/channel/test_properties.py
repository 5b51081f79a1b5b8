"""What holds of print and scan for any pattern and any devices."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation

from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import grey
from cdplab.seeds import Seed

QUICK = settings(max_examples=20, derandomize=True, database=None, deadline=None)

FACTOR = st.floats(0.5, 2)
PRINTERS = st.builds(
    load_printer,
    st.sampled_from(["indigo5500", "indigo7600", "phaser6500"]),
    scale=st.fixed_dictionaries(
        dict.fromkeys(["dot_spread_um", "jitter_um", "grain_sd", "light_scatter_um"], FACTOR)
    ),
    mottle_sd=st.sampled_from([0, 0.1]),
)


def scanners(**changes):
    return st.builds(
        load_scanner,
        st.sampled_from(["phone", "v850-2400", "v850-6400"]),
        scale=st.fixed_dictionaries(dict.fromkeys(["resolution_ppi", "blur_um", "gamma"], FACTOR)),
        bit_depth=st.just(16),
        **{name: st.just(value) for name, value in changes.items()},
    )


@st.composite
def codes(draw, count):
    """Patterns, from blank to solid, and a seed for each print."""
    seed, sides = Seed(draw(st.integers(0, 2**32))), [draw(st.integers(8, 14)) for _ in "yx"]
    patterns = seed.generator().random((count, *sides)) < draw(st.floats(0, 1))
    return patterns, [seed.child(code) for code in range(count)]


@QUICK
@given(codes(3), PRINTERS, scanners(), st.permutations(range(3)), st.integers(1, 3))
def test_a_scan_depends_on_its_own_pattern_and_seed_alone(batch, printer, scanner, order, kept):
    (patterns, prints), chosen = batch, order[:kept]
    together = print_and_scan(patterns, printer, scanner, prints).pixels
    part = print_and_scan(patterns[chosen], printer, scanner, [prints[n] for n in chosen]).pixels
    np.testing.assert_array_equal(part, together[chosen])


@QUICK
@given(codes(1), PRINTERS, scanners(sharpen=0), st.integers(1, 2))
def test_more_ink_lightens_no_pixel(batch, printer, scanner, dots_per_symbol):
    pattern, prints = batch
    pattern[0, 0, 0], pattern[0, 2:7, 2:7] = True, False
    patterns = np.concatenate([pattern, binary_dilation(pattern), np.ones_like(pattern)])
    scans = print_and_scan(patterns, printer, scanner, prints * 3, dots_per_symbol=dots_per_symbol)
    greys = grey(scans.pixels)
    assert np.diff(greys, axis=0).max() < 1e-3
    assert greys[2].mean() < greys[0].mean()


@QUICK
@given(codes(1), PRINTERS, scanners(sharpen=0, noise_sd=0, gain=1, mid=0.5))
def test_greys_lie_between_those_of_solid_ink_and_bare_paper(batch, printer, scanner):
    pattern, prints = batch
    greys = grey(print_and_scan(pattern, printer, scanner, prints).pixels)
    # Light crosses the ink twice.
    ink, paper = printer.paper_white * np.array([(1 - printer.ink_absorption) ** 2, 1])
    assert ink**scanner.gamma - 1e-3 <= greys.min() <= greys.max() <= paper**scanner.gamma + 1e-3
