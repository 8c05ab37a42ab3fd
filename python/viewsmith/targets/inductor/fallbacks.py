"""Makes Inductor call eager's kernels in place of its own lowerings."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import itertools
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.fx import Node

from viewsmith.targets.patching import replaced, require

# Takes a node, and the functions that were running when its lowering copied a tensor.
CopySite = Callable[[Node, set[str]], Iterable[Node]]


def inductor(name: str) -> Any:
    return importlib.import_module(f"torch._inductor.{name}")


def falling_back(is_chosen: Callable[[Node], bool]) -> AbstractContextManager[None]:
    """As Inductor does for a dtype that it lacks."""

    def around(original: Callable[..., bool]) -> Callable[..., bool]:
        def falls_back(node: Node, *arguments: Any, **options: Any) -> bool:
            if not is_chosen(node):
                return original(node, *arguments, **options)
            if not _schema(node).returns:  # a foreach call made in-place keeps its dead users
                for user in list(node.users):
                    node.graph.erase_node(user)
            return True

        return falls_back

    return replaced(inductor("graph"), "fallback_node_due_to_unsupported_type", around)


def _schema(node: Node) -> Any:
    return getattr(node.target, "_schema", None)


def is_view(node: Node) -> bool:
    return root(node) is not node


def root(node: Node) -> Node:
    """The node that made this one's memory. Passes do not keep their notes on storages true."""
    schema = _schema(node)
    is_piece = getattr(node.target, "__name__", "") == "getitem"
    source = node.args[0] if node.args else None
    if not isinstance(source, Node):
        return node
    if schema and schema.returns and schema.returns[0].alias_info:
        return root(source)
    return root(source) if is_piece and root(source) is not source else node


@contextlib.contextmanager
def _with_eager_memory(find: Callable[..., Iterable[Node]]) -> Iterator[list[str]]:
    """Lowers no call that makes, views or writes the memory of the nodes that are found."""
    roots: set[Node] = set()
    names: list[str] = []

    def around(lowering: Any) -> Any:
        def make(module: torch.fx.GraphModule, **options: Any) -> Any:
            roots.update(map(root, find(module, lambda: lowering(module, **options))))
            names.extend(each.name for each in roots)
            return lowering(module, **options)

        return make

    with (
        replaced(inductor("compile_fx"), "GraphLowering", around),
        falling_back(lambda node: root(node) in roots),
    ):
        yield names


def around_nodes(is_chosen: Callable[[Node], bool]) -> AbstractContextManager[list[str]]:
    return _with_eager_memory(lambda module, _: filter(is_chosen, module.graph.nodes))


def around_copies(site: CopySite) -> AbstractContextManager[list[str]]:
    """For the nodes that `site` gives, in a trial lowering, each time that it copies a tensor."""
    # With the callers that the sites look for by name.
    require(inductor("ir").ExternKernel, "copy_input", "require_strides", "realize_input")
    require(inductor("graph").GraphLowering, "run_node", "call_function")
    require(inductor("lowering"), "to_dtype_bitcast")

    def find(_module: object, make_lowering: Callable[[], Any]) -> list[Node]:
        trial = make_lowering()
        found: list[Node] = []

        def spy(original: Any) -> Any:
            def copy_input(tensor: Any) -> Any:
                found.extend(site(trial.current_node, _callers()))
                return original(tensor)

            return staticmethod(copy_input)

        with (
            replaced(inductor("ir").ExternKernel, "copy_input", spy),
            inductor("virtualized").V.set_graph_handler(trial),
            contextlib.suppress(inductor("exc").LoweringException),  # a copy may be its cause
        ):
            trial.run(*trial.example_inputs)
        return found

    return _with_eager_memory(find)


def _callers() -> set[str]:
    """Within the lowering of one node."""
    names = (frame.f_code.co_name for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return set(itertools.takewhile(lambda name: name != "run_node", names))
