"""Kernels for x86 CPUs, written in Python and compiled at start by LLVM, which comes as a wheel (llvmlite)."""
