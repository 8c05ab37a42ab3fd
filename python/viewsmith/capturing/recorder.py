"""Writes down each operator that reaches PyTorch's kernels."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import torch
import torch._dynamo  # else PyTorch imports it mid-capture, and that calls operators
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from viewsmith.capturing import sources, spelling
from viewsmith.capturing.callees import Callees, Closure
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.input_text import literal
from viewsmith.capturing.inputs import Inputs, require_input, require_plain
from viewsmith.capturing.schemas import written_arguments
from viewsmith.capturing.writing import spell_tuple
from viewsmith.state.tensors import layout_of, only_tensors, storage_key

# Every tensor is on the CPU and dense, so these say nothing.
_IDLE_KEYWORDS = {"device", "layout", "pin_memory"}
_INDENT = "    "


class BulkReads(TorchFunctionMode):
    """Adds to `reads` the places that take a tensor's values without an operator."""

    def __init__(self, reads: list[str]) -> None:
        super().__init__()
        self._reads = reads

    def __torch_function__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if getattr(func, "__name__", "") in ("tolist", "numpy", "__array__", "__dlpack__"):
            self._reads.append(sources.current_line() or func.__name__)
        return func(*args, **(kwargs or {}))


class Recorder(TorchDispatchMode):
    """`operators` are those that are never taken apart. `locate` gives the user's current line."""

    supports_higher_order_operators = True

    def __init__(
        self,
        operators: Container[str],
        free_names: Mapping[int, str],
        locate: Callable[[], str] = sources.current_line,
        keeps_branches: bool = False,
    ) -> None:
        super().__init__()
        self._operators = operators
        self._free_names = free_names
        self._locate = locate
        self._keeps_branches = keeps_branches
        self._names = spelling.Names()
        self.inputs = Inputs(self._names)
        self.callees = Callees(self._names, self._record_callee)
        self.lines: list[str] = []
        self.reads: list[str] = []  # where Python took values out of a tensor
        self.called: set[str] = set()  # ATen's operators, by name and overload
        self.dtypes: set[torch.dtype] = set()
        self.undefined: list[str] = []  # custom operators that the program only calls
        self.unrolled: list[str] = []  # the places of loops
        self.needs_grad = False  # an argument's requires_grad can make a difference
        self.refusal: CaptureError | None = None  # kept in case the code catches it
        # By id. Each tensor is held, so that its id is never another's.
        self._spelled: dict[int, tuple[str, torch.Tensor]] = {}
        self._made_storages: set[int] = set()
        self._input_storages: set[int] = set()
        self._is_callee = False
        self._closure: Closure | None = None
        self._source_line = ""
        self._block = ""
        self._just_made: object = None  # by a factory, in the last call

    def add_input(self, tensor: torch.Tensor, name: str) -> None:
        if self._is_callee:
            if self._closure is None:
                raise CaptureError("a custom operator uses a tensor that it is not passed")
            name = f"free{len(self._closure)}"
            self._closure[name], self._spelled[id(tensor)] = tensor, (name, tensor)
            return
        self._spelled[id(tensor)] = (self.inputs.add(tensor, name), tensor)
        self._input_storages.add(storage_key(tensor))
        self.dtypes.add(tensor.dtype)

    def spell(self, value: object) -> str:
        if isinstance(value, (list, tuple)):
            return "[" + ", ".join(map(self.spell, value)) + "]"
        if not isinstance(value, torch.Tensor):
            return spelling.constant(value)
        if id(value) not in self._spelled:
            require_plain(value, "a tensor")
            if storage_key(value) in self._made_storages:
                self._record_twin(value)
            else:
                self.add_input(value, self._free_names.get(id(value), "state"))
        return self._spelled[id(value)][0]

    def _record_twin(self, tensor: torch.Tensor) -> None:
        """Autograd and `.data` make new objects for a tensor without calling an operator."""
        wanted = storage_key(tensor), tensor.dtype, layout_of(tensor)
        for name, other in self._spelled.values():
            if (storage_key(other), other.dtype, layout_of(other)) == wanted:
                self._bind("detach", f"aten.detach.default({name})", tensor)
                return
        raise CaptureError("a tensor shares memory with another, but no operator made it")

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return self._record(func, args, kwargs or {})
        except CaptureError as error:
            if self.refusal is None:
                line = self._locate()
                self.refusal = CaptureError(f"{error}\n  at {line}" if line else str(error))
            raise self.refusal from None

    def _record(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if isinstance(func, torch._ops.HigherOrderOperator):
            return self._record_control(func, args)
        if func.namespace == "profiler":
            return func(*args, **kwargs)
        if func is torch.ops.aten.lift_fresh.default and id(args[0]) not in self._spelled:
            return self._record_constant(args[0])
        schema = func._schema
        with_grad = any(each.requires_grad for _, each in sources.tensors_in((args, kwargs), ""))
        self.needs_grad |= with_grad and (torch.is_grad_enabled() or schema.is_mutable)
        if func.namespace == "aten" and func.__name__ in self._operators:
            return self._record_call(func, args, kwargs)
        is_pytorchs = func.namespace in ("aten", "prims", "prim")
        gives_tensors = any("Tensor" in str(each.type) for each in schema.returns)
        if not schema.is_mutable and not gives_tensors and (is_pytorchs or schema.returns):
            return self._note_read(func, args, kwargs)
        with self:
            result = func.decompose(*args, **kwargs)
        if result is not NotImplemented:
            return result
        if is_pytorchs:
            return self._record_call(func, args, kwargs)
        return self._record_custom(func, args, kwargs, with_grad and torch.is_grad_enabled())

    def _record_call(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        words = [self.spell(value) for value in args]
        words += [f"{k}={self.spell(v)}" for k, v in kwargs.items() if _matters(func, k)]
        self._require_closure_unwritten(func, args, kwargs)
        result = _call_without_drawing(func, args, kwargs)
        just_made = self._just_made if self._locate() == self._source_line else None
        if func is torch.ops.aten.detach.default and args[0] is just_made:
            # Under a mode, a factory hands out a detached copy, and nothing sees the original.
            self._spelled[id(result)] = (words[0], result)
            self._just_made = None
            return result
        self.called.add(func.__name__ if func.namespace == "aten" else str(func))
        spelled = str(func) if func.namespace == "aten" else f"torch.ops.{func}"
        self._bind(func._schema.name.partition("::")[2], f"{spelled}({', '.join(words)})", result)
        is_factory = any(argument.name == "pin_memory" for argument in func._schema.arguments)
        is_factory = is_factory and not func.__name__.startswith(("new_", "to.", "_to_copy"))
        self._just_made = result if is_factory else None
        return result

    def _require_closure_unwritten(
        self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        """Unlike the arguments, what a recorded function closes over is no copy."""
        real = {storage_key(each) for each in (self._closure or {}).values()}
        for _, tensor in sources.tensors_in(written_arguments(func._schema, args, kwargs), ""):
            if storage_key(tensor) in real:
                raise CaptureError("a loop or a branch writes a tensor that it closes over")

    def _record_custom(
        self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], has_backward: bool
    ) -> Any:
        for _, tensor in sources.tensors_in((args, kwargs), ""):
            self.spell(tensor)
        self._require_closure_unwritten(func, args, kwargs)
        defined = None if has_backward else self.callees.define_operator(func, args, kwargs)
        if defined is None:
            self.undefined.append(str(func))
            return self._record_call(func, args, kwargs)
        spelled, arguments = defined
        call = f"{spelled}({', '.join(map(self.spell, arguments))})"
        result = _call_without_drawing(func, args, kwargs)
        self._bind(func._schema.name.partition("::")[2], call, result)
        return result

    def _record_callee(
        self, call: Callable[[], Any], named: Mapping[str, Any], closure: Closure | None
    ) -> tuple[list[str], Any]:
        inner = Recorder(self._operators, {}, self._locate, keeps_branches=True)
        inner._is_callee, inner._closure = True, closure
        inner._names = spelling.Names(named)
        inner.callees, inner.called, inner.dtypes = self.callees, self.called, self.dtypes
        inner.undefined = self.undefined
        for name, value in {**named, **(closure or {})}.items():
            for spelled, tensor in _items(name, value):
                inner._spelled.setdefault(id(tensor), (spelled, tensor))
        with BulkReads(inner.reads), inner:
            result = call()
        if inner.refusal is not None or inner.reads:
            raise inner.refusal or CaptureError("a called function takes values out of a tensor")
        if isinstance(result, list | tuple):
            items = [inner.spell(each) for each in result]
            returned = inner.spell(result) if isinstance(result, list) else spell_tuple(items)
        else:
            returned = inner.spell(result)
        return [*inner.lines, f"return {returned}"], result

    def _record_control(self, func: Any, args: Sequence[Any]) -> Any:
        if func.name() == "while_loop":
            return self._record_loop(func, *args[:4])
        if func.name() != "cond":
            raise CaptureError(f"viewsmith does not know the higher-order operator `{func.name()}`")
        predicate, if_true, if_false, operands = args
        if self._keeps_branches and isinstance(predicate, torch.Tensor):
            functions = {"if_true": if_true, "if_false": if_false}
            if defined := self.callees.define_functions(functions, operands):
                names, closure = defined
                given = self.spell([*only_tensors(operands), *closure])
                words = f"{self.spell(predicate)}, {names}, {given}"
                result = (if_true if predicate else if_false)(*operands)
                self._bind("cond", f"torch.cond({words})", result)
                return result
        with self:
            return (if_true if predicate else if_false)(*operands)

    def _record_loop(
        self, func: Any, test: Any, body: Any, carried: Sequence[Any], fixed: Sequence[Any]
    ) -> Any:
        functions = {"loop_test": test, "loop_body": body}
        carries_tensors = len(only_tensors(carried)) == len(carried)
        if carries_tensors and (
            defined := self.callees.define_functions(functions, [*carried, *fixed])
        ):
            names, closure = defined
            words = f"{names}, {spell_tuple(map(self.spell, carried))}"
            call = f"torch.while_loop({words})"
            if others := [self.spell(each) for each in (*only_tensors(fixed), *closure)]:
                call = f"torch.ops.higher_order.while_loop({words}, {spell_tuple(others)})"
            result = func(test, body, carried, fixed)
            self._bind("while_loop", call, result)
            return result
        self.unrolled.append(self._locate() or "while_loop")
        with self:
            while test(*carried, *fixed):
                carried = body(*carried, *fixed)
        return tuple(carried)

    def _record_constant(self, tensor: torch.Tensor) -> torch.Tensor:
        """`torch.tensor` makes its result unseen, and then shows it. So does `from_numpy`."""
        require_input(tensor, "a constant")
        if tensor.untyped_storage().resizable() and 0 < tensor.numel() <= 1000:
            self._bind("tensor", literal(tensor), tensor)
        else:
            self.add_input(tensor, "constant")
        return tensor

    def _note_read(self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = func(*args, **kwargs)
        reads = ("_local_scalar_dense", "item", "is_nonzero", "equal", "allclose")
        if func._overloadpacket.__name__ in reads or func.namespace not in (
            "aten",
            "prim",
            "prims",
        ):
            read = ", ".join(map(self.spell, only_tensors(args)))
            self._add(f"# Python read {result!r} from {read}; what follows assumes that value.")
            self.reads.append(self._locate() or str(func))
        return result

    def _bind(self, stem: str, call: str, result: object) -> None:
        if all(id(tensor) in self._spelled for _, tensor in _items("", result)):
            self._add(call)
            return
        name = self._names.numbered(stem)
        self._add(f"{name} = {call}")
        for spelled, tensor in _items(name, result):
            devices = ("cpu", "meta") if self._is_callee else ("cpu",)
            require_plain(tensor, f"the result of `{stem}`", devices)
            self._spelled.setdefault(id(tensor), (spelled, tensor))
            self.dtypes.add(tensor.dtype)
            if storage_key(tensor) not in self._input_storages:
                self._made_storages.add(storage_key(tensor))

    def _add(self, statement: str) -> None:
        if self._is_callee:  # its caller decides the mode, and equal bodies must have equal text
            self.lines.append(statement)
            self._source_line = self._locate()
            return
        if not statement.startswith("#"):
            block = "inference_mode" if torch.is_inference_mode_enabled() else ""
            block = block or ("" if torch.is_grad_enabled() else "no_grad")
            if block and block != self._block:
                self.lines.append(f"with torch.{block}():")
            self._block = block
        indent = _INDENT if self._block else ""
        line = self._locate()
        if line and line != self._source_line:
            self.lines.append(indent + spelling.comment(line))
        self._source_line = line
        self.lines.append(indent + statement)


def _matters(func: Any, keyword: str) -> bool:
    if keyword not in _IDLE_KEYWORDS:
        return True
    return not next(it for it in func._schema.arguments if it.name == keyword).has_default_value()


def _call_without_drawing(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    may_draw = torch.Tag.nondeterministic_seeded in func.tags or func.namespace != "aten"
    state = torch.get_rng_state() if may_draw else None
    result = func(*args, **kwargs)
    if state is not None and not torch.equal(state, torch.get_rng_state()):
        raise CaptureError(
            f"`{func}` is random; draw the numbers in inputs(), or call eval() on the module"
        )
    return result


def _items(name: str, value: object) -> list[tuple[str, torch.Tensor]]:
    """How each tensor in a value of that name is spelled."""
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    items = enumerate(value) if isinstance(value, list | tuple) else ()
    return [(f"{name}[{i}]", each) for i, each in items if isinstance(each, torch.Tensor)]
