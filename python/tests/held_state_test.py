"""assert_matches_eager sees a tensor wherever it is held, and says what it cannot see."""

import collections
import contextlib
import dataclasses
import functools
import threading
import types
import unittest
import warnings
import weakref

import numpy
import torch
import viewsmith
from viewsmith import InputError, UncheckedWarning


def right(graph, _examples):
    return lambda *args: graph(*args)


def loses_writes(graph, _examples):
    return lambda *args: graph(*[arg.clone() for arg in args])


def adds_one(graph, _examples):
    return lambda *args: [output + 1 for output in graph(*args)]


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    keys: torch.Tensor


class Private:
    __slots__ = ("__keys", "unset")

    def __init__(self):
        self.__keys = torch.zeros(2)

    def step(self, x):
        self.__keys.add_(x)
        return x * 2


class Box:
    def __init__(self, keys=None):
        self.keys = keys

    def __call__(self, x):
        return bump(self, x)


class Table(dict):
    pass


class Layer:
    """As in transformers' StaticCache, it allocates at the first update."""

    def __init__(self):
        self.keys, self.length = None, 0

    def update(self, x):
        if self.keys is None:
            self.keys = torch.zeros(4, 2)
        self.keys[self.length] = x
        self.length += 1
        return self.keys.sum(0)


class Shared:
    keys = torch.zeros(2)


TOTAL = torch.zeros(2)


def bump(holder, x):
    holder.keys.add_(x)
    return x * 2


def accumulate(x):
    TOTAL.add_(x)
    return x * 2


def rebind_global(x):
    global TOTAL
    TOTAL = TOTAL + x


def writer(find):
    return lambda holder, x: (find(holder).add_(x), x * 2)[1]


class Case(unittest.TestCase):
    def setUp(self):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("error", UncheckedWarning)

    def sees(self, fn, args, wrong, text):
        with self.subTest(text):
            viewsmith.assert_matches_eager(fn, args, backend=right)
            with self.assertRaises(AssertionError) as caught:
                viewsmith.assert_matches_eager(fn, args, backend=wrong)
            self.assertIn(text, str(caught.exception))


class Holders(Case):
    def test_a_lost_write_to_an_argument(self):
        zeros, x = torch.zeros(2), torch.ones(2)
        ring, module, table = Box(zeros), torch.nn.Module(), Table(a=1)
        ring.next = [ring]
        ring.next.append(ring.next)
        module.keys = table.keys_ = zeros
        nested = types.SimpleNamespace(rows=collections.deque([{"k": (zeros,)}]))
        for fn, holder, name in (
            (bump, Frozen(zeros), ".keys"),
            (bump, ring, ".keys"),
            (bump, module, ".keys"),
            (writer(lambda it: it.keys_), table, ".keys_"),
            (writer(lambda it: it.rows[0]["k"][0]), nested, ".rows[0]['k'][0]"),
            (writer(lambda it: next(iter(it)).keys), {Box(zeros)}, "[0].keys"),
        ):
            self.sees(fn, (holder, x), loses_writes, f"input: args[0]{name}[0]: expected 1.0")
        self.assertEqual(zeros.tolist(), [0, 0])

    def test_a_lost_write_to_what_the_function_holds(self):
        zeros = torch.zeros(2)

        def with_default(x, total=zeros):
            return total.add_(x) * 2

        for fn, name in (
            (Private().step, "self._Private__keys"),
            (Box(zeros), "self.keys"),
            (functools.partial(bump, Box(zeros)), "self.args[0].keys"),
            (torch.no_grad()(lambda x: zeros.add_(x) * 2), "nonlocal zeros"),
            (with_default, "default total"),
            (lambda x: accumulate(x), "global TOTAL"),
            (lambda x: bump(Shared, x), "global Shared.keys"),
        ):
            self.sees(fn, (torch.ones(2),), loses_writes, f"input: {name}[0]: expected 1.0")
        self.assertEqual(torch.cat([zeros, TOTAL, Shared.keys]).tolist(), [0] * 6)

    def test_a_tensor_that_no_walk_comes_to(self):
        zeros = torch.zeros(2)
        weak = weakref.ref(zeros)
        self.sees(lambda x: weak().add_(x) * 2, (torch.ones(2),), loses_writes, "hidden tensor 1")
        self.assertEqual(zeros.tolist(), [0, 0])

    def test_what_the_function_rebinds_adds_or_returns(self):
        x, history, total = torch.ones(2), [], TOTAL

        def adds_attribute(box, x):
            box.fresh = x * 2

        self.sees(adds_attribute, (Box(), x), adds_one, "input: args[0].fresh[0]: expected 2.0")
        self.sees(lambda x: history.append(x * 2), (x,), adds_one, "nonlocal history[0][0]")
        self.sees(rebind_global, (x,), adds_one, "input: global TOTAL[0]: expected 1.0")
        self.sees(lambda x: Box([Frozen(x * 2)]), (x,), adds_one, "value: output.keys[0].keys[0]")
        self.assertEqual(history, [])
        self.assertIs(TOTAL, total)

    def test_a_write_to_a_tensor_that_is_then_let_go(self):
        def replaces(box, x):
            box.keys.add_(x)
            box.keys = x * 2

        arguments = Box(torch.zeros(2)), torch.ones(2)
        self.sees(replaces, arguments, loses_writes, "input: the former args[0].keys[0]")

    def test_a_cache_that_allocates_late(self):
        cache, x = Box([Layer()]), torch.ones(2)
        self.sees(lambda x: cache.keys[0].update(x), (x,), adds_one, "cache.keys[0].keys[0, 0]")
        self.assertEqual(vars(cache.keys[0]), {"keys": None, "length": 0})
        cache.keys[0].update(x)
        self.sees(lambda c, x: c.keys[0].update(x), (cache, x), loses_writes, "keys[0].keys[1, 0]")

    def test_an_argument_still_aliases_a_closure(self):
        pool = torch.zeros(3)

        def step(x):
            x.add_(1)
            return pool * 2

        self.sees(step, (pool[1:],), loses_writes, "value: output[1]: expected 2.0, got 0.0")
        self.assertEqual(pool.tolist(), [0, 0, 0])

    def test_arrays_and_gradients_are_state_too(self):
        def bumps_array(array):
            array += 1
            return array * 2

        self.sees(bumps_array, (numpy.zeros(2),), loses_writes, "input: args[0][0]: expected 1.0")
        weight = torch.nn.Parameter(torch.ones(2))
        weight.grad = torch.ones(2)
        halves = torch.no_grad()(lambda p: p.grad.mul_(0.5) + 1)
        self.sees(halves, (weight,), loses_writes, "input: args[0].grad[0]: expected 0.5")

    def test_a_backends_own_notes_are_kept(self):
        self.x, self.compiles = torch.ones(2), 0

        def counts(graph, examples):
            self.compiles += 1
            return right(graph, examples)

        viewsmith.assert_matches_eager(lambda: self.x * 2, backend=counts)
        self.assertEqual(self.compiles, 1)


