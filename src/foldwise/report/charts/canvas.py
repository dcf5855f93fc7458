"""Drawing small charts as SVG text, in one style."""

import hashlib
import io
import pickle
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from foldwise.report.charts.colours import GREY, ORANGE
from foldwise.report.charts.scales import Scale
from foldwise.report.names import clipped

DASHED: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": (0, (3, 3))}
MARKED: dict[str, Any] = DASHED | {"color": ORANGE, "linewidth": 1.5}
LARGE, SMALL = (320, 240), (166, 128)  # in points

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "foldwise",  # else ids are random
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), "#4b566b"),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
    **dict.fromkeys(("xtick.bottom", "ytick.left", "legend.frameon"), False),
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 2),
    "axes.edgecolor": "#c9cfdb",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.titley": 1,
    "grid.color": "#e9ecf2",
    "legend.handlelength": 1.1,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 0.9,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "lines.linewidth": 2,
    "lines.markersize": 5,
}
_LETTER = 5.9  # points
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


class Sketch:
    """Notes what is asked of the axes, so that a chart that has not changed need not be drawn."""

    def __init__(self) -> None:
        self.calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []

    def __getattr__(self, method: str) -> Callable[..., None]:
        return lambda *arguments, **options: self.calls.append((method, arguments, options))


class Canvas:
    """One figure serves every chart, as making axes and their ticks takes longer than drawing them."""

    def __init__(self, drawn: dict[str, str]) -> None:
        """`drawn` has SVGs by a hash of their sketches. It is left with those of this canvas."""
        self.charts: dict[str, str] = {}
        self._earlier, self._drawn = drawn.copy(), drawn
        drawn.clear()
        self._figure = Figure(dpi=72)
        self._axes = self._figure.add_axes((0, 0, 1, 1), autoscale_on=False)
        self._backend = FigureCanvasSVG(self._figure)

    @contextmanager
    def chart(
        self, name: str, x: Scale, y: Scale, size: tuple[int, int] = LARGE, legend_rows: int = 0
    ) -> Iterator[Axes]:
        """Draw on the axes that this yields. The result goes to `charts[name]`."""
        sketch = Sketch()
        yield cast(Axes, sketch)
        key = hashlib.sha256(pickle.dumps([sketch.calls, x, y, size, legend_rows])).hexdigest()
        svg = self._earlier.get(key) or self._draw(sketch, x, y, size, legend_rows)
        self.charts[name] = self._drawn[key] = svg

    def _draw(self, sketch: Sketch, x: Scale, y: Scale, size: tuple[int, int], legend_rows: int) -> str:
        self._lay_out(x, y, size, legend_rows)
        axes, text = self._axes, io.StringIO()
        for method, arguments, options in sketch.calls:
            getattr(axes, method)(*arguments, **options)
        if legend_rows:
            lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
            labels, columns = [str(line.get_label()) for line in lines], -(-len(lines) // legend_rows)
            axes.legend(lines, labels, loc=(0, 1.02), ncols=columns)
        self._backend.print_svg(text, metadata=_NO_METADATA)
        svg = text.getvalue()
        for artist in filter(None, (*axes.lines, *axes.collections, *axes.patches, axes.get_legend())):
            artist.remove()
        # Without these ids, many charts can share a page.
        return re.sub(r'<g id="[^"]*">', "<g>", svg[svg.index("<svg") :])

    def _lay_out(self, x: Scale, y: Scale, size: tuple[int, int], legend_rows: int) -> None:
        """By counting letters, which is far quicker than a layout engine."""
        (width, height), axes = size, self._axes
        left = _LETTER * max((len(line) for text in y.texts for line in text.split("\n")), default=0) + (
            27 if y.label else 10
        )
        bottom, top, right = 36 if x.label else 20, 8 + 15 * legend_rows, 14
        inner_width, inner_height = width - left - right, height - bottom - top
        self._figure.set_size_inches(width / 72, height / 72)
        axes.set_position((left / width, bottom / height, inner_width / width, inner_height / height))
        for axis, scale, length in ((axes.xaxis, x, inner_width), (axes.yaxis, y, inner_height)):
            axis.set_ticks(scale.ticks, scale.texts)
            axis.set_label_text(clipped(scale.label, int((length + 2 * right) / _LETTER)))
        axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))
        axes.xaxis.set_label_coords(0.5, -22 / inner_height)
        axes.yaxis.set_label_coords((13 - left) / inner_width, 0.5)


@contextmanager
def open_canvas(drawn: dict[str, str]) -> Iterator[Canvas]:
    """The user's own matplotlib settings change nothing."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        yield Canvas(drawn)
