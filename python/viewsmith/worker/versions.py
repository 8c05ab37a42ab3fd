"""Says what a finding was seen on."""

from __future__ import annotations

import ast
import contextlib
import importlib.metadata
import inspect
import platform
import subprocess
import sys

import torch

from viewsmith.worker.layers import Layer

_NOT_A_COMPILER = sys.stdlib_module_names | {"viewsmith", "torch", "functorch", "torchgen"}
_ALWAYS_NAMED = ("numpy", "triton")


def describe_versions(layer: Layer) -> str:
    """One line."""
    if layer.device == "cpu":
        hardware = f"CPU ({torch.backends.cpu.get_cpu_capability()})"
    elif torch.cuda.is_available():
        hardware = f"{torch.cuda.get_device_name(layer.device)} (CUDA {torch.version.cuda})"
    else:
        sys.exit(f"--device {layer.device}: torch {torch.__version__} finds no CUDA device")
    packages = [f"{name} {version}" for name, version in sorted(_package_versions(layer).items())]
    machine = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    return ", ".join([f"torch {torch.__version__}", *packages, machine, hardware])


def list_versions(layer: Layer) -> list[str]:
    """All that a bug report needs. Ask after a compile, which imports much of it."""
    own = _package_versions(layer)
    commit = str(torch.version.git_version)  # conda-forge's builds say "Unknown"
    lines = [f"torch {torch.__version__}" + f" (git {commit})" * (commit.lower() != "unknown")]
    lines += [f"{name} {version}" for name, version in sorted(own.items())]
    lines.append(f"Python {platform.python_version()}, {platform.platform()}")
    lines.append(f"CPU capability: {torch.backends.cpu.get_cpu_capability()}")
    if layer.device != "cpu":
        capability = "{}.{}".format(*torch.cuda.get_device_capability(layer.device))
        name = torch.cuda.get_device_name(layer.device)
        lines.append(f"GPU: {name}, compute capability {capability}, CUDA {torch.version.cuda}")
    if runs_inductor(layer):
        scalar = ", with which Inductor cannot vectorize" * lacks_vector_kernels(layer)
        lines.append(f"C++ compiler: {_cpp_compiler()}{scalar}")
    others = [f"{name} {it}" for name, it in sorted(_loaded_versions().items()) if name not in own]
    return lines + [f"Other packages: {', '.join(others)}"] * bool(others)


def runs_inductor(layer: Layer) -> bool:
    return "inductor" in layer.profile.title or layer.source.startswith("viewsmith.targets.aoti")


def lacks_vector_kernels(layer: Layer) -> bool:
    """Inductor falls back on scalar kernels in silence, if its trial of the compiler fails."""
    isa = sys.modules.get("torch._inductor.cpu_vec_isa")
    if layer.device != "cpu" or torch.backends.cpu.get_cpu_capability() in ("DEFAULT", "NO AVX"):
        return False
    return isa is not None and hasattr(isa, "valid_vec_isa_list") and not isa.valid_vec_isa_list()


def _cpp_compiler() -> str:
    try:
        command = importlib.import_module("torch._inductor.cpp_builder").get_cpp_compiler()
        return subprocess.check_output([command, "--version"], text=True).partition("\n")[0]
    except Exception:  # a GPU needs none, and the function is not public
        return "unknown"


def _loaded_versions() -> dict[str, str]:
    versions = {}
    loaded = {name.partition(".")[0] for name in sys.modules} - _NOT_A_COMPILER
    for name in {*loaded, *_ALWAYS_NAMED}:
        # Not getattr: a lazy module would import all of itself.
        version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
        if isinstance(version, str):
            versions[name] = version
        elif not name.startswith("_"):
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[name] = importlib.metadata.version(name)
    return versions


def _package_versions(layer: Layer) -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in layer.packages}
    unversioned = []
    for name in _imported_by(layer.source.partition(":")[0]) - _NOT_A_COMPILER:
        if isinstance(version := getattr(sys.modules.get(name), "__version__", None), str):
            versions.setdefault(name, version)
        elif name not in sys.modules or not _is_lone_file(name):
            unversioned.append(name)
    # This reads every installed package's list of files.
    providers = importlib.metadata.packages_distributions() if unversioned else {}
    for name in unversioned:
        versions.update({it: importlib.metadata.version(it) for it in providers.get(name, [])})
    return versions


def _is_lone_file(module: str) -> bool:
    file = getattr(sys.modules[module], "__file__", None) or ""
    return file.endswith(f"{module}.py") and "-packages" not in file


def _imported_by(module: str) -> set[str]:
    """Its own top package, and those that its text imports, in functions too."""
    if module not in sys.modules:
        return set()
    names = [module]
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (OSError, TypeError):  # it has no source
        tree = ast.parse("")
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}