class Tagged(torch.Tensor):
    pass


class Omissions(Case):
    def says(self, category, text, fn, *args, backend=right, **options):
        with self.subTest(text), self.assertRaisesRegex(category, text):
            viewsmith.assert_matches_eager(fn, args, backend=backend, **options)

    def test_gradients(self):
        x = torch.ones(2, requires_grad=True)
        viewsmith.assert_matches_eager(lambda box: box.keys * 2, (Box(x),), backend=right)
        self.says(UncheckedWarning, "gradients are not checked", lambda x: x.exp().add_(1), x)

    def test_tensors_without_plain_memory(self):
        x = torch.ones(2)
        for odd in (x.to_sparse(), x.to("meta"), x.as_subclass(Tagged)):
            self.says(InputError, r"args\[0\] is not a plain", torch.neg, odd)
            loud = InputError, UncheckedWarning
            self.says(loud, r"args\[0\].keys", lambda _, x: x * 2, Box(odd), x)
        self.says(UncheckedWarning, "output: not a plain", lambda x: x.to("meta"), x)

    def test_objects_that_cannot_be_copied_or_opened(self):
        class Compacts(Box):
            def __deepcopy__(self, memo):
                return Compacts(self.keys.contiguous().clone())

        x = torch.ones(2)
        self.says(InputError, r"copy args\[0\].keys", lambda _, x: -x, Box(threading.Lock()), x)
        self.says(UncheckedWarning, "way of being copied", bump, Compacts(torch.ones(4)[::2]), x)
        self.says(UncheckedWarning, "cannot look inside output", lambda x: iter((x * 2,)), x)

    def test_nothing_compiled_or_compared(self):
        def raises(_graph, _examples):
            raise ValueError("no lowering")

        x = torch.ones(2)
        self.says(InputError, "no graph", lambda: 3)
        for backend in ("eager", lambda graph, _: graph, lambda graph, _: graph.forward):
            self.says(UncheckedWarning, "handed the graph back", torch.neg, x, backend=backend)
        kinds = ("shape", "value", "input", "storage", "alias", "layout")
        self.says(UncheckedWarning, "every kind", torch.neg, x, backend=adds_one, ignore=kinds)
        with torch._dynamo.config.patch(suppress_errors=True):
            self.says(Exception, "no lowering|no graph", torch.neg, x, backend=raises)
        with torch.compiler.set_stance("force_eager"):
            self.says(InputError, "no graph", torch.neg, x, backend=adds_one)
