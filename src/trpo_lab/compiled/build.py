"""`python -m trpo_lab.compiled.build FILE` compiles the kernels into an archive that needs no Numba."""

import inspect
import json
import pkgutil
import sys
import zipfile
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from llvmlite import binding
from numba import types

from trpo_lab.compiled import source
from trpo_lab.compiled.source.language import KERNELS, routine
from trpo_lab.compiled.target import target

_POINTERS = {"Floats": "float32", "Doubles": "float64", "Integers": "int64", "Flags": "bool"}
_TYPES = {
    "int": types.int64,
    "Words": types.CPointer(types.uint64),
    "Flags": types.CPointer(types.uint8),
    **{name: types.CPointer(getattr(types, _POINTERS[name])) for name in ("Floats", "Doubles", "Integers")},
}


def build(path: str) -> None:
    for module in pkgutil.iter_modules(source.__path__):
        import_module(f"{source.__name__}.{module.name}")
    whole, listed = binding.parse_assembly(""), []
    for function in KERNELS:
        for kinds in _signatures(function):
            compiled: Any = routine(function)
            signature = tuple(_TYPES[kind] for kind in kinds)
            compiled.compile(signature)
            part = binding.parse_assembly(compiled.inspect_llvm(signature))
            whole.triple, whole.data_layout = part.triple, part.data_layout
            whole.link_in(part)
            dtypes = [_POINTERS.get("Integers" if kind == "Words" else kind) for kind in kinds]
            listed.append((function.__name__, compiled.overloads[signature].fndesc.llvm_func_name, dtypes))
    _optimise(whole, {symbol for _, symbol, _ in listed})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("object", target().machine().emit_object(whole))
        archive.writestr("kernels.json", json.dumps(listed))


def _optimise(module: Any, kept: set[str]) -> None:
    """As a whole, which drops what no kernel calls. Nothing of Numba's own library may be left."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in kept:
            value.linkage = "internal"
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = True
    builder = binding.create_pass_builder(target().machine(), options)
    builder.getModulePassManager().run(module, builder)
    called = [each.name for each in module.functions if each.is_declaration]
    assert all(name.startswith("llvm.") for name in called), called


def _signatures(function: Any) -> Iterator[list[str]]:
    kinds = [each.annotation.__name__ for each in inspect.signature(function).parameters.values()]
    for real in ("Floats", "Doubles") if "Reals" in kinds else ("Floats",):
        yield [real if kind == "Reals" else kind for kind in kinds]


if __name__ == "__main__":
    build(sys.argv[1])
