"""repro.py stands alone, and exits 1 exactly while the bug exists."""

import contextlib
import importlib
import io
import operator
import os
import re
import runpy
import subprocess
import sys
import tempfile
import textwrap
import types
import unittest
from pathlib import Path
from unittest import mock

import torch
from viewsmith.plugin import EVERYTHING
from viewsmith.reproducing import Subject, reproduce
from viewsmith.targets import pytorch

PROGRAM = """\
import torch

aten = torch.ops.aten


def inputs():
    base = torch.tensor([1.0, 2.0, 3.0], dtype=torch.float32)
    x = aten.slice.Tensor(base, 0, 1, 3)
    y = torch.tensor([5.0, 6.0], dtype=torch.float32)
    return (y, x)


def forward(y, x):
    aten.add_.Tensor(x, y)
    mul = aten.mul.Tensor(x, 2)
    return (mul, x)
"""
PRINTING = PROGRAM.replace("    return (mul", '    aten._print.default("a line")\n    return (mul')
FORWARD = re.sub(r"(?s)def inputs.*?\n\n\n", "", PROGRAM)
TWO_CALLS = f"""{FORWARD}

def main(forward):
    base = torch.tensor([1.0, 2.0, 3.0], dtype=torch.float32)
    x = aten.slice.Tensor(base, 0, 1, 3)
    y = torch.tensor([5.0, 6.0], dtype=torch.float32)
    z = torch.tensor([7.0, 8.0], dtype=torch.float32)
    forward(y, z)
    result = forward(y, x)
    mul = result[0]
    return (mul,)
"""
BACKWARD = f"""{FORWARD}

def main(forward):
    x = torch.tensor([1.0, 2.0], dtype=torch.float32)
    y = torch.tensor([5.0, 6.0], dtype=torch.float32, requires_grad=True)
    w = torch.tensor([3.0, 4.0], dtype=torch.float32)
    result = forward(y, x)
    mul = result[0]
    grads = torch.autograd.grad([mul], [y], [w], materialize_grads=True)
    grad = grads[0]
    return (grad, mul)
"""

# The compiler under test, which no script may copy: it has to see the fix.
COMPILER = """
import os

def build(function, example_inputs, gain=1):
    def call(*arguments):
        first, *rest = function(*arguments)
        return (first * gain + bool(os.environ.get("BUG")), *rest)
    return call
"""
HEAD = "from viewsmith.plugin import Plugin, Profile, Unsupported\nimport acme\n"
NO_CAUSE = dict.fromkeys(["frame", "pass", "defect", "rewrite", "before", "after"], "")
NO_CAUSE |= {"layer": "the plug-in", "confirmed": False}
# torch.testing._internal needs expecttest, and takes seconds to import.
TEST_UTILS = types.ModuleType("common_utils")


class _TestCase:
    def assertEqual(self, actual, expected, **tolerances):
        if "tensor(" in repr(expected):
            torch.testing.assert_close(list(actual), list(expected), equal_nan=True, **tolerances)
        else:
            assert actual == expected

    def assertIn(self, part, whole):
        assert part in whole


TEST_UTILS.TestCase, TEST_UTILS.run_tests = _TestCase, None


def place(part, index):
    return {"part": part, "index": index}


