"""What makes a figure hard to read, found from the places and colours of its artists."""

import contextlib
import itertools

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from cdplab.report.style import COLOURS, STYLE, styled

SMALLEST_POINTS = 8.5
SLACK_PX = 1
DPI = STYLE["savefig.dpi"]


@contextlib.contextmanager
def inspected_figures():
    """Yields the faults of every figure that is saved as a PNG meanwhile. PDFs are skipped."""
    found, save = [], Figure.savefig

    def save_and_inspect(figure, target, **options):
        if not str(target).endswith(".pdf"):
            with _texts_drawn() as texts:
                save(figure, target, **options)
            size = figure.get_size_inches() * DPI
            found.append((getattr(target, "name", ""), [*_faults(figure, texts, size)]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", save_and_inspect)
        yield found


@styled()
def faults_of(figure):
    with _texts_drawn() as texts:
        FigureCanvasAgg(figure).draw()
    return list(_faults(figure, texts, figure.bbox.size))


@contextlib.contextmanager
def _texts_drawn():
    """Ticks keep labels that are never drawn, so only drawing tells which texts count."""
    texts, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            texts[text] = text.get_window_extent(renderer).frozen()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        yield texts


def _faults(figure, texts, size):
    if figure.dpi != STYLE["figure.dpi"]:
        yield "it was made outside styled()"
    for text, box in texts.items():
        if text.get_fontsize() < SMALLEST_POINTS:
            yield f"{text.get_text()!r} is too small"
        if min(box.min) < -SLACK_PX or (box.max > size + SLACK_PX).any():
            yield f"{text.get_text()!r} runs off the figure"
    for (a, first), (b, second) in itertools.combinations(texts.items(), 2):
        # Slanted labels lie side by side in boxes that overlap.
        slanted = a.get_rotation() % 90 and a.get_rotation() == b.get_rotation()
        if not slanted and first.padded(-SLACK_PX).overlaps(second.padded(-SLACK_PX)):
            yield f"{a.get_text()!r} overlaps {b.get_text()!r}"
    for panel in figure.axes:
        if panel.lines and not panel.images:
            for axis in (panel.xaxis, panel.yaxis):
                if _has_numbers(axis) and not any(a.get_label_text() for a in _sharing(axis)):
                    yield f"the {axis.axis_name} axis of {panel.get_title()!r} has no label"
        for line in panel.lines:
            colour = to_hex(line.get_color()).upper()
            if colour not in COLOURS and len(set(to_rgb(colour))) > 1:
                yield f"{colour} is neither in the palette nor a grey"
    for legend in figure.legends:
        lines = [each for each in legend.legend_handles if isinstance(each, Line2D)]
        looks = [(to_hex(e.get_color()), e.get_linestyle(), e.get_marker()) for e in lines]
        if len(set(looks)) < len(looks):
            yield "two lines of the legend look the same"


def _has_numbers(axis):
    labels = [label.get_text().lstrip("\N{MINUS SIGN}") for label in axis.get_ticklabels()]
    return bool(labels) and all(label.replace(".", "").isdigit() for label in labels)


def _sharing(axis):
    shared = getattr(axis.axes, f"get_shared_{axis.axis_name}_axes")().get_siblings(axis.axes)
    return [getattr(panel, f"{axis.axis_name}axis") for panel in shared]
