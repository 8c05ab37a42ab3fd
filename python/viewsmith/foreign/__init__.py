"""Checks and shrinks programs that the reference cannot run, with eager as the oracle.

Needs torch. docs/capture.md describes it.
"""

from viewsmith.foreign.cases import Case, Result, minimize_cases
from viewsmith.foreign.graphs import record_graph
from viewsmith.foreign.program import Program

__all__ = ["Case", "Program", "Result", "minimize_cases", "record_graph"]
