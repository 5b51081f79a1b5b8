import numpy as np
import pytest
import torch

from cdplab.channel.memoryless import transmit
from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_dots
from cdplab.channel.scanner import scan_paper
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.errors import CdplabError
from cdplab.images import Pairs, cell_means, enlarge, grey
from cdplab.seeds import Seed

INDIGO, V850 = load_printer("indigo5500"), load_scanner("v850-2400", bit_depth=16)
PATTERNS = np.random.default_rng(0).random((3, 14, 23)) < 0.5
PRINTS = [Seed(4).child("print", code) for code in range(3)]
RUNS = [Seed(4).child("run", code // 2) for code in range(3)]

PX_PER_SYMBOL = {  # at one dot per symbol and at two
    "indigo": {"v850-9600": (12, 24), "v850-6400": (8, 16), "v850-2400": (3, 6), "phone": (1, 2)},
    "phaser": {"v850-9600": (16, 32), "v850-6400": (11, 21), "v850-2400": (4, 8), "phone": (1, 3)},
}


@pytest.mark.parametrize("dots_per_symbol", [1, 2])
@pytest.mark.parametrize("scanner", ["v850-9600", "v850-6400", "v850-2400", "phone"])
@pytest.mark.parametrize("printer", ["phaser6500", "indigo5500", "indigo7600"])
def test_any_printer_pairs_with_any_scanner(printer, scanner, dots_per_symbol):
    devices = load_printer(printer), load_scanner(scanner)
    scans = print_and_scan(PATTERNS, *devices, PRINTS, dots_per_symbol=dots_per_symbol)
    k = PX_PER_SYMBOL[printer[:6]][scanner][dots_per_symbol - 1]
    assert (scans.px_per_symbol, scans.dots_per_symbol) == (k, dots_per_symbol)
    assert (scans.pixels.shape, scans.pixels.dtype) == ((3, 14 * k, 23 * k), np.uint8)

    # Registered: the scan fits its pattern better than it fits the pattern moved by a symbol.
    def fit(move):
        white = ~np.roll(PATTERNS, move, axis=(1, 2))
        return np.corrcoef(cell_means(scans.pixels, k).ravel(), white.ravel())[0, 1]

    assert fit((0, 0)) > max(0.25, *map(fit, [(0, 1), (0, -1), (1, 0), (-1, 0)]))


def test_pixels_do_not_depend_on_the_set_or_its_order():
    together = print_and_scan(PATTERNS, INDIGO, V850, PRINTS, RUNS).pixels
    backwards = print_and_scan(PATTERNS[::-1], INDIGO, V850, PRINTS[::-1], RUNS[::-1]).pixels
    alone = print_and_scan(PATTERNS[1:2], INDIGO, V850, PRINTS[1:2], RUNS[1:2]).pixels
    np.testing.assert_array_equal(backwards[::-1], together)
    np.testing.assert_array_equal(alone[0], together[1])


def test_pixels_do_not_depend_on_the_thread_count():
    # Large enough for torch to split the work.
    pattern, before, results = np.tile(PATTERNS[:1], (1, 5, 3)), torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            results.append(print_and_scan(pattern, INDIGO, V850, PRINTS[:1]).pixels)
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    np.testing.assert_array_equal(*results)


def test_a_batch_as_a_gpu_takes_it_gives_the_same_scans():
    paper = print_dots(torch.from_numpy(PATTERNS).float(), INDIGO, Noise(PRINTS), Noise(RUNS))
    batch = scan_paper(paper, V850, Noise([seed.child("scan", "") for seed in PRINTS]), 1)
    one_by_one = print_and_scan(PATTERNS, INDIGO, V850, PRINTS, RUNS).pixels
    np.testing.assert_allclose(batch.numpy(), grey(one_by_one), atol=1e-4)


def test_a_pattern_may_have_a_cell_for_each_dot():
    by_symbol = print_and_scan(PATTERNS, INDIGO, V850, PRINTS, dots_per_symbol=2)
    dots = enlarge(PATTERNS, 2)
    by_dot = print_and_scan(dots, INDIGO, V850, PRINTS, dots_per_symbol=2, symbols_per_side=23)
    np.testing.assert_array_equal(by_dot.pixels, by_symbol.pixels)


def test_both_bit_depths_hold_the_same_scan():
    fine = print_and_scan(PATTERNS, INDIGO, V850, PRINTS).pixels
    coarse = print_and_scan(PATTERNS, INDIGO, load_scanner("v850-2400"), PRINTS).pixels
    assert fine.dtype == np.uint16
    np.testing.assert_allclose(grey(coarse), grey(fine), atol=0.51 / 255)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    cpu, cuda = (
        print_and_scan(PATTERNS, INDIGO, V850, PRINTS, RUNS, device=device).pixels
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(grey(cuda), grey(cpu), atol=0.5 / 255)


@pytest.mark.parametrize(
    ("ink", "paper", "dtype"),
    [
        (0, 255, "uint8"),
        (0, 255, "float32"),
        (0, 65535, "uint16"),
        (1, 0, "int64"),
        (1, 0, "float"),
    ],
)
def test_templates_as_files_or_numbers_hold_them_print_alike(ink, paper, dtype):
    templates = np.where(PATTERNS, ink, paper).astype(dtype)
    memoryless = load_printer("memoryless-gaussian")
    for channel in (
        lambda patterns: print_and_scan(patterns, INDIGO, V850, PRINTS),
        lambda patterns: transmit(patterns, memoryless, PRINTS),
    ):
        np.testing.assert_array_equal(
            (scans := channel(templates)).pixels, channel(PATTERNS).pixels
        )
    np.testing.assert_array_equal(Pairs(templates, scans).templates, PATTERNS)


def test_what_is_no_stack_of_templates_is_refused():
    with pytest.raises(CdplabError, match="2 values, from 30 to 200"):
        print_and_scan(np.where(PATTERNS, 30, 200), INDIGO, V850, PRINTS)
    with pytest.raises(CdplabError, match=r"These are \(14, 23\), with 1 seeds"):
        print_and_scan(PATTERNS[0], INDIGO, V850, PRINTS[:1])
    with pytest.raises(CdplabError, match="these reach 255"):
        print_dots(torch.tensor(255.0 * PATTERNS), INDIGO, Noise(PRINTS), Noise(RUNS))
