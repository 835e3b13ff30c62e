"""Lowers the kernels' Python source to LLVM IR, and that to object code for any processor."""

import re
from dataclasses import dataclass
from typing import Any

from llvmlite import binding as llvm
from numba.core import sigutils

from highlightd_kernels.aot import KernelBuildError
from highlightd_kernels.aot.platforms import Processor
from highlightd_kernels.registry import discover_entry_points

# Matches JIT, which optimises a function separately and again after inlining.
OPTIMISER_RUNS = 2
# numba's prefix for globals that hold an address in the compiling process, which is invalid in other processes.
ADDRESS_PREFIX = "numba.dynamic.globals"


@dataclass(frozen=True)
class LoweredKernel:
    """An entry point as unoptimised LLVM IR. `arguments` and `result` hold numba types."""

    name: str
    arguments: dict[str, Any]
    result: Any
    ir: str
    ir_symbol: str

    def get_symbol(self, processor: Processor) -> str:
        """Return the linker symbol of this kernel's variant for `processor`."""
        return f"{self.name}_for_{processor.name.replace('-', '_')}"


def lower_entry_points() -> list[LoweredKernel]:
    """Lower every entry point. numba must have been imported with NUMBA_OPT=0 and an empty cache."""
    lowered = []
    for name, (dispatcher, signature) in sorted(discover_entry_points().items()):
        argument_types, result = sigutils.normalize_signature(signature)
        dispatcher.compile(signature)
        overload = dispatcher.overloads[argument_types]
        arguments = dict(zip(overload.fndesc.args, argument_types, strict=True))
        ir = dispatcher.inspect_llvm(argument_types)
        lowered.append(LoweredKernel(name, arguments, result, ir, overload.fndesc.mangled_name))
    return lowered


def emit_object_code(kernel: LoweredKernel, triple: str, processor: Processor) -> bytes:
    """Optimise `kernel` for `processor`, and return a position-independent object file."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(
        cpu=processor.llvm_cpu, features=processor.llvm_features, opt=3, reloc="pic", codemodel="default"
    )
    header = f'target datalayout = "{machine.target_data}"\ntarget triple = "{triple}"\n'
    module = llvm.parse_assembly(header + re.sub(r"(?m)^target (datalayout|triple) = .*$", "", kernel.ir))
    # With internal linkage for everything else, the optimiser removes numba's own Python wrappers and runtime.
    for value in (*module.functions, *module.global_variables):
        if not (value.is_declaration or value.name.startswith(ADDRESS_PREFIX)):
            value.linkage = "internal"
    function = module.get_function(kernel.ir_symbol)
    function.name, function.linkage, function.visibility = kernel.get_symbol(processor), "external", "hidden"
    for _ in range(OPTIMISER_RUNS):
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
    if any(value.name.startswith(ADDRESS_PREFIX) for value in module.global_variables):
        raise KernelBuildError(
            f"{kernel.name} uses a table that is not contiguous, or too large for numba to copy"
        )
    module.verify()
    return bytes(machine.emit_object(module))