FACTS = {
    "kind": "value",
    "place": place("output", 0),
    "other": None,
    "expected": "14.0",
    "actual": "15.0",
    "inexact": False,
    "only_offset": True,
    "has_unit_size": False,
    "gradient": "",
    "calls": 0,
    "requires_grad": False,
    "overwritten": False,
    "storage_holders": [0, 1],
    "arguments": 2,
    "values": None,
    "explanation": "",
    "cause": NO_CAUSE,
    "traceback": "",
    "trials": ["alike"],
}


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enter(tempfile.TemporaryDirectory()))
        self.enter(mock.patch.dict(os.environ))
        self.write({"acme.py": COMPILER})

    def enter(self, context):
        self.addCleanup(context.__exit__, None, None, None)
        return context.__enter__()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))

    @contextlib.contextmanager
    def own_imports(self, *path):
        with (
            mock.patch.object(sys, "path", [*path, *sys.path]),
            mock.patch.object(sys, "dont_write_bytecode", True),
            mock.patch.dict(os.environ),
        ):
            importlib.invalidate_caches()
            try:
                yield
            finally:
                for name, module in list(sys.modules.items()):
                    if str(vars(module).get("__file__") if module else "").startswith(
                        str(self.folder)
                    ):
                        del sys.modules[name]

    def reproduce(self, source, home="plug", program=PROGRAM, evidence=(), **subject):
        file = home.replace(".", "/") + ".py"
        self.write({file: source})
        with self.own_imports(str(self.folder / "project")):
            name = subject.setdefault("name", "target")
            plugin = operator.attrgetter(name or "target")(importlib.import_module(home))
            defaults = {
                "title": f"python:{home}:target",
                "compile": plugin.compile,
                "home": home,
                "keywords": {},
                "as_module": plugin.takes == "module",
                "pure": plugin.profile.pure,
                "returns_arrays": True,
                "shows": plugin.profile.shows,
                "timeout": 30,
                "foreign": True,
                "versions": lambda: ["acme 1.0"],
            }
            result = reproduce(Subject(**defaults | subject), program, FACTS | dict(evidence))
        self.script, self.report = result["reproducer"], result["draft_report"]
        if "could not be copied" not in self.script:
            (self.folder / "project" / file).unlink()
        (self.folder / "repro.py").write_text(self.script)

    def run_here(self, bug, with_viewsmith=False):
        """The exit code. Starting a process for each would take seconds."""
        ours = {name: None for name in sys.modules if name.partition(".")[0] == "viewsmith"}
        saved = {name: sys.modules[name] for name in ours}
        output = io.StringIO()
        with (
            self.own_imports(),
            mock.patch.object(sys, "excepthook"),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            os.environ["BUG"] = "1" * bug
            sys.modules.update({} if with_viewsmith else ours)
            try:
                runpy.run_path(str(self.folder / "repro.py"), run_name="__main__")
            except SystemExit as stop:
                return 1 if isinstance(stop.code, str) else stop.code
            finally:
                sys.modules.update(saved)
                self.output = output.getvalue()
        return 0

    def run_alone(self, bug):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            [sys.executable, "-B", self.folder / "repro.py"],
            cwd="/",
            env=environment | {"BUG": "1" * bug},
            capture_output=True,
            text=True,
            check=False,
        )
        self.output = done.stdout + done.stderr
        return done.returncode

    def regression_test(self):
        return self.report.partition("## Regression test\n\n```python\n")[2].partition("\n```")[0]

    def regression_test_passes(self, bug):
        names = {"__name__": "regression"}
        utilities = {"torch.testing._internal.common_utils": TEST_UTILS}
        with self.own_imports(), mock.patch.dict(sys.modules, utilities):
            os.environ["BUG"] = "1" * bug
            exec(self.regression_test(), names)
            case = names["TestViewsAndMutation"]()
            (name,) = [each for each in dir(case) if each.startswith("test_")]
            try:
                getattr(case, name)()
            except (AssertionError, KeyError, SystemExit):
                return False
        return True

    def assert_both_follow_the_bug(self):
        self.assert_follows_the_bug()
        self.assertFalse(self.regression_test_passes(bug=True), self.regression_test())
        self.assertTrue(self.regression_test_passes(bug=False), self.regression_test())

    def assert_follows_the_bug(self, **how):
        self.assertEqual(self.run_here(True, **how), 1, self.script)
        self.assertRegex(self.output, "expected: .+\nactual: .+")
        self.assertEqual(self.run_here(False, **how), 0, self.script)

    def plant(self, fault, profile="", program=PROGRAM, **evidence):
        """The lines `fault` run in place of the program while the bug exists."""
        source = f"""
import os, time, torch
from viewsmith.plugin import EVERYTHING, Plugin, Profile, Unsupported

def compile(f, example_inputs):
    calls = []
    def call(y, x):
        calls.append(1)
        if os.environ["BUG"]:
            {fault}
        return f(y, x)
    return call

target = Plugin(compile, Profile({profile or "shows=EVERYTHING"}))
"""
        self.reproduce(source, program=program, evidence=evidence)


