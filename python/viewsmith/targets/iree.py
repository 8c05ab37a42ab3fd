"""The target `iree`: iree-turbine's importer, the compiler for the CPU, and the runtime."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

# isort: split
import iree.compiler
import iree.runtime
import iree.turbine.aot
import ml_dtypes
import numpy

from viewsmith.plugin import Plugin, Profile

FLAGS = [
    "--iree-input-type=torch",
    "--iree-hal-target-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--mlir-disable-threading",
]


def to_array(tensor: torch.Tensor) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16).copy()
    return tensor.numpy().copy()


def to_tensor(on_device: Any) -> torch.Tensor:
    array = on_device.to_host().copy()
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(numpy.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def compile_mlir(mlir: str, flags: list[str]) -> Any:
    """This runs the compiler as a process of its own, which keeps the caller fit to fork."""
    try:
        return iree.compiler.compile_str(mlir, extra_args=FLAGS + flags)
    except iree.compiler.CompilerToolError as error:
        # Places, operands and addresses would make each program's message differ.
        log = re.sub(r"'torch.operator'(.*name = \"(\S+)\")", r"'\2'\1", str(error))
        reasons = re.findall(r"error: (.*?)(?:: %.*)?$", log, re.MULTILINE)
        if stack := re.findall(r"#\d+ 0x\w+ (\w+::[\w:]+)", log):
            reasons = ["the compiler crashed in " + " < ".join(stack[2:10])]
        raise RuntimeError("\n".join(reasons[:3]) or log) from None


def compile_iree(
    module: torch.nn.Module, examples: Sequence[torch.Tensor], flags: str = ""
) -> Callable[..., Any]:
    exported = iree.turbine.aot.export(module, args=tuple(examples))
    binary = compile_mlir(str(exported.mlir_module), flags.split())
    config = iree.runtime.Config("local-sync")
    loaded = iree.runtime.VmModule.copy_buffer(config.vm_instance, binary)
    main = iree.runtime.load_vm_module(loaded, config).main

    def run(*inputs: torch.Tensor) -> list[torch.Tensor]:
        buffers = [iree.runtime.asdevicearray(config.device, to_array(x)) for x in inputs]
        results = main(*buffers)
        if not isinstance(results, tuple):
            results = () if results is None else (results,)
        for tensor, buffer in zip(inputs, buffers, strict=True):
            tensor.copy_(to_tensor(buffer))  # IREE writes its arguments in place
        return [to_tensor(result) for result in results]

    return run


# These have no lowering.
REFUSED = """
    _foreach_* alias_copy.* as_strided_copy.* as_strided_scatter.* bitwise_*or*.Scalar*
    clamp_max*.Tensor* cummax.* cummin.* detach_copy.* diagonal_* empty_strided.* expand_copy.*
    fill_diagonal_.* index_add* index_fill* index_reduce* masked_select.* narrow_copy.*
    new_empty_strided.* permute_copy.* put.* put_.* reflection_pad3d.* remainder.Scalar_Tensor*
    resize* rsub.Tensor* scatter.*reduce* scatter_.*reduce select_copy.* set.* set_.* slice_copy.*
    sort.stable split*_copy.* *squeeze_copy.* t_copy.* take.* transpose_copy.* unbind_copy.*
    unfold_copy.* view_copy.*
"""

plugin = Plugin(
    compile_iree,
    Profile(
        skip_operators=REFUSED.split(),
        # On purpose, IREE computes float64 as float32, and returns uint8 as int8.
        dtypes=["float32", "float16", "bfloat16", "int64", "int32", "int16", "int8", "bool"],
        unsupported={
            "write through as_strided": "as_strided_scatter has no lowering",
            "write through diagonal": "diagonal_scatter has no lowering",
            "write through unfold": "unfold_backward has no lowering",
            "out= is strided or resized": "its importer traces with Dynamo, which takes neither",
        },
        refusals=["failed to legalize operation 'torch.", "unimplemented:"],
        pack=1,  # the time goes into each kernel, and most packs would hold an internal error
        costly=True,
        below="torch-export",
    ),
)
