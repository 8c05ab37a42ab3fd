"""Inductor's shortcut gives eager's values, and hands on what it cannot compile."""

import contextlib
import unittest
from unittest import mock

import torch
from torch._inductor import config
from torch._inductor.codecache import CppPythonBindingsCodeCache
from viewsmith.targets.inductor.shortcut import shortcut

INTEGERS = [-7, -4, -1, 0, 3, 8, 8, 100]
FLOATS = [-7.5, -0.0, 0.3, 2.5, float("inf"), float("nan"), 8, 8]


def of_integers(x, y):
    rounded = x // y, x % y, torch.fmod(x, y), torch.div(x, y, rounding_mode="trunc")
    return (
        *rounded,
        x.abs(),
        x.maximum(y),
        x.argmax(),
        x.argmin(),
        x.to(torch.uint8),
        x.amax(),
        x.amin(),
        -x,
    )


def of_floats(x, y):
    rounded = x.floor(), x.ceil(), x.round(), x.trunc(), x.to(torch.half), x.to(torch.bfloat16)
    ordered = x.maximum(y), x.minimum(y), x.argmax(), x[:5].argmin(), x[5:].argmax(), x[6:].argmin()
    return *rounded, *ordered, x.abs(), x.signbit(), x.isnan(), x.isinf(), torch.fmod(x, y)


class Shortcut(unittest.TestCase):
    def setUp(self):
        held = contextlib.ExitStack()
        self.addCleanup(held.close)
        held.enter_context(config.patch(compile_threads=1, fx_graph_cache=False))
        real = CppPythonBindingsCodeCache.load_pybinding
        spy = mock.patch.object(CppPythonBindingsCodeCache, "load_pybinding", side_effect=real)
        self.full_compiles = held.enter_context(spy)
        torch.compiler.reset()

    def assert_as_eager(self, function, *inputs):
        with shortcut():
            results = torch.compile(function, fullgraph=True, dynamic=False)(*inputs)
        torch.testing.assert_close(results, function(*inputs), rtol=0, atol=0, equal_nan=True)

    def test_the_small_header_computes_as_eager(self):
        divisors = torch.tensor([2, -3, -1, 5, -2, 8, 3, 7])
        for dtype in (torch.int8, torch.int64):
            self.assert_as_eager(of_integers, torch.tensor(INTEGERS).to(dtype), divisors.to(dtype))
        for dtype in (torch.bfloat16, torch.float16, torch.float32, torch.float64):
            self.assert_as_eager(of_floats, torch.tensor(FLOATS).to(dtype), divisors.to(dtype))
        self.full_compiles.assert_not_called()

    def test_extremes_start_from_the_ends_of_each_dtype(self):
        def extremes(low, high):
            return low.amax(), low.argmax(), high.amin(), high.argmin()

        for dtype in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64):
            ends = torch.iinfo(dtype).min, torch.iinfo(dtype).max
            self.assert_as_eager(extremes, *(torch.full((20,), end, dtype=dtype) for end in ends))
        self.full_compiles.assert_not_called()

    def test_a_failed_check_raises(self):
        with shortcut(), self.assertRaisesRegex(RuntimeError, "a check in a kernel failed"):
            torch.compile(lambda x, i: x[i] + 1)(torch.ones(3), torch.tensor([3]))

    def test_what_the_header_lacks_is_compiled_in_full(self):
        self.assert_as_eager(lambda x: x.cos(), torch.zeros(3))
        self.full_compiles.assert_called_once()

    def test_a_kernel_that_outlives_it_is_compiled_in_full(self):
        compiled = torch.compile(lambda x: x * 3 + 1)
        with shortcut():
            compiled(torch.ones(3))
        self.full_compiles.assert_not_called()
        self.assertEqual(compiled(torch.ones(3)).tolist(), [4, 4, 4])
        self.full_compiles.assert_called_once()
