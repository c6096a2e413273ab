"""Valid random programs, each with the result that NumPy gives. See docs/testing.md."""

from generator.kernels import generate

__all__ = ["generate"]
