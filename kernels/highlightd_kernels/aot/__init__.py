"""Compiles the kernels ahead of time, into one extension module that needs neither numba nor LLVM.

numba lowers each entry point to unoptimised LLVM IR, with the options it has under JIT. LLVM then optimises
that for each processor, so one machine can build for every platform. A generated C binding checks every argument.
"""


class KernelBuildError(Exception):
    """The kernels cannot be compiled ahead of time."""
