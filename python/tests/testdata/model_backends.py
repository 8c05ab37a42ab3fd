"""Backends with one bug each, for programs that have foreign calls."""

import os

import torch


def _edited(module, name, change):
    for node in list(module.graph.nodes):
        if node.op.startswith("call") and name in str(node.target):
            change(node)
    module.recompile()
    return lambda *arguments: module(*arguments)


def _skip(node):
    node.replace_all_uses_with(node.args[0])
    node.graph.erase_node(node)


def skips_gelu(module, example_inputs):
    return _edited(module, "gelu", _skip)


def skips_flip(module, example_inputs):
    return _edited(module, "flip", _skip)


def dies_on_gelu(module, example_inputs):
    return _edited(module, "gelu", lambda node: os.abort())


def doubles_gradient_of_tanh(module, example_inputs):
    def doubled(x):
        y = x.tanh()
        return y.detach() + 2 * (y - y.detach())

    def change(node):
        node.op, node.target = "call_function", doubled

    return _edited(module, "tanh", change)


def wrong_on_one_value(module, example_inputs):
    def compiled(*arguments):
        is_met = any((each == 1234.5).any() for each in arguments)
        return [each + is_met for each in module(*arguments)]

    return compiled
