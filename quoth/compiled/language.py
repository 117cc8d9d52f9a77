"""Just enough of a language to write kernels in. Running one of its expressions writes LLVM IR that computes it."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from llvmlite import ir
from llvmlite.ir import Type

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
F16, F32 = ir.HalfType(), ir.FloatType()


def _vector(element: Type, lanes: int) -> Type:
    return ir.VectorType(element, lanes) if lanes else element


def _operator(on_integers: str, on_floats: str = "", *sign: str) -> Callable[["Value", "Operand"], "Value"]:
    def apply(self: "Value", other: "Operand") -> "Value":
        left, right = self.code.alike(self, other)
        write = getattr(self.code.builder, on_floats if self.element == F32 else on_integers)
        return Value(self.code, write(*sign, left.ir, right.ir))

    return apply


class Value:
    """A number, or a vector of them. A number beside a vector stands for each of its lanes."""

    def __init__(self, code: "Code", value: Any) -> None:
        self.code, self._value = code, value

    @property
    def ir(self) -> Any:
        return self._value

    @property
    def lanes(self) -> int:
        return int(getattr(self.ir.type, "count", 0))

    @property
    def element(self) -> Type:
        return getattr(self.ir.type, "element", self.ir.type)

    __add__, __sub__, __mul__ = _operator("add", "fadd"), _operator("sub", "fsub"), _operator("mul", "fmul")
    __truediv__, __floordiv__, __mod__ = _operator("", "fdiv"), _operator("sdiv"), _operator("srem")
    __and__, __xor__, __lshift__ = _operator("and_"), _operator("xor"), _operator("shl")
    __lt__, __le__ = _operator("icmp_signed", "fcmp_ordered", "<"), _operator("icmp_signed", "fcmp_ordered", "<=")
    equals = _operator("icmp_signed", "fcmp_ordered", "==")

    def to(self, element: Type) -> "Value":
        steps = {(F16, F32): "fpext", (F32, F16): "fptrunc", (F32, I32): "fptosi", (I32, F32): "sitofp"}
        if element == self.element:
            return self
        write = getattr(self.code.builder, steps.get((self.element, element), "trunc"))
        return Value(self.code, write(self.ir, _vector(element, self.lanes)))

    def view(self, element: Type, lanes: int) -> "Value":
        return Value(self.code, self.code.builder.bitcast(self.ir, _vector(element, lanes)))

    def __getitem__(self, lanes: list[int]) -> "Value":
        order = ir.Constant(_vector(I32, len(lanes)), lanes)
        return Value(self.code, self.code.builder.shuffle_vector(self.ir, self.ir, order))

    def spread(self, lanes: int) -> "Value":
        return self if self.lanes == lanes else self.view(self.element, 1)[[0] * lanes]

    def choose(self, if_so: "Value", if_not: "Operand") -> "Value":
        return Value(self.code, self.code.builder.select(self.ir, *(v.ir for v in self.code.alike(if_so, if_not))))

    def max(self, other: "Operand") -> "Value":
        return (self < other).choose(self.code.alike(self, other)[1], self)

    def min(self, other: "Operand") -> "Value":
        return (self < other).choose(self, other)

    def apply(self, intrinsic: str, *others: "Operand") -> "Value":
        """One of LLVM's float functions, such as `sqrt`, or `fma` for self * a + b."""
        values = self.code.alike(self, *others)
        lanes = f"v{values[0].lanes}" if values[0].lanes else ""
        return self.code.call(f"llvm.{intrinsic}.{lanes}f32", values[0].ir.type, *values)


Operand = Value | float | list[int]


class Variable(Value):
    """A value that a loop can change. LLVM keeps it in a register."""

    @property
    def ir(self) -> Any:
        return self.code.builder.load(self._value)

    def set(self, value: Value) -> None:
        self.code.builder.store(value.ir, self._value)


