"""One failure's search, from outside: it survives a crash, the time limit and Ctrl-C."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from viewsmith.foreign.forks import Died, Hung, in_fork
from viewsmith.foreign.program import Program
from viewsmith.foreign.search import Best, shrink
from viewsmith.foreign.trials import Judge, Outcome

DEFAULT_SECONDS = 300.0
# Past the limit, the trial that is under way may end.
_SECONDS_OF_GRACE = 20


@dataclass
class Reduction:
    best: Best | None = None  # None if the program was not seen to fail
    why_not: str = "the time ran out before the first trial"
    seconds_left: float = 0
    is_interrupted: bool = False


def reduce(
    program: Program,
    make_judge: Callable[[], Judge],
    kind: str | None,
    seconds: float,
    on_better: Callable[[Best], None] = lambda _: None,
) -> Reduction:
    def work(send: Callable[[Best | Outcome], None]) -> None:
        settle_compilers()
        shrink(program, make_judge(), kind, seconds, send)

    reduction, start = Reduction(), time.monotonic()
    try:
        with contextlib.closing(in_fork(work, seconds + _SECONDS_OF_GRACE, True)) as news:
            for each in news:
                if isinstance(each, Outcome):
                    reduction.why_not = each.message or f"its verdict is {each.verdict}"
                else:
                    reduction.best = each
                    on_better(each)
    except Died as error:
        reduction.why_not = f"eager died: {error}"
    except Hung:
        pass
    except KeyboardInterrupt:
        reduction.is_interrupted, reduction.why_not = True, "the search was interrupted"
        return reduction
    reduction.seconds_left = max(seconds - (time.monotonic() - start), 0)
    return reduction


def settle_compilers() -> None:
    """Pools do not survive a fork, and a cached graph or a hidden error would not be a trial."""
    import torch._dynamo
    import torch._functorch.config
    import torch._inductor.config

    torch._inductor.config.compile_threads = 1
    torch._inductor.config.fx_graph_cache = False
    with contextlib.suppress(AttributeError):  # older releases have none
        torch._functorch.config.enable_autograd_cache = False
    torch._dynamo.config.suppress_errors = False
    torch._dynamo.config.verbose = True  # else tracebacks lose the frame that raised
