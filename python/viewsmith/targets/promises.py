"""What each layer of PyTorch promises, by its documentation, design notes and triage of reports.

docs/targets.md says the same in words. Nothing here imports torch, so a profile is quick to get.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from viewsmith.plugin import ALL_DTYPES, EVERYTHING, Profile

_ONLY_COMPILE = "which only torch.compile supports"
_SEES_MEMORY = "its result depends on how a tensor lies in memory, which this target may change"
_RACES = "one member of a foreach call writes what another touches, in no promised order"
_LIFTS = "it calls lift_fresh on a tensor that is not a fresh literal"

SHARED_WRITE = "write to inputs that share a storage"
METADATA = "changes an input's layout or storage"
SEES_MEMORY = "sees an intermediate's memory"
CALLEE_PRINT = "print in a branch or a body"
SEES_INPUT_MEMORY = {"sees an input's memory": _SEES_MEMORY}

# No target answers for a program with one of these traits, unless its profile says `supported`.
USUALLY_UNSUPPORTED = {
    SHARED_WRITE: f"it writes to inputs that share memory, {_ONLY_COMPILE}",
    METADATA: f"it changes an input's layout or storage, {_ONLY_COMPILE}",
    "write through overlapping windows": (
        "it writes through a self-overlapping view, which PyTorch leaves undefined"
    ),
    "a branch or a body may see memory": _SEES_MEMORY,
    SEES_MEMORY: _SEES_MEMORY,
    "foreach race": _RACES,
    "foreach write in a branch": _RACES,
    "lift_fresh of a stale tensor": _LIFTS,
    "lift_fresh in a branch": _LIFTS,
    "operator of PyTorch's own passes": (
        "it calls a higher-order operator that only PyTorch's own passes are meant to call"
    ),
    CALLEE_PRINT: "it prints in a branch or a custom operator, where PyTorch expects no effect",
    # PyTorch asks that `mutates_args` be accurate, and hands such an argument over unwritten.
    "custom operator's read-only argument overlaps a written one": (
        "a custom operator's read-only argument overlaps one that it writes"
    ),
}

_VIEW_REFUSALS = (
    "encountered a mutation on a view chain of length",
    "Attempted to resize a view tensor to a larger size",
    "cannot mutate tensors with frozen storage",
    "might be aliasing the input or the output",
    "might be modifying the input",
    "Encountered aliasing during higher order op tracing",
    "Encountered input mutation during higher order op tracing",
)
_UNFOLD_REFUSAL = "While executing unfold, functionalization encountered"
_TRACING_REFUSALS = (
    *_VIEW_REFUSALS,
    _UNFOLD_REFUSAL,
    # Without fullgraph=True, a graph break runs that part of the function eagerly.
    "Dynamo graph break",
    "Could not guard on data-dependent expression",
    "does not yet handle input mutations on views with different dtypes",
    "does not yet handle non-differentiable view input mutations",
    # AOTAutograd takes it only where it can keep all changes to that input in the graph.
    "Encountered a set_ on a graph input",
)
_COMPILE_REFUSALS = (
    *_TRACING_REFUSALS,
    "was compiled with non-empty donated buffers",
)
EXPORT_REFUSALS = (
    *_TRACING_REFUSALS,
    "is mutated in the forward method",
    "Encountered aliased inputs that are mutated",
    "Encountered duplicated inputs that are mutated",
)


@dataclass(frozen=True, kw_only=True)
class LayerProfile(Profile):
    """The profile of a part of PyTorch, whose `refusals` are complete."""

    title: str  # in reports
    component: str  # what to blame, if this is the first layer that fails
    screen: str | None = None  # a cheaper layer that raises where this one would
    runs: Sequence[str] = ()  # the target is all of these layers in turn
    yields_graphs: bool = False
    uses_dynamo: bool = False
    locators: Sequence[str] = ()  # modules with `stages` or `switches`, as a backend has them
    shortcut: str | None = None  # a module whose `shortcut()` makes runs cheaper, and less true
    oldest_torch: str = "2.4"


def _repairs(*modules: str) -> list[str]:
    return [f"viewsmith.targets.repairs.{module}" for module in modules]


_EAGER = LayerProfile(
    title="Eager mode",
    component="eager",
    operators=["*"],
    dtypes=ALL_DTYPES,
    plain_inputs=False,
    callers=True,
    supported=tuple(USUALLY_UNSUPPORTED),
    shows=EVERYTHING,
    interprets=True,
    pack=1,
    timeout=30,
)
_BEYOND_FUNCTIONALIZE = {
    "resizes a view": "it resizes a view, which functionalize's documentation excludes",
    "autograd.Function": "it applies an autograd.Function, for which functionalize has no rule",
}
_FUNCTIONALIZE_COPY = replace(
    _EAGER,
    title="torch.func.functionalize",
    component="functionalization (view removal)",
    callers=False,  # a caller would see the aliasing and the layouts that are excused
    supported=[CALLEE_PRINT],
    unsupported={
        **_BEYOND_FUNCTIONALIZE,
        **SEES_INPUT_MEMORY,
    },
    excuses=["output-layouts", "output-aliasing", "raising-on-expanded-input"],
    refusals=[
        *_VIEW_REFUSALS,
        "Found a custom (non-ATen) operator whose output has alias annotations",
        "mutating a non-functional tensor with a functional tensor",
    ],
    yields_graphs=True,
    below="torch-functionalize",
)
_FUNCTIONALIZE = replace(
    _FUNCTIONALIZE_COPY,
    component="functionalization",
    unsupported=_BEYOND_FUNCTIONALIZE,
    excuses=[
        *("output-layouts", "aliasing-of-written-inputs"),
        *("aliasing-by-unsafe-view", "raising-on-expanded-input"),
    ],
    refusals=[*_FUNCTIONALIZE_COPY.refusals, _UNFOLD_REFUSAL],
    below=None,
    locators=_repairs("functionalization"),
)
_TRACED = replace(_EAGER, interprets=False, pack=16, timeout=120)
_EXPORT_TRACE = replace(
    _TRACED,
    title="torch.export",
    component="export's tracing",
    callers=False,
    supported=(),
    excuses=_FUNCTIONALIZE_COPY.excuses,
    refusals=EXPORT_REFUSALS,
)
_NOTHING_TO_COMPILE = {"no statements": "it has nothing to compile"}
_DYNAMO = replace(
    _TRACED,
    title='torch.compile(backend="eager")',
    component="Dynamo",
    # torch.compile means to give as_strided and resize_ the layout that eager does.
    supported=[SHARED_WRITE, METADATA, SEES_MEMORY],
    unsupported={
        f"{SEES_MEMORY} by set_ or out=": _SEES_MEMORY,
        **_NOTHING_TO_COMPILE,
        # By these, a caller would turn what is excused into wrong values.
        "caller sees a result's memory": _SEES_MEMORY,
        "caller writes what _unsafe_view shares": (
            "it writes to memory that an earlier call has shared by _unsafe_view, which declares "
            "no alias"
        ),
    },
    excuses=["offsets-in-new-memory", "aliasing-by-unsafe-view", "raising-on-expanded-input"],
    refusals=_COMPILE_REFUSALS,
    uses_dynamo=True,
    locators=_repairs("dynamo", "fake_tensors"),
)
_SUBCLASS = replace(
    _DYNAMO,
    callers=False,  # the wrappers last for one call
    supported=[SHARED_WRITE, METADATA],
    unsupported={
        **_NOTHING_TO_COMPILE,
        "input flows into a tensor made from nothing": (
            "a tensor that it makes from nothing would have to turn into a subclass"
        ),
        "out= is strided or resized": (
            "it has a resized or strided out=, and a wrapper does not follow a resize"
        ),
    },
    refusals=[
        *_TRACING_REFUSALS,
        "to the graph is a tensor subclass. This is not supported today",
        "Metadata mutations are currently not allowed on tensor subclasses",
        "storage resizing is not supported on tensor subclass",
    ],
    locators=(),
    oldest_torch="2.7",
    below="torch-aot-eager",
)


def _eagerly_on(subclass: str) -> LayerProfile:
    return replace(
        _SUBCLASS,
        title=f"Eager mode on {subclass}",
        component=f"eager, on {subclass}",
        interprets=True,
        pack=1,
        uses_dynamo=False,
        below=None,
    )


def _compiled_on(subclass: str) -> LayerProfile:
    return replace(
        _SUBCLASS, title=f"torch.compile on {subclass}", component=f"compiling for {subclass}"
    )


# From the cheapest and simplest.
_SUBCLASS_RUNS = {
    "torch-wrapper-eager": _eagerly_on("WrapperSubclass"),
    "torch-two-tensor-eager": _eagerly_on("TwoTensor"),
    "torch-wrapper": _compiled_on("WrapperSubclass"),
    "torch-two-tensor": _compiled_on("TwoTensor"),
}

# Some are targets; the rest only help to place a bug.
PROFILES = {
    "torch-eager": _EAGER,
    "torch-functionalize": _FUNCTIONALIZE,
    "torch-functionalize-copy": _FUNCTIONALIZE_COPY,
    "torch-dynamo": _DYNAMO,
    "torch-aot-eager": replace(
        _DYNAMO,
        title='torch.compile(backend="aot_eager")',
        component="AOTAutograd and functionalization",
        below="torch-dynamo",
        locators=[
            *_DYNAMO.locators,
            *_repairs("overlap", "output_aliases", "functionalization"),
            *_repairs("partitioner", "training", "merged_inputs", "guards", "detaching"),
            *_repairs("result_objects"),
        ],
    ),
    "torch-inductor": replace(
        _DYNAMO,
        title='torch.compile(backend="inductor")',
        component="the backend (Inductor)",
        excuses=[*_DYNAMO.excuses, "strides-of-new-views"],
        costly=True,
        screen="torch-aot-eager",
        shortcut="viewsmith.targets.inductor.shortcut",
        below="torch-aot-eager",
        # Its decompositions make the partitioner choose otherwise than for aot_eager.
        locators=[
            *_DYNAMO.locators,
            *_repairs("partitioner", "result_objects"),
            "viewsmith.targets.inductor",
        ],
    ),
    "torch-export-trace": _EXPORT_TRACE,
    "torch-export": replace(
        _EXPORT_TRACE,
        component="export's functionalization (run_decompositions)",
        yields_graphs=True,
        below="torch-export-trace",
        locators=_repairs("functionalization"),
    ),
    "torch-subclass": replace(
        _SUBCLASS, component="tensor subclasses", costly=True, runs=tuple(_SUBCLASS_RUNS)
    ),
    **_SUBCLASS_RUNS,
}


def backend_profile(name: str, spelled: str) -> LayerProfile:
    """For any other backend of torch.compile: as the target names it, and as Python does."""
    # Of a backend that comes with a package, a campaign learns what it takes.
    takes = _DYNAMO if ":" in name else Profile()
    return replace(
        _DYNAMO,
        operators=takes.operators,
        dtypes=takes.dtypes,
        title=f"torch.compile(backend={spelled})",
        component=f"the backend ({name})",
        below="torch-aot-eager",
    )