class Kinds(ScriptTest):
    def test_each_kind_fails_until_the_fix(self):
        written = place("input", 1)
        for kind, fault, where, other in [
            ("value", "return f(y, x)[0] + 1e-6, x", place("output", 0), None),
            ("input", "return f(y, x.clone())", written, None),
            ("input", "x.data = x.clone()", written, None),
            ("storage", "x.as_strided([1], [1], 0).zero_()", place("storage", 1), None),
            ("alias", "return f(y, x)[0], x.clone()", place("output", 1), written),
            ("alias", "x.data = x.clone()", written, place("storage", 1)),
            ("layout", "return f(y, x)[0], x.clone()", place("output", 1), None),
            ("shape", "return f(y, x)[0].double(), x", place("output", 0), None),
            ("shape", "return f(y, x)[0]", place("run", 0), None),
            ("exception", "raise KeyError(3)", place("run", 0), None),
            ("exception", "raise SystemExit(0)", place("run", 0), None),
        ]:
            with self.subTest(kind=kind, fault=fault):
                self.plant(fault, kind=kind, place=where, other=other)
                self.assert_both_follow_the_bug()

    def test_wrong_strides(self):
        fault = "return f(y, x)[0].repeat_interleave(2)[::2], x"
        for has_unit_size in (False, True):
            self.plant(fault, kind="layout", only_offset=False, has_unit_size=has_unit_size)
            self.assert_both_follow_the_bug()

    def test_lost_lines(self):
        self.plant("return x, x", program=PRINTING, kind="effects")
        self.assert_both_follow_the_bug()
        self.assertIn("['a line']", self.output)

    def test_only_the_second_call(self):
        for kind, fault, where in [
            ("value", "x.add_(len(calls) - 1)", place("output", 0)),
            ("input", "return f(y, x.clone() if calls[1:] else x)", place("input", 3)),
            ("storage", "x.as_strided([len(calls) - 1], [1], 0).zero_()", place("storage", 2)),
            ("exception", "assert len(calls) == 1", place("run", 0)),
        ]:
            with self.subTest(kind=kind):
                facts = {"calls": 2, "storage_holders": [0, 1, 3], "kind": kind, "place": where}
                self.plant(fault, program=TWO_CALLS, **facts)
                self.assert_both_follow_the_bug()

    def test_gradients(self):
        facts = {"program": BACKWARD, "calls": 1, "requires_grad": True, "kind": "gradient"}
        self.plant("y = y * 2 - y.detach()", gradient="values", **facts)
        self.assert_both_follow_the_bug()
        fault = "return f(y, x)[0], x.detach()"
        facts["program"] = BACKWARD.replace("    return (grad, mul)", "    return (result[1],)")
        self.plant(fault, gradient="need", **facts)
        self.assert_both_follow_the_bug()

    def test_an_overwritten_tensor_may_raise_or_give_the_true_gradient(self):
        program = BACKWARD.replace("(x, 2)", "(x, x)").replace(
            "    return (mul, x)", "    aten.add_.Tensor(x, 1)\n    return (mul, x)"
        )
        facts = {"calls": 1, "kind": "gradient", "gradient": "values", "overwritten": True}
        self.plant("return (x + y + 1) ** 2, x", program=program, **facts)
        self.assert_both_follow_the_bug()
        self.plant("return (x + y) ** 2, x", program=program, **facts)
        self.assertEqual(self.run_here(bug=True), 0)

    def test_rounding_is_allowed_only_where_it_was(self):
        self.plant("return f(y, x)[0] + 1e-6, x", inexact=True)
        self.assertEqual(self.run_here(bug=True), 0)

    def test_a_pure_compiler_with_arrays_that_loses_a_write(self):
        fault = "return [t.numpy() for t in (*f(y, x)[:3], x)]"
        self.plant(fault, "pure=True", kind="input", place=place("input", 1))
        self.assert_both_follow_the_bug()

    def test_the_shapes_of_inputs_count_only_if_they_are_shown(self):
        fault = "results = f(y, x); y.unsqueeze_(0); return results"
        for shows, code in [(("values",), 0), (EVERYTHING, 1)]:
            self.plant(fault, f"shows={shows}", kind="shape")
            self.assertEqual(self.run_here(bug=True), code)

    def test_a_refusal_is_no_bug(self):
        self.plant("raise Unsupported('no')", kind="exception")
        self.assertEqual(self.run_here(bug=True), 0)

    def test_a_missing_package_is_not_the_bug(self):
        self.plant("import absent_package", kind="exception")
        self.assertEqual(self.run_alone(bug=True), 2, self.output)
        self.assertIn("absent_package", self.output)


