"""Writing kernels for LLVM.

A kernel is a Python function that computes with an `Int` or a `Vector`. Running it
does no arithmetic: it writes the instructions down, and `machine` compiles them.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir

from hookprop.engine.codegen import machine
from hookprop.engine.codegen.missing_instructions import REPLACEMENTS
from hookprop.engine.codegen.values import (
    BYTE,
    INT,
    INT32,
    POINTER,
    Fields,
    Index,
    Int,
    Pointer,
    Vector,
    number_type,
    raw_of,
    vector_of,
)

Turn = TypeVar("Turn")


@functools.lru_cache(1024)
def _splat(digits: str, dtype: np.dtype[Any], lanes: int) -> Vector:
    """One number in every lane. It comes in hexadecimal, which tells 0.0 from -0.0."""
    with np.errstate(over="ignore"):
        return vector_of(number_type(dtype), lanes)(float(dtype.type(float.fromhex(digits))))


class Code:
    """One kernel being written. Its arguments are addresses."""

    def __init__(self, dtype: Any, lanes: int, arguments: int) -> None:
        self.dtype, self.lanes = np.dtype(dtype), lanes
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [POINTER] * arguments)
        function = ir.Function(self.module, signature, "kernel")
        self.arguments = [Pointer(self, argument, np.int64) for argument in function.args]
        self._stack, self.builder = (ir.IRBuilder(function.append_basic_block()) for _ in range(2))
        self._stack.position_before(self._stack.branch(self.builder.block))
        self._loop_ends: list[Any] = []
        self.vector_type = vector_of(number_type(self.dtype), lanes)
        self.bits_type = vector_of(ir.IntType(8 * self.dtype.itemsize), lanes)

    def finish(self) -> str:
        self.builder.ret_void()
        # Without these attributes, LLVM splits 512-bit vectors in two on Intel processors.
        wide = '"min-legal-vector-width"="512" "prefer-vector-width"="512"'
        # Nor may it turn a loop into a call of memset, which the loader cannot link.
        return str(self.module).replace("\n{", f' {wide} "no-builtins" nounwind\n{{', 1)

    def call(self, name: str, result: Any, *args: Any) -> Any:
        signature = ir.FunctionType(result or ir.VoidType(), [arg.type for arg in args])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return self.builder.call(function, args)

    def call_at(self, address: Int, *records: Fields) -> None:
        """Call another kernel."""
        signature = ir.FunctionType(ir.VoidType(), [POINTER] * len(records))
        function = self.builder.inttoptr(address.raw, signature.as_pointer())
        self.builder.call(function, [vars(record)["start"].raw for record in records])

    # Memory

    def record(self, address: Int, fields: np.dtype[Any]) -> Fields:
        return Fields(self.pointer(address, np.int64), fields)

    def pointer(self, address: Int, dtype: Any = None) -> Pointer:
        return Pointer(self, self.builder.inttoptr(address.raw, POINTER), dtype or self.dtype)

    def local(self, dtype: Any = None) -> Pointer:
        """Room for one vector on the stack, which LLVM keeps in a register where it can."""
        room = self._stack.alloca(self.vector_type)
        room.type, room.align = POINTER, 64
        return Pointer(self, room, dtype or self.dtype)

    # Control

    def range(self, start: Index, stop: Index, step: int = 1, unroll: int = 1) -> Iterator[Index]:
        """A loop. One of at most `unroll` known turns is written out turn by turn."""
        if isinstance(start, int) and isinstance(stop, int) and stop - start <= unroll * step:
            yield from range(start, stop, step)
            return
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", raw_of(start), raw_of(stop)), body, after)
        builder.position_at_end(body)
        index = builder.phi(INT)
        index.add_incoming(raw_of(start), before)
        self._loop_ends.append(after)
        yield Int(self, index)
        self._loop_ends.pop()
        following = builder.add(index, INT(step), flags=["nsw"])
        index.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, raw_of(stop)), body, after)
        builder.position_at_end(after)

    def forever(self) -> Iterator[Index]:
        """A loop that only `break_if` ends. It counts its turns."""
        return self.range(0, 2**62)

    def break_if(self, a: Index, comparison: str, b: Index) -> None:
        with self.when(a, comparison, b):
            self.builder.branch(self._loop_ends[-1])

    def weave(self, turns: Sequence[Turn]) -> Iterator[Turn]:
        """A loop over independent turns, written out with their instructions interleaved.

        A long formula waits on each of its own results. The processor could work on later turns
        meanwhile, but it cannot look that far ahead.
        """
        block = self.builder.block
        marks = [len(block.instructions)]
        for turn in turns:
            yield turn
            marks.append(len(block.instructions))
        if self.builder.block is block:  # Turns with loops of their own stay as they are.
            strands = (block.instructions[a:b] for a, b in itertools.pairwise(marks))
            steps = itertools.chain.from_iterable(itertools.zip_longest(*strands))
            block.instructions[marks[0] :] = [step for step in steps if step is not None]

    @contextmanager
    def when(self, a: Index, comparison: str = "!=", b: Index = 0) -> Iterator[None]:
        with self.builder.if_then(self.builder.icmp_signed(comparison, raw_of(a), raw_of(b))):
            yield

    @contextmanager
    def when_whole_below(self, value: Vector, limit: int) -> Iterator[Int]:
        """Only if the first lane is one of 0, 1, ... `limit` - 1. Gives that as an integer."""
        builder, number = self.builder, self.first_lane(value)
        whole = self.call(f"llvm.fptosi.sat.i64.f{8 * self.dtype.itemsize}", INT, number)
        is_whole = builder.fcmp_ordered("==", builder.sitofp(whole, number.type), number)
        with builder.if_then(builder.and_(is_whole, builder.icmp_unsigned("<", whole, INT(limit)))):
            yield Int(self, whole)

    def either(self, condition: Int, if_true: Index, if_zero: Index) -> Int:
        is_true = self.builder.icmp_signed("!=", condition.raw, INT(0))
        return Int(self, self.builder.select(is_true, raw_of(if_true), raw_of(if_zero)))

    def fence(self) -> None:
        """Keep LLVM from moving or merging loads and stores across this point. It costs nothing."""
        self.builder.fence("acq_rel", "singlethread")

    # Vectors

    def constant(self, value: float) -> Vector:
        return _splat(float(value).hex(), self.dtype, self.lanes)

    def broadcast(self, number: Any) -> Vector:
        blank = vector_of(number.type, self.lanes)(ir.Undefined)
        first = self.builder.insert_element(blank, number, INT32(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def to_float(self, index: Index) -> Vector:
        return self.broadcast(self.builder.sitofp(raw_of(index), self.vector_type.element))

    def convert(self, value: Vector) -> Vector:
        """Bytes that hold truth values, or float64 numbers, as a vector of the kernel's type."""
        if value.type.element == BYTE:
            is_true = self.builder.icmp_unsigned("!=", value, value.type(None))
            return self.builder.uitofp(is_true, self.vector_type)
        return self.builder.fptrunc(value, self.vector_type)

    def shuffle(self, a: Vector, b: Vector, picks: Sequence[int]) -> Vector:
        """Pick lanes from `a` and `b` laid end to end."""
        mask = vector_of(INT32, len(picks))(list(picks) if any(picks) else None)
        return self.builder.shuffle_vector(a, b, mask)

    def first_lanes(self, count: Index, a: Vector, rest: Vector) -> Vector:
        if isinstance(count, Int):
            numbers = self.vector_type([float(lane) for lane in range(self.lanes)])
            return self.apply("where", self.apply("less", numbers, self.to_float(count)), a, rest)
        picks = [lane + self.lanes * (lane >= count) for lane in range(self.lanes)]
        return a if count == self.lanes else self.shuffle(a, rest, picks)

    def first_lane(self, a: Vector) -> Any:
        return self.builder.extract_element(a, INT32(0))

    def add_to_total(self, total: Pointer, value: Any) -> None:
        """Add a number or a vector to float64 memory."""
        is_vector = isinstance(value.type, ir.VectorType)
        before = total.load() if is_vector else total.load_one()
        total.store(self.builder.fadd(before, self.builder.fpext(value, before.type)))

    def apply(self, op: str, *args: Vector) -> Vector:
        """One of the `PRIMITIVES`, lane by lane. Nothing is reordered or fused behind our back."""
        builder = self.builder
        if op in _INSTRUCTIONS:
            return getattr(builder, _INSTRUCTIONS[op])(*args)
        if op in REPLACEMENTS and not machine.has_fma():
            return REPLACEMENTS[op](self, *args)
        if op in _INTRINSICS:
            name = f"llvm.{_INTRINSICS[op]}.v{self.lanes}f{8 * self.dtype.itemsize}"
            return self.call(name, self.vector_type, *args)
        if op in _COMPARISONS:
            compare = builder.fcmp_unordered if op == "not_equal" else builder.fcmp_ordered
            return builder.uitofp(compare(_COMPARISONS[op], *args), self.vector_type)
        if op == "where":
            return builder.select(self._is_true(args[0]), *args[1:])
        return self._apply_to_bits(op, *args)

    def accumulate(self, a: Vector, b: Vector, total: Vector) -> Vector:
        """`total + a * b` in a matrix product, which can do without the single rounding."""
        if machine.has_fma():
            return self.apply("fma", a, b, total)
        return self.apply("add", total, self.apply("multiply", a, b))

    def _is_true(self, value: Vector) -> Any:
        if getattr(value, "opname", None) == "uitofp":
            return value.operands[0]
        return self.builder.fcmp_unordered("!=", value, self.constant(0))

    def _apply_to_bits(self, op: str, x: Vector) -> Vector:
        builder, info = self.builder, np.finfo(self.dtype)
        bits, shift = builder.bitcast(x, self.bits_type), self.bits_type(int(info.nmant))
        match op:
            case "shift_into_exponent":
                result = builder.shl(bits, shift)
            case "shift_out_of_exponent":
                result = builder.or_(builder.lshr(bits, shift), self._bits(2.0**info.nmant))
            case "mantissa":
                fraction = builder.and_(bits, self.bits_type(2 ** int(info.nmant) - 1))
                result = builder.or_(fraction, self._bits(1.0))
        return builder.bitcast(result, self.vector_type)

    def _bits(self, value: float) -> Any:
        return self.builder.bitcast(self.constant(value), self.bits_type)


_INSTRUCTIONS = {
    "add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg",
}  # fmt: skip
_INTRINSICS = {
    "fma": "fma", "sqrt": "sqrt", "absolute": "fabs", "floor": "floor", "rint": "rint",
    "copysign": "copysign",
}  # fmt: skip
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}

# shift_into_exponent(x): the low bits of x, moved up into the exponent field.
# shift_out_of_exponent(x): 2**mantissa_bits plus the exponent field of a positive x.
# mantissa(x): |x| scaled by a power of two into [1, 2).
_ON_BITS = ("shift_into_exponent", "shift_out_of_exponent", "mantissa")
PRIMITIVES = frozenset({*_INSTRUCTIONS, *_INTRINSICS, *_COMPARISONS, "where", *_ON_BITS})
