"""The processor that kernels are compiled for."""

import functools
import os
from typing import Any, NamedTuple

from llvmlite import binding

_ONE_FMA = """
declare float @llvm.fma.f32(float, float, float)
define float @square(float %x) {
  %y = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %y
}"""


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    def machine(self) -> Any:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machines = binding.Target.from_triple(self.triple)
        return machines.create_target_machine(self.cpu, self.features, opt=3, jit=True)

    def has_fma(self) -> bool:
        """Whether LLVM gives a fused multiply-add an instruction, and not a call of the C library."""
        return "fmaf" not in self.machine().emit_assembly(binding.parse_assembly(_ONE_FMA))


@functools.cache
def target() -> Target:
    """This one, unless Numba's variables name another."""
    if cpu := os.environ.get("NUMBA_CPU_NAME"):
        return Target(binding.get_process_triple(), cpu, os.environ.get("NUMBA_CPU_FEATURES", ""))
    features = binding.get_host_cpu_features().flatten()
    return Target(binding.get_process_triple(), binding.get_host_cpu_name(), features)
