"""Each kind of report: its figures, and its page in a real browser that has no network."""

import shutil

import pytest
import yaml
from PIL import Image
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from brief_calibration import brief_calibration
from cdplab.cli.main import app
from legibility import DPI, SMALLEST_POINTS, inspected_figures
from small_design import answered
from support import ROOT, plan_of, printed_pairs, run_in_process

BRIEFLY = {"epochs": 2, "steps_per_epoch": 2, "width": 2}
WIDTHS_PX = {"desktop": 1280, "phone": 360}
SMALLEST_TEXT_PX = 8.5
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)

# Every piece of text, cut to the box that scrolls it, and the pairs of them that collide.
OVERLAPPING_TEXT = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), boxes = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, range = document.createRange();
    range.selectNodeContents(node);
    const frame = node.parentElement.closest('.scroll, pre') || document.body;
    const clip = frame.getBoundingClientRect();
    if (node.data.trim()) for (const box of range.getClientRects()) boxes.push({
      node, top: box.top, bottom: box.bottom,
      left: Math.max(box.left, clip.left), right: Math.min(box.right, clip.right)});
  }
  boxes.sort((a, b) => a.top - b.top);
  const found = [];
  boxes.forEach((a, i) => {
    for (let j = i + 1; j < boxes.length && boxes[j].top < a.bottom - 3; j++) {
      const b = boxes[j];
      if (a.node !== b.node && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1)
        found.push([a.node.data, b.node.data]);
    }
  });
  return found;
}"""


def design(folder):
    """One verifier that meets the target and one that doesn't, in a sweep."""
    changes = {
        "scanners": ["v850-2400", "murky"],
        "devices": {"murky": {"preset": "phone", "noise_sd": 1}},
        "sweep": {"templates.ink_density": [0.4, 0.5]},
        "splits": {"attacker": 4, "validation": 19, "test": 50},
    }
    results, answers = answered(folder, "write_report", **changes)
    assert [answer.chosen is not None for answer in answers] == [True, False]
    return results


def crowded(folder):
    """More attacks and defences than there are colours, networks, costs, theory and long names."""
    attacks = {f"threshold_at_{n}": {"method": "threshold", "level": n} for n in range(60, 180, 20)}
    attacks |= {"otsu": None, "otsu_of_three_prints_averaged": {"method": "otsu", "prints": 3}}
    attacks |= {"compact": BRIEFLY}
    plain = dict.fromkeys(["ber", "correlation", "jaccard", "codebook", "enrolled_print"])
    learnt = {"mismatch": BRIEFLY, "resnet18": BRIEFLY | {"attacks": ["otsu"]}, "ssim": None}
    smoke = yaml.safe_load((ROOT / "experiments/smoke.yaml").read_text())
    plan = plan_of(
        "{templates: {symbols: 16}, codes_per_run: 2, miss_rate: 0.2, controls: false}",
        description="<script>console.error('ran')</script> " + "unbroken" * 20,
        splits={"attacker": 4, "train": 4, "validation": 4, "test": 6},
        attacks=attacks,
        authenticators=plain | learnt,
        theory=smoke["theory"],
    )
    return run_in_process(plan, folder)


def calibration(folder):
    pairs = printed_pairs("report", 4, scanner="v850-2400")
    for kind, images in {"templates": ~pairs.templates, "originals": pairs.scans.pixels}.items():
        (folder / "prints" / kind).mkdir(parents=True)
        for code, image in enumerate(images):
            Image.fromarray(image).save(folder / "prints" / kind / f"{code}.png")
    with brief_calibration():
        command = ["calibrate", str(folder / "prints"), "-o", str(folder / "out")]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder / "out"


@pytest.fixture(scope="module", params=[design, crowded, calibration], ids=lambda f: f.__name__)
def report(request, tmp_path_factory):
    """The page, and the faults of each of its figures."""
    with inspected_figures() as faults:
        folder = request.param(tmp_path_factory.mktemp(request.param.__name__))
    return folder / "report.html", dict(faults)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def test_every_figure_has_labelled_axes_safe_colours_and_no_overlapping_text(report):
    page, faults = report
    assert set(faults) == {path.name for path in page.parent.glob("figures/*.png")} != set()
    assert {name: found for name, found in faults.items() if found} == {}


@pytest.mark.parametrize("width", WIDTHS_PX.values(), ids=WIDTHS_PX)
def test_the_page_is_whole_and_legible_offline(report, browser, width):
    path, figures = report
    complaints, requests = [], []
    with browser.new_context(offline=True, viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page_width = page.evaluate("document.documentElement.scrollWidth")
        images = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.width, i.alt])")
        overlaps = page.evaluate(OVERLAPPING_TEXT)
        headings = page.locator("h2").all_inner_texts()
        verdicts = page.locator(".verdict strong").all_inner_texts()

    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert page_width <= width
    assert overlaps == []
    assert len(images) == len(figures)
    for drawn_px, shown_px, caption in images:
        assert drawn_px
        assert caption
        assert SMALLEST_POINTS / 72 * DPI * shown_px / drawn_px >= SMALLEST_TEXT_PX - 0.1, caption
    if (path.parent / "design.csv").exists():
        assert headings[0] == "The answer"
        assert " mm square" in verdicts[0]
        assert "no design was shown to meet the target" in verdicts[1]
