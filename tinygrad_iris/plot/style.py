"""What all the figures share: colours, markers, and text that is shown as it was typed."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, TypeVar, cast

import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..data.dataset import Dataset

Feature = int | str
Draw = TypeVar("Draw", bound=Callable[..., Any])

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "o^sDvPX*"
_CJK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "PingFang SC", "Arial Unicode MS"),
    *("Yu Gothic", "Microsoft YaHei", "Malgun Gothic", "WenQuanYi Micro Hei", "IPAexGothic"),
)


def colour(class_number: int) -> str:
    """A class has one colour in every figure, whichever other classes are drawn."""
    return _COLOURS[class_number % len(_COLOURS)]


def class_style(class_number: int) -> dict[str, Any]:
    marker = _MARKERS[class_number % len(_MARKERS)]
    return {"color": colour(class_number), "marker": marker, "linestyle": "", "markeredgewidth": 0}


@cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


def as_typed(family: str | None = None) -> dict[str, Any]:
    """Options for users' text: `$` starts no formula, and CJK gets a font if one is installed."""
    families = [family] if family else plt.rcParams["font.family"]
    return {"parse_math": False, "fontfamily": [*families, *_fallback_fonts()]}


def figure_maker(draw: Draw) -> Draw:
    """Check the `data`. If a call is refused, close its figure, or a notebook would show it."""

    @wraps(draw)
    def tidy(*args: Any, **options: Any) -> Any:
        given = dict(zip(inspect.signature(draw).parameters, args)) | options
        if "data" in given and not isinstance(given["data"], Dataset):
            raise TypeError(
                f"{draw.__name__} needs a Dataset, not a {type(given['data']).__name__}. Pass the "
                "samples and their labels together, as tg.data.Dataset(x, y)."
            )
        earlier = set(plt.get_fignums())
        try:
            return draw(*args, **options)
        except BaseException:
            for number in set(plt.get_fignums()) - earlier:
                plt.close(number)
            raise

    return cast(Draw, tidy)


def panel(ax: Axes | None, size: tuple[float, float] = (6, 4.5)) -> Axes:
    return ax or plt.figure(figsize=size, layout="constrained").add_subplot()


def legend(owner: Any, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # The labels go in afterwards, since matplotlib would hide one that starts with an underscore.
    box = owner.legend(handles, [" "] * len(handles), **options)
    for text, label in zip(box.get_texts(), labels):
        text.set(text=label, **as_typed())


def class_legend(owner: Any, data: Dataset, **options: Any) -> None:
    numbers = classes_in(data)
    handles = [Line2D([], [], **class_style(number)) for number in numbers]
    legend(owner, handles, [data.class_names[number] for number in numbers], **options)


def classes_in(data: Dataset) -> list[int]:
    if data.y is None or not len(data):
        raise ValueError("this figure needs a dataset with labelled rows")
    if not data.class_names:
        raise ValueError("this figure needs classes. For values, use tg.plot.predictions.")
    return sorted(set(data.y.tolist()))


def position(choice: Feature, names: Sequence[str]) -> int:
    """The number of a feature or a class that is given by name or by number."""
    if not names:
        raise ValueError("this figure needs a table of classes, whose x is (rows, features)")
    if choice in names:
        return names.index(choice)
    if isinstance(choice, str) or not 0 <= choice < len(names):
        raise ValueError(f"{choice!r} is not one of {list(names)}, or 0 to {len(names) - 1}")
    return choice


def feature_axes(ax: Axes, data: Dataset, features: Sequence[Feature]) -> tuple[int, int]:
    """Label the axes with two features, and return their numbers."""
    numbers = [position(feature, data.feature_names) for feature in features]
    if len(numbers) != 2 or numbers[0] == numbers[1]:
        raise ValueError(f"features must be two different ones, not {features}")
    ax.set_xlabel(data.feature_names[numbers[0]], **as_typed())
    ax.set_ylabel(data.feature_names[numbers[1]], **as_typed())
    return numbers[0], numbers[1]