FORMS = {
    "imported": "from acme import build\ntarget = Plugin(build)",
    "attribute": "target = Plugin(profile=Profile(), compile=acme.build)",
    "lambda": "target = Plugin(lambda m, x:\n    acme.build(m, x), takes='function')",
    "partial": "import functools\ntarget = Plugin(functools.partial(acme.build, gain=1))",
    "closure": """
def make(gain):
    return lambda m, x: acme.build(m, x, gain)
target, other = Plugin(make(1)), Plugin(make(2))""",
    "factory": """
def make(gain):
    return Plugin(lambda m, x: acme.build(m, x, gain), Profile(pure=True))
other = make(2); target = make(1)""",
    "replaced": """
import dataclasses
base = Plugin(lambda m, x: acme.build(m, x))
target = dataclasses.replace(base, takes="function")""",
    "instance": """
class Model:
    inputs = 1
    gain = inputs
    def __call__(self, m, x): return acme.build(m, x, self.gain)
target = Plugin(Model())""",
    "method": """
forward = 1
class Compiler:
    forward = forward
    def compile(self, m, x): return acme.build(m, x, self.forward)
target = Plugin(Compiler().compile)""",
    "decorated": """
import functools
def observe(f):
    @functools.wraps(f)
    def call(m, x): return f(m, x, 1)
    return call
@observe
def under_test(m, x, gain): return acme.build(m, x, gain)
target = Plugin(under_test)""",
    "rebound": """
def build(m, x): return acme.build(m, x)
target = Plugin(build)
def build(m, x): return m""",
    "clashes": """
import math as aten
from operator import mul as inputs
expected, forward_2, é = 0, 0, 1
def print(*words): raise AssertionError
def list(): return print
def torch():
    global expected
    expected += é
def forward(m, x):
    forward_3 = [inputs for inputs in (1,)][0]
    expected_2 = 5
    list(); torch()
    return acme.build(m, x, inputs(expected, aten.floor(1.5)) * forward_3 + forward_2)
target = Plugin(forward)""",
    "viewsmith by attribute": """
import viewsmith.plugin
import viewsmith.worker.calling as glue
def build(m, x):
    from viewsmith.worker import calling
    from viewsmith.plugin import Unsupported as No
    returning_tensors = getattr(calling, "returning_tensors")
    if not x: raise viewsmith.plugin.Unsupported from No()
    return glue.returning_tensors(returning_tensors(acme.build(m, x)))
target = viewsmith.plugin.Plugin(build)""",
    "stars": """
from acme import *
from viewsmith.plugin import *
target = Plugin(lambda m, x: build(m, x) if x else Unsupported)""",
    "settings": """
import os
GAINS = {}
GAINS["a"] = 3
for step in (1, 1):
    GAINS["a"] -= step
try:
    import absent_package
except ImportError as error:
    os.environ["GAIN"] = "1"
def build(m, x): return acme.build(m, x, GAINS["a"] * int(os.environ["GAIN"]))
target = Plugin(build)
if __name__ == "__main__":
    raise SystemExit(7)""",
    "own file": """
import pathlib
GAIN = int((pathlib.Path(__file__).parent / "acme.py").exists() and __name__ == "plug")
target = Plugin(lambda m, x: acme.build(m, x, GAIN))""",
    "beside tests": """
import unittest, viewsmith
target = Plugin(acme.build)
TARGET = viewsmith.Target
class Test(unittest.TestCase):
    def test(self): viewsmith.fuzz("python:plug:target")""",
}


