"""Figures. Each function returns its figure or axes, and leaves showing or saving to you."""

from .backward import graph
from .curves import history
from .models import confusion, contours, predictions, surface
from .tables import pairs, scatter

__all__ = ["scatter", "pairs", "history", "contours", "surface", "confusion"]
__all__ += ["predictions", "graph"]
