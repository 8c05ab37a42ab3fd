"""What a plug-in needs to make a compiler of PyTorch code a target. See docs/plugins.md."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, get_args

__all__ = ["Failure", "Plugin", "Profile", "Recorder", "Switch", "Unsupported"]

Shown = Literal["values", "inputs", "storages", "aliasing", "strides", "prints", "gradients"]
EVERYTHING: tuple[Shown, ...] = get_args(Shown)
ALL_DTYPES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
)
WRONG_RESULTS = ("shape", "value", "input", "storage", "gradient", "effects", "alias", "layout")
KINDS = (*WRONG_RESULTS, "crash", "exception")

# (module, example inputs, **options) -> a function that is called as the module would be.
Compile = Callable[..., Callable[..., Any]]


class Unsupported(Exception):
    """The compiler refuses a program on purpose. That is counted and learned from, not reported."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What a compiler takes, shows and promises. docs/plugins.md describes each field."""

    operators: Sequence[str] | None = None
    skip_operators: Sequence[str] = ()
    dtypes: Sequence[str] | None = None
    plain_inputs: bool = True
    callers: bool = False
    unsupported: Mapping[str, str] = field(default_factory=dict)
    supported: Collection[str] = ()

    shows: Collection[Shown] = ("values", "inputs")
    excuses: Sequence[str] = ()
    refusals: Sequence[str] = ()

    pure: bool = False
    interprets: bool = False
    pack: int = 16
    forks: bool = True
    costly: bool = False
    timeout: float = 120

    below: str | None = None


class Recorder(Protocol):
    """Takes down the graphs of one compile, so that viewsmith can find the first wrong one."""

    # If False, the compiled function is called only to see its arguments, and may raise.
    needs_result: bool

    def record(self, name: str, module: Any) -> None:
        """Copies the `torch.fx.GraphModule` that the pass `name` has left.

        The first is the graph as it came in. All are called as the compiled function is.
        """

    def inner(self) -> Recorder:
        """A recorder for graphs that take other arguments, as those below AOTAutograd do."""

    def watch(self, compiled: Callable[..., Any]) -> Callable[..., Any]:
        """For an inner recorder: wraps the function that its graphs were compiled to."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    """What viewsmith wants to find the cause of."""

    kind: str  # one of KINDS
    place: str  # such as "output 0"; empty if it is the whole run
    message: str  # what the target gave or said
    frame: str
    source: str  # the program
    passes: Sequence[str]  # those that changed its graph, once its stages are known


@dataclass(frozen=True)
class Switch:
    """Turns off the pass `name`, for as long as the context manager from `off()` is open.

    If that cures a failure, the pass is its cause. docs/plugins.md describes the other fields.
    """

    name: str
    off: Callable[[], AbstractContextManager[Any]]
    _: KW_ONLY
    kinds: Collection[str] = (*WRONG_RESULTS, "crash")
    defect: str = ""
    sentence: str = ""
    owner: str | None = None
    only: Callable[[Collection[str]], AbstractContextManager[Any]] | None = None
    repairs: bool = False


Stages = Callable[[Recorder], AbstractContextManager[Any]]
Switches = Sequence[Switch] | Callable[[Failure], Iterable[Switch]]


@dataclass(frozen=True)
class Plugin:
    """A target: `--target python:MODULE:NAME` loads the one that is bound to NAME.

    `compile(module, example_inputs)` gives a function that takes tensors like the examples, and
    returns the module's outputs in order, as tensors or NumPy arrays. Its keyword parameters are
    set by `--backend-option`. The examples are its own to run on.

    With `takes="function"` it gets the program's plain function in place of a module. Reports give
    the version of each package that the plug-in's file imports, and of those in `packages`.

    With `stages` and `switches`, a finding names the pass that is guilty of it.
    """

    compile: Compile
    profile: Profile = field(default_factory=Profile)
    _: KW_ONLY
    takes: Literal["module", "function"] = "module"
    packages: Sequence[str] = ()
    stages: Stages | None = None
    switches: Switches = ()