class Forms(ScriptTest):
    def test_what_people_write(self):
        for form, source in FORMS.items():
            with self.subTest(form):
                self.reproduce(HEAD + source)
                self.assertNotIn("could not be copied", self.script)
                self.assert_follows_the_bug()

    def test_without_a_name(self):
        self.reproduce(HEAD + FORMS["lambda"], name="")
        self.assert_follows_the_bug()

    def test_a_package_with_relative_imports_and_postponed_annotations(self):
        shared = """
            from viewsmith.plugin import Unsupported
            from .core import build as inner
            GAIN = 1
            def build(m, x): return inner(m, x, GAIN) if x else Unsupported
        """
        self.write({"kit/__init__.py": "", "kit/core.py": COMPILER, "kit/shared.py": shared})
        source = """
            from __future__ import annotations
            from typing import TYPE_CHECKING
            from viewsmith.plugin import Plugin
            from . import shared
            if TYPE_CHECKING:
                from absent_package import Graph
            GAIN = 2
            def build(m: Graph, x) -> Graph: return shared.build(m, x * (GAIN - 1))
            target = Plugin(build)
        """
        operator_ = """
@torch.library.custom_op("reproducing::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> None:
    aten.add_.Tensor(x, 1)
"""
        self.reproduce(source, home="kit.plug", program=PROGRAM + operator_)
        self.assert_follows_the_bug()

    def test_a_file_that_only_registers_is_imported(self):
        self.write({"registers.py": "import acme\nacme.registered = acme.build"})
        source = "import registers\ntarget = Plugin(lambda m, x: acme.registered(m, x))"
        self.reproduce(HEAD + source)
        self.assert_follows_the_bug()

    def test_what_cannot_be_copied_is_imported_and_says_so(self):
        for source in [
            "globals()['target'] = Plugin(acme.build)",
            "f = acme.build\ntarget = Plugin(lambda m, x: globals()['f'](m, x))",
        ]:
            self.reproduce(HEAD + source)
            self.assertIn("# The plug-in could not be copied here: ", self.script)
            self.assert_follows_the_bug(with_viewsmith=True)

    def test_only_what_matters_is_copied(self):
        source = """
import json
def unused(): return json
# Why it is so.
def build(m, x): return acme.build(m, x)  # beside
target = Plugin(build, Profile(skip_operators=unused().__all__))
other = Plugin(unused)
"""
        self.reproduce(HEAD + source)
        self.assertIn("# Why it is so.\ndef build(m, x): return acme.build(m, x)  # b", self.script)
        self.assertNotRegex(self.script, "json|unused|Plugin|Profile|viewsmith")

    def test_telemetry_is_off_and_torch_is_first(self):
        checks = """
import sys
assert "torch" in sys.modules
if "BUG" in os.environ:
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and not sys.modules["openvino_telemetry"]
"""
        self.write({"acme.py": COMPILER + checks})
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        self.reproduce(HEAD + FORMS["imported"])
        self.assertEqual(self.run_alone(bug=False), 0, self.output)


EXPLANATION = """\
`mul[0]` (output 0): line 15 computed it, from `x`, which line 14 wrote through `x`; \
expected 14.0, got 15.0
  line 14: aten.add_.Tensor(x, y)
  line 15: mul = aten.mul.Tensor(x, 2)"""


