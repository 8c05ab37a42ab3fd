"""What a reproducer is written from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# kind, place, other, expected, actual   the mismatch, as in JSON reports
# inexact                                whether values may differ by rounding
# only_offset, has_unit_size             of a wrong layout: its strides are right; a size is 1
# gradient                               what is wrong, for that kind: "values", "shape" or "need"
# calls                                  how often `main` calls `forward`; 0 if there is no `main`
# requires_grad                          whether `main` makes a tensor that does
# overwritten                            whether eager's backward raises for an overwritten tensor
# storage_holders                        for each input storage, the first argument that had it
# arguments                              how many `forward` takes
# timeout                                for one run, in seconds
# values                                 None unless elements are wrong: the `dtype` and `size`
#                                        of their tensor or storage, and the texts of `expected` and
#                                        `actual` elements from position `first` on
# explanation                            as `viewsmith check` gives it
# cause                                  as in finding.json
# traceback                              of an exception
# trials                                 the verdict on each spelling that was asked for so far
Evidence = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A plug-in, and how the worker calls it."""

    title: str
    compile: Callable[..., Any]
    home: str  # the module in which the plug-in was looked up
    name: str = ""  # what it is called there
    keywords: Mapping[str, str]  # for `compile`, each with its value's source text
    imports: Sequence[str] = ()  # what those need, looked for in the working directory first
    as_module: bool
    pure: bool
    returns_arrays: bool
    shows: Collection[str]
    timeout: float
    foreign: bool = False  # it runs code that is not PyTorch's
    may_break_graph: bool = False  # a script should pass if the bug is fixed in that way
    versions: Callable[[], Sequence[str]] = list  # lines for the report
