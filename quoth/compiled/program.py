"""Compiling a kernel, and running it on torch's own threads. A second pool would fight them for the cores."""

import ctypes
import functools
import inspect
import struct
import threading
from collections.abc import Callable
from typing import Any

import torch
from llvmlite import binding, ir
from torch import Tensor

from . import layout
from .language import F32, I64, Code, Pointer, Value
from .layout import Target

_compiling = threading.Lock()


@functools.cache
def _parallel() -> Any:
    """OpenMP's way to run a function on every thread. It raises AttributeError if torch has no such OpenMP."""
    openmp = ctypes.CDLL(torch._C.__file__)
    for name in ("omp_get_thread_num", "omp_get_num_threads", "GOMP_barrier"):
        binding.add_symbol(name, ctypes.cast(getattr(openmp, name), ctypes.c_void_p).value)
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint)
    return signature(("GOMP_parallel", openmp))


def missing_features(target: Target) -> list[str]:
    """Those without which the target's code could stop this process with an illegal instruction."""
    host = binding.get_host_cpu_features()
    return [feature for feature in target.assumes if not host.get(feature)]


def _write(kernel: Callable[..., None], kinds: list[tuple[type, ir.Type]]) -> str:
    """The kernel as a function of one pointer, to its arguments, 8 bytes apart."""
    function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [I64.as_pointer()]), "kernel")
    code = Code(function)
    arguments: list[Value | Pointer] = []
    for at, (kind, element) in enumerate(kinds):
        place = Pointer(code, function.args[0]) + at
        is_pointer = kind is Pointer
        value = place.of(element.as_pointer() if is_pointer else element).load()
        arguments.append(Pointer(code, value.ir) if is_pointer else value)
    kernel(code, *arguments)
    code.builder.ret_void()
    return str(function.module)


def _machine(target: Target) -> Any:
    return binding.Target.from_default_triple().create_target_machine(target.cpu, opt=2, jit=True)


def _compile(source: str, target: Target) -> bytes:
    machine, module = _machine(target), binding.parse_assembly(source)
    module.verify()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _link(code: bytes, target: Target) -> Any:
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(target))
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class Program:
    def __init__(self, kernel: Callable[..., None], target: Target, **constants: Any) -> None:
        """The kernel takes a `Code`, its arguments, annotated as `Int`, `Floats` and so on, and the constants."""
        _, *parameters = inspect.signature(kernel).parameters.values()
        annotations = [each.annotation for each in parameters if each.kind is not each.KEYWORD_ONLY]
        kinds = [(each.__origin__, each.__metadata__[0]) for each in annotations]
        self._pack = struct.Struct("".join("f4x" if kind == (Value, F32) else "q" for kind in kinds)).pack
        name = "-".join(map(str, [kernel.__module__.rpartition(".")[2], target.cpu, *constants.values()]))
        kernel = functools.partial(kernel, target=target, **constants)
        with _compiling:
            self._parallel = _parallel()
            code = layout.kernel_cache.remember(name, name, lambda: _compile(_write(kernel, kinds), target))
            self._engine = _link(code, target)  # it owns the machine code
            self._address = self._engine.get_function_address("kernel")

    def __call__(self, *arguments: Tensor | float) -> None:
        """Nothing here checks a tensor's shape or type: the caller must."""
        packed = self._pack(*[each.data_ptr() if isinstance(each, Tensor) else each for each in arguments])
        self._parallel(self._address, packed, torch.get_num_threads(), 0)
