"""Turns ordinary PyTorch code into a program, by running it once. Needs torch."""

from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.program import capture

__all__ = ["CaptureError", "capture"]
