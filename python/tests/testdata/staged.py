"""A compiler with stages and switches. The number that a program adds picks what goes wrong."""

import contextlib
import ctypes
import functools
import os
import time

import torch

from viewsmith import Plugin, Profile, Switch

aten = torch.ops.aten
CASES = (
    *("wrong_pass", "no_switch", "unreadable", "harmless_pass", "exposing_pass", "second_call"),
    *("one_kernel", "two_kernels", "raising_switch", "crashing_switch", "lasting_switch"),
    *("raising_stages", "sound", "segfaults", "raises", "only_once", "hanging_switch"),
)
off = set()
recorders = []
compiled_cases = []


def case_of(text):
    return next((name for i, name in enumerate(CASES) if str(100 + i) in text), "sound")


def add_more(tensor, number):
    return tensor.add_(number + 1)


def run_passes(module, case):
    def record(name):
        for recorder in recorders:
            recorder.record(name, module)

    record("input")
    add = next((node for node in module.graph.nodes if node.target is aten.add_.Tensor), None)
    if "tidy" not in off:
        with module.graph.inserting_before(add):
            add.update_arg(0, module.graph.call_function(aten.alias.default, add.args[:1]))
    record("tidy")
    if case == "no_switch":
        add.update_arg(1, 7)
        record("fold")
    if "simplify" not in off:
        if case in ("wrong_pass", "harmless_pass", "raising_stages"):
            add.update_arg(1, 7)
        if case == "unreadable":
            add.target = add_more
    record("simplify")
    if case == "harmless_pass":
        add.update_arg(1, 100 + CASES.index(case))  # the next step undoes it
    module.recompile()


def compile_function(function, examples):
    module = torch.fx.symbolic_trace(function)
    case = case_of(module.code)
    if case == "segfaults":
        ctypes.string_at(0)
    if case == "raises":
        return [][0]
    run_passes(module, case)
    if case == "raising_stages" and recorders:
        raise RuntimeError("no stages today")
    if case == "raising_switch" and "kernels:add" in off:
        raise RuntimeError("there is no other kernel")
    calls = []
    compiled_cases.append(case)

    def is_wrong():
        on = {"select", "add", "neg"} - {name.removeprefix("kernels:") for name in off}
        return {
            "exposing_pass": "tidy" not in off,
            "second_call": len(calls) > 1 and "add" in on,
            "one_kernel": "add" in on,
            "two_kernels": {"add", "neg"} <= on,
            "raising_switch": "add" in on,
            "only_once": compiled_cases.count(case) == 1,
            "sound": "lasting" in off,
        }.get(case, case.endswith(("_switch", "harmless_pass")) and case != "no_switch")

    def run(*arguments):
        calls.append(arguments)
        results = module(*arguments)
        if is_wrong():
            results[0].neg_()
        return results

    return run


@contextlib.contextmanager
def stages(recorder):
    recorders.append(recorder)
    yield
    recorders.clear()


@contextlib.contextmanager
def without(name):
    off.add(name)
    yield
    off.clear()


@contextlib.contextmanager
def without_kernels(only=("select", "add", "neg")):
    off.update(f"kernels:{name}" for name in only)
    yield list(only)
    off.clear()


def switches(failure):
    broken = {
        "crashing_switch": os.abort,
        "hanging_switch": lambda: time.sleep(1000),
        "lasting_switch": lambda: contextlib.nullcontext(off.add("lasting")),
    }
    if (case := case_of(failure.source)) in broken:
        yield Switch("broken", broken[case])
    elif case != "segfaults":
        yield Switch("kernels", without_kernels, only=without_kernels, defect="wrong {part}")
        for name in ("tidy", "simplify"):
            yield Switch(name, functools.partial(without, name))


PROFILE = Profile(pack=1)
target = Plugin(compile_function, PROFILE, takes="function", stages=stages, switches=switches)
misspelt = Plugin(compile_function, PROFILE, switches={"tidy": without})


def backend(module, example_inputs):
    run_passes(module, case_of(module.graph.python_code("self").src))
    return lambda *arguments: module(*arguments)


backend.stages = stages
backend.switches = [Switch("simplify", functools.partial(without, "simplify"))]
