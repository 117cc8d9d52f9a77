"""Kernels for x86 CPUs, written in Python and compiled at the first start by LLVM, which comes as a wheel (llvmlite).

In torch, one 8-bit layer is a dozen calls, each a pass over memory, on weights that are copied into a library's layout.
Here it is one call on the mapped file. ONNX Runtime and OpenVINO would each need the whole pass in their own graph and
thread pool, tree attention included, and are no faster. The platform's images have llvmlite already.
"""
