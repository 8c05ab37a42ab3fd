"""The comparison behind `watch`, with plain functions in the place of a compiled graph."""

import unittest

import torch
from viewsmith.in_process.graph_check import check_callable


def randn(*size, dtype=torch.float32):
    return torch.randn(size, generator=torch.Generator().manual_seed(sum(size))).to(dtype)


def in_float64(function):
    """A right compiler that rounds otherwise."""

    def run(*args):
        results = function(*[each.double() for each in args])
        return [each.to(args[0].dtype) if each.is_floating_point() else each for each in results]

    return run


def deep(x, weight):
    for _ in range(6):
        x = torch.nn.functional.layer_norm((x @ weight).relu(), x.shape[-1:])
    return [x]


class Case(unittest.TestCase):
    def found(self, eager, compiled, *args):
        return [(it.kind, it.name) for it in check_callable(eager, compiled, args).differences]


class Rounding(Case):
    def test_other_rounding_is_no_difference(self):
        for dtype in (torch.float32, torch.bfloat16):
            x, weight = randn(16, 64, dtype=dtype), randn(64, 64, dtype=dtype).requires_grad_()
            self.assertEqual(self.found(deep, in_float64(deep), x, weight), [])

    def test_rounding_hides_no_wrong_element(self):
        def slips(x, weight):
            (result,) = in_float64(deep)(x, weight)
            result[3, 5] += 0.002
            return [result]

        found = self.found(deep, slips, randn(16, 64), randn(64, 64))
        self.assertEqual(found, [("value", "output[0]")])

    def test_large_neighbours_hide_no_wrong_element(self):
        def masked(x):
            return [torch.cat([x / 3, x / 3 - 1e9])]

        def slips(x):
            return [torch.cat([x / 3 + 0.01, x / 3 - 1e9])]

        self.assertEqual(self.found(masked, slips, randn(4)), [("value", "output[0]")])

    def test_small_values_can_be_wrong(self):
        found = self.found(lambda x: x * 1e-9, lambda x: x * 2e-9, randn(4))
        self.assertEqual(found, [("value", "output[0]")])

    def test_a_decision_that_hangs_on_rounding_is_listed_and_another_is_found(self):
        def compares(x):
            return [x / 3 * 3 > x]

        judgement = check_callable(compares, in_float64(compares), [randn(500)])
        self.assertEqual(judgement.differences, [])
        self.assertIn("output[0] cannot be judged", judgement.omissions[0])
        found = self.found(lambda x: x.argmax(1), lambda x: x.argmin(1), randn(4, 5))
        self.assertEqual(found, [("value", "output[0]")])

    def test_a_flipped_decision_excuses_no_error_elsewhere(self):
        def gates(x, slip=0):
            return [torch.cat([(x / 3 * 3 > x).to(x.dtype), x[:40] * 0 + slip])]

        x = randn(500)
        self.assertEqual(self.found(gates, in_float64(gates), x), [])
        found = self.found(gates, in_float64(lambda x: gates(x, 1)), x)
        self.assertEqual(found, [("value", "output[0]")])

    def test_wrong_bits_of_a_bit_cast_are_found(self):
        def bits(x):
            return x.view(torch.int32).clone()

        found = self.found(bits, lambda x: bits(x).flip(0), randn(6))
        self.assertEqual(found, [("value", "output[0]")])

    def test_uninitialised_memory_excuses_only_itself(self):
        def half_filled(x, make=torch.empty, scale=1):
            result = make(2, 3)
            result[0] = x * scale
            return result

        def sevens(*size):
            return torch.full(size, 7.0)

        x = torch.ones(3)
        self.assertEqual(self.found(half_filled, lambda x: half_filled(x, sevens), x), [])
        found = self.found(half_filled, lambda x: half_filled(x, sevens, 2), x)
        self.assertEqual(found, [("value", "output[0]")])

    def test_nan_is_no_rounding(self):
        found = self.found(torch.exp, lambda x: x.exp() * torch.nan, randn(4))
        self.assertEqual(found, [("value", "output[0]")])


class Memory(Case):
    def test_an_argument_that_nothing_writes_keeps_its_bits(self):
        def nudges(x):
            result = x * 2
            x.copy_(x.nextafter(x + 1))
            return result

        self.assertEqual(self.found(lambda x: x * 2, nudges, randn(4)), [("input", "args[0]")])

    def test_so_does_the_unwritten_part_of_a_written_one(self):
        def scales_a_row(x, nudged=None):
            x[0].mul_(1)
            if nudged is not None:
                x[nudged] = x[nudged].nextafter(x[nudged] + 1)

        x = randn(2, 3)
        self.assertEqual(self.found(scales_a_row, lambda x: scales_a_row(x, 0), x), [])
        found = self.found(scales_a_row, lambda x: scales_a_row(x, 1), x)
        self.assertEqual(found, [("input", "args[0]")])

    def test_a_write_beside_an_argument(self):
        def strays(x):
            x.as_strided([1], [1], 0).add_(1)
            return x * 2

        pool = torch.zeros(4)
        self.assertEqual(self.found(lambda x: x * 2, strays, pool[1:]), [("storage", "args[0]")])
        self.assertEqual(pool.tolist(), [0] * 4)

    def test_results_that_have_become_one_object(self):
        def twins(x):
            return (total := x * 2), total.detach()

        (found,) = check_callable(twins, lambda x: (x * 2,) * 2, [randn(2)]).differences
        self.assertEqual((found.kind, found.name, found.is_identity), ("alias", "output[1]", True))
        self.assertEqual(self.found(lambda x: (x * 2,) * 2, twins, randn(2)), [])

    def test_an_exception_is_a_difference(self):
        judgement = check_callable(torch.neg, lambda x: x[9], [randn(2)])
        self.assertEqual([each.kind for each in judgement.differences], ["exception"])
        self.assertIsInstance(judgement.error, IndexError)


class Gradients(Case):
    def test_one_in_the_wrong_place(self):
        def flips(x):
            return x.detach() + (x - x.detach()).flip(0)

        found = self.found(torch.clone, flips, randn(8).requires_grad_())
        self.assertEqual(found, [("gradient", "gradient of args[0]")])

    def test_one_through_a_written_view(self):
        def scales(x, scale):
            x.mul_(scale)

        def forgets(x, scale):
            x.mul_(scale.detach())

        x, scale = randn(6).requires_grad_().clone()[2:], randn(4).requires_grad_()
        self.assertEqual(self.found(scales, scales, x, scale), [])
        self.assertEqual(
            self.found(scales, forgets, x, scale), [("gradient", "gradient of args[1]")]
        )

    def test_a_result_that_has_lost_its_need_of_one(self):
        found = self.found(torch.neg, lambda x: -x.detach(), randn(2).requires_grad_())
        self.assertIn(("gradient", "output[0]"), found)
