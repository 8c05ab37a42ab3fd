"""Writes a program as people write PyTorch: `x[1:] += y` in place of two `aten.` calls."""
