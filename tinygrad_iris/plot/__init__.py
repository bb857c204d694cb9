"""Figures. Each function returns its figure or axes, and leaves showing or saving to you."""

from .backward import graph
from .curves import history
from .predictions import confusion, contours, surface
from .tables import pairs, scatter

__all__ = ["scatter", "pairs", "history", "contours", "surface", "confusion", "graph"]
