"""Inductor's stages and switches. docs/causes.md lists them.

They reach into PyTorch. In a release that lacks what they reach for, they name nothing.
"""

from viewsmith.targets.inductor.graphs import stages
from viewsmith.targets.inductor.options import switches

__all__ = ["stages", "switches"]