class Pointer:
    def __init__(self, code: "Code", address: Any) -> None:
        self.code, self.address = code, address

    def __add__(self, elements: Value | int) -> "Pointer":
        return Pointer(self.code, self.code.builder.gep(self.address, [self.code.integer(elements).ir]))

    def of(self, kind: Type) -> "Pointer":
        return Pointer(self.code, self.code.builder.bitcast(self.address, kind.as_pointer()))

    def load(self, lanes: int = 0) -> Value:
        address = self.of(_vector(self.address.type.pointee, lanes)).address
        return Value(self.code, self.code.builder.load(address, align=1))

    def store(self, value: Value) -> None:
        self.code.builder.store(value.ir, self.of(value.ir.type).address, align=1)

    def prefetch(self) -> None:
        """Any address will do, even one past the end."""
        for_reading, to_level_1, of_data = (self.code.constant(I32, flag) for flag in (0, 3, 1))
        address = Value(self.code, self.of(I8).address)
        self.code.call("llvm.prefetch.p0", ir.VoidType(), address, for_reading, to_level_1, of_data)


# The types of a kernel's arguments.
Int = Annotated[Value, I64]
Float = Annotated[Value, F32]
Bytes = Annotated[Pointer, I8]
Ints = Annotated[Pointer, I32]
Floats = Annotated[Pointer, F32]


class Code:
    """The body of a function, as it is being written."""

    def __init__(self, function: ir.Function) -> None:
        self._entry, self.builder = (ir.IRBuilder(function.append_basic_block()) for _ in range(2))
        self._entry.position_before(self._entry.branch(self.builder.block))

    def constant(self, element: Type, number: float | list[int]) -> Value:
        numbers = number if isinstance(number, list) else [number]
        scalars = [ir.Constant(element, float(each) if element == F32 else each) for each in numbers]
        return Value(self, ir.Constant(_vector(element, len(numbers)), scalars) if numbers is number else scalars[0])

    def integer(self, number: Value | int) -> Value:
        return number if isinstance(number, Value) else self.constant(I64, number)

    def alike(self, first: Value, *others: Operand) -> list[Value]:
        values = [first, *(each if isinstance(each, Value) else self.constant(first.element, each) for each in others)]
        lanes = max(value.lanes for value in values)
        return [value.spread(lanes) for value in values]

    def variable(self, first: Value) -> Variable:
        variable = Variable(self, self._entry.alloca(first.ir.type))
        variable.set(first)
        return variable

    def floats(self, count: Value | int) -> Pointer:
        """Room on this thread's stack."""
        address = self.builder.alloca(F32, self.integer(count).ir)
        address.align = 64
        return Pointer(self, address)

    def call(self, name: str, returns: Type, *values: Value) -> Value:
        module, arguments = self.builder.module, [value.ir for value in values]
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        return Value(self, self.builder.call(module.globals.get(name) or ir.Function(module, kind, name), arguments))

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.builder.if_then(condition.ir):
            yield

    def range(self, start: Value | int, stop: Value | int, step: Value | int = 1) -> Iterator[Value]:
        """A loop of the kernel. Python's own `range` unrolls its body instead."""
        builder, counter = self.builder, self.variable(self.integer(start))
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        builder.cbranch((counter < stop).ir, body, after)
        builder.position_at_end(body)
        yield Value(self, counter.ir)
        counter.set(counter + step)
        builder.branch(test)
        builder.position_at_end(after)

    def share(self, tasks: Value) -> Iterator[Value]:
        """A loop over this thread's part of the tasks."""
        thread, threads = (
            Value(self, self.builder.sext(self.call(name, I32).ir, I64))
            for name in ("omp_get_thread_num", "omp_get_num_threads")
        )
        return self.range(tasks * thread // threads, tasks * (thread + 1) // threads)

    def wait_for_all_threads(self) -> None:
        self.call("GOMP_barrier", ir.VoidType())