class Wording(ScriptTest):
    def for_pytorch(self, **evidence):
        """As for Inductor, with whatever `evidence` adds."""
        subject = Subject(
            title='torch.compile(backend="inductor")',
            compile=pytorch.compile_whole,
            home=pytorch.__name__,
            name="compile_whole",
            keywords={"backend": "'inductor'", "dynamic": "False"},
            as_module=False,
            pure=False,
            returns_arrays=False,
            shows=EVERYTHING,
            timeout=30,
            versions=lambda: ["torch 2"],
        )
        result = reproduce(subject, evidence.pop("program", PROGRAM), FACTS | evidence)
        self.script, self.report = result["reproducer"], result["draft_report"]

    def assert_says(self, *parts):
        for part in parts:
            self.assertIn(part, self.report)

    def test_a_script_for_pytorch_is_plain(self):
        self.for_pytorch()
        self.assertIn("def forward(y, x):\n    x.add_(y)\n    mul = x * 2\n", self.script)
        call = 'return torch.compile(forward, backend="inductor", fullgraph=True, dynamic=False)\n'
        self.assertIn(call, self.script)
        self.assertNotRegex(self.script, "aten|compile_whole|dtype")
        self.assert_says(f"```python\n{self.script}```\n", "        def forward(y, x):\n")

    def test_a_report_has_values_explanation_and_cause(self):
        cause = {"pass": "fold", "rewrite": "dropped `mul`", "confirmed": True}
        values = {"dtype": "float32", "size": [1, 2], "first": 0}
        self.for_pytorch(
            cause=NO_CAUSE | cause | {"before": "old graph", "after": "new graph"},
            values=values | {"expected": ["14.0", "18.0"], "actual": ["7.0", "18.0"]},
            explanation=EXPLANATION,
        )
        line = self.script.splitlines().index("    mul = x * 2") + 1
        self.assert_says(
            "# [inductor] Wrong values from `add_`, then `mul`, in `fold`\n",
            "outputs[0]: float32[1, 2]\nexpected: [[14.0, 18.0]]\nactual:   [[ 7.0, 18.0]]\n",
            "The first wrong element is `mul[0]` (output 0). In eager, "
            f"line {line} computed it, from `x`, which line {line - 1} wrote through `x`.\n",
            f"line {line}: mul = x * 2\n",
            "`fold`. With this pass turned off",
            "dropped `mul`.",
            "```python\nold graph\n```\n\nThe graph after `fold`:\n\n```python\nnew graph\n",
            "def test_add_mul_fold(self):",
        )

    def test_an_unknown_pass_is_not_named(self):
        self.for_pytorch(cause=NO_CAUSE | {"pass": "unknown"})
        self.assertNotIn("unknown", self.report)
        self.assert_says("Pass: not found.")

    def test_a_traceback_has_no_local_folders(self):
        traceback = (
            '  File "/home/some one/env/site-packages/torch/fx/a.py", line 3, in f\n'
            '  File "<viewsmith_program>", line 9, in forward\n'
            "KeyError: 1/2 of /home/me/work/model.so"
        )
        cause = NO_CAUSE | {"frame": "KeyError in torch/fx/a.py:f"}
        self.for_pytorch(kind="exception", traceback=traceback, cause=cause)
        self.assert_says(
            "# [inductor] `KeyError` on `add_`, then `mul`, in `a.py:f`\n",
            'File "torch/fx/a.py", line 3, in f\n  File "repro.py", in forward\n',
            "KeyError: 1/2 of model.so\n",
        )

    def test_a_crash_shows_the_inner_part_of_its_stack(self):
        inner, ours = (
            '  File "/a/b.py", line 1 in f',
            '  File "/a/viewsmith/worker/c.py", line 2 in g',
        )
        actual = f"killed\nits last output:\nfree(): invalid pointer\n{ours}"
        self.for_pytorch(kind="crash", actual=actual, traceback=f"{inner}\n{ours}\n")
        self.assert_says('free(): invalid pointer\n  File "b.py", line 1 in f\n```')

    def test_it_says_when_only_the_aten_spelling_fails(self):
        program = PROGRAM.replace("    mul =", "    aten.t_.default(x)\n    mul =")
        self.for_pytorch(program=program, trials=["graph break", "alike", "pass"])
        self.assertNotIn("fullgraph", self.report)  # a graph break would be a fix
        self.assertIn("    x.add_(y)\n    aten.t_.default(x)  # only this spelling", self.script)
        self.assert_says("Only the spelling `aten.t_.default` fails", "`x.t_()` is a graph break.")

    def test_a_backend_is_found_from_any_directory(self):
        source = """
            from viewsmith.plugin import Plugin
            def build(m, x, backend): return backend(m, x)
            target = Plugin(build)
        """
        self.reproduce(source, keywords={"backend": "acme.build"}, imports=["acme"])
        self.assert_both_follow_the_bug()

    def test_text_stays_text(self):
        text = "encoding:x\nraise SystemExit(9) ``` <b>\x1b @someone"
        self.reproduce(
            HEAD + "target = Plugin(lambda m, x, **options: acme.build(m, x, len(options) - 1))",
            title=text,
            keywords={text: repr(text), "class": "1"},
            versions=lambda: [text],
            evidence={"actual": text, "cause": dict.fromkeys(NO_CAUSE, text)},
        )
        self.assert_follows_the_bug()
        self.assertTrue(self.report.startswith("# ```` encoding:x\\x0araise"), self.report)
        outside_code = re.sub(r"(?s)(?<![\\`])(`+)(?!`).*?(?<!`)\1(?!`)", "", self.report)
        self.assertNotRegex(outside_code, r"(?<!\\)[<`]|@|\nraise")
        self.assertNotIn("\x1b", self.report)


if __name__ == "__main__":
    unittest.main()
