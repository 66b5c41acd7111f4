"""Tensor operators written in Halide. The bindings in `_core` are private and may change."""

from sylvite._core import __version__

__all__ = ["__version__"]
