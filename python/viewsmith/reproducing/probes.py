"""What a reproducer looks at after a call, for each kind of mismatch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from viewsmith.reproducing.subject import Evidence, Subject

Place = Mapping[str, Any]


@dataclass(frozen=True)
class Probe:
    title: str  # the fault
    words: str = ""  # what `expression` is
    expression: str = ""  # of `args`, `outputs`, `lines` and what `holding` binds
    holding: str = ""  # a statement that runs before the call
    as_lists: str = ""  # if it gives tensors: a format that turns those into lists


def choose_probe(subject: Subject, evidence: Evidence) -> Probe:
    kind = evidence["kind"]
    if kind in ("value", "input", "storage", "alias", "layout"):
        return _probe_place(subject, evidence)
    if kind == "gradient":
        return _probe_gradient(_tensor(evidence["place"]), evidence["gradient"])
    if kind == "shape":
        has_inputs = "inputs" in subject.shows
        return Probe(
            "gives a wrong shape, dtype or kind of tensor",
            f"the form of each {'argument and output' if has_inputs else 'output'}",
            "[(t.dtype, list(t.shape), t.device, t.layout, t.is_neg(), t._is_zerotensor()) "
            "if type(t) is torch.Tensor else type(t) "
            f"for t in {'(*args, *outputs)' if has_inputs else 'outputs'}]",
        )
    if kind == "effects":
        return Probe("prints other lines than eager", "the printed lines", "lines")
    return Probe({"crash": "crashes", "hang": "hangs"}.get(kind, "raises where eager does not"))


def _probe_gradient(tensor: str, wrong: str) -> Probe:
    if wrong == "need":
        title = "changes which tensors require grad"
        return Probe(title, f"whether {tensor} requires grad", f"{tensor}.requires_grad")
    if wrong == "shape":
        title = "gives a gradient of the wrong shape or dtype"
        return Probe(title, f"the form of {tensor}", f"[{tensor}.dtype, *{tensor}.shape]")
    return Probe("gives a wrong gradient", tensor, tensor, as_lists="{}.tolist()")


def _probe_place(subject: Subject, evidence: Evidence) -> Probe:
    kind, place = evidence["kind"], evidence["place"]
    tensor = _tensor(place)
    if kind == "value":
        return Probe("returns wrong values", tensor, tensor, as_lists="{}.tolist()")
    if kind == "input":
        title, words = "leaves wrong values in an input", f"{tensor} after the call"
        if subject.foreign and "storages" in subject.shows and not subject.pure:
            # The input may hold the right values in new memory, while the caller's misses them.
            words += ", and a view of it from before"
            holding = f"view = {tensor}.detach()"
            return Probe(title, words, f"{tensor}, view", holding, "[t.tolist() for t in {}]")
        return Probe(title, words, tensor, as_lists="{}.tolist()")
    if kind == "storage":
        holder = f"args[{evidence['storage_holders'][place['index']]}]"
        dtype = (evidence["values"] or {"dtype": "uint8"})["dtype"]
        return Probe(
            "leaves wrong values in an input's storage",
            f"all of the storage that {holder} came with, after the call",
            "memory",
            f"memory = {holder}.new_empty(0, dtype=torch.{dtype}).set_({holder}.untyped_storage())",
            "{}.tolist()",
        )
    if kind == "alias":
        other = evidence.get("other") or place
        is_storage = other["part"] == "storage"
        return Probe(
            "changes which tensors share memory",
            f"whether {tensor} shares memory with "
            + ("what was passed in" if is_storage else _tensor(other)),
            f"{_storage(place)}.data_ptr() == {_storage(other)}.data_ptr()",
            _hold_storage(other, evidence) if is_storage else "",
        )
    if evidence["only_offset"]:
        title = "gives another storage offset than eager"
        return Probe(title, f"the offset of {tensor}", f"{tensor}.storage_offset()")
    strides = f"{tensor}.stride()"
    if evidence["has_unit_size"]:  # the stride of such a dimension means nothing
        strides = f"[s for s, n in zip({strides}, {tensor}.shape) if n > 1]"
    return Probe("gives other strides than eager", f"the strides of {tensor}", strides)


def _tensor(place: Place) -> str:
    return f"{'args' if place['part'] == 'input' else 'outputs'}[{place['index']}]"


def _storage(place: Place) -> str:
    return "storage" if place["part"] == "storage" else f"{_tensor(place)}.untyped_storage()"


def _hold_storage(place: Place, evidence: Evidence) -> str:
    return f"storage = args[{evidence['storage_holders'][place['index']]}].untyped_storage()"
