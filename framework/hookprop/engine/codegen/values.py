"""Integers and addresses in a kernel. Computing with them writes the instructions down."""

import functools
from typing import Any

import numpy as np
from llvmlite import ir

INT, INT32, BYTE = ir.IntType(64), ir.IntType(32), ir.IntType(8)
POINTER = ir.PointerType()


# llvmlite keeps a type's text once it has made it, so each type is made once.
vector_of = functools.cache(ir.VectorType)


@functools.cache
def number_type(dtype: np.dtype[Any]) -> Any:
    floats = {4: ir.FloatType(), 8: ir.DoubleType()}
    return floats[dtype.itemsize] if dtype.kind == "f" else ir.IntType(8 * dtype.itemsize)


class Int:
    """A 64-bit integer or an address, known when the kernel runs. It may be a vector of them."""

    def __init__(self, code: Any, raw: Any) -> None:
        self.code, self.raw = code, raw

    def _with(self, instruction: str, other: "Index") -> "Int":
        raw = other.raw if isinstance(other, Int) else self.raw.type(other % 2**64)
        return Int(self.code, getattr(self.code.builder, instruction)(self.raw, raw))

    def __add__(self, other: "Index") -> "Int":
        return self if other == 0 else self._with("add", other)

    def __mul__(self, other: "Index") -> "Int":
        return self if other == 1 else self._with("mul", other)

    def __sub__(self, other: "Index") -> "Int":
        return self._with("sub", other)

    def __rsub__(self, other: int) -> "Int":
        return self * -1 + other

    def __floordiv__(self, other: "Index") -> "Int":
        return self._with("udiv", other)

    def __mod__(self, other: "Index") -> "Int":
        return self._with("urem", other)

    def __and__(self, other: "Index") -> "Int":
        return self._with("and_", other)

    def __xor__(self, other: "Index") -> "Int":
        return self._with("xor", other)

    def __rshift__(self, other: "Index") -> "Int":
        return self._with("lshr", other)

    def at_most(self, limit: "Index") -> "Int":
        builder = self.code.builder
        is_less = builder.icmp_signed("<", self.raw, raw_of(limit))
        return Int(self.code, builder.select(is_less, self.raw, raw_of(limit)))

    __radd__, __rmul__ = __add__, __mul__


Index = Int | int
Vector = Any  # An LLVM value: `lanes` floating-point numbers.


def raw_of(index: Index) -> Any:
    return index.raw if isinstance(index, Int) else INT(index)


class Pointer:
    """The address of a number of type `dtype`. Adding to it moves by whole numbers."""

    def __init__(self, code: Any, raw: Any, dtype: Any) -> None:
        self.code, self.raw, self.dtype = code, raw, np.dtype(dtype)
        self.type = number_type(self.dtype)

    def __add__(self, offset: Index) -> "Pointer":
        if offset == 0:
            return self
        moved = self.code.builder.gep(self.raw, [raw_of(offset)], True, source_etype=self.type)
        return Pointer(self.code, moved, self.dtype)

    def load(self, count: int | None = None) -> Vector:
        vector_type = vector_of(self.type, count or self.code.lanes)
        return self.code.builder.load(self.raw, typ=vector_type, align=self.dtype.itemsize)

    def store(self, value: Any) -> None:
        self.code.builder.store(value, self.raw, align=self.dtype.itemsize)

    def store_first(self, value: Vector, count: int) -> None:
        code = self.code
        self.store(
            code.first_lane(value) if count == 1 else code.shuffle(value, value, range(count))
        )

    def gather(self, stride: int, count: int) -> Vector:
        """Numbers that lie apart, one by one. The lanes after them are zero."""
        vector = self.code.constant(0)
        for lane in range(count):
            number = (self + lane * stride).load_one()
            vector = self.code.builder.insert_element(vector, number, INT32(lane))
        return vector

    def load_one(self) -> Any:
        return self.code.builder.load(self.raw, typ=self.type)

    def load_int(self) -> Int:
        return Int(self.code, self.code.builder.sext(self.load_one(), INT))

    def store_int(self, value: Index) -> None:
        self.store(self.code.builder.trunc(raw_of(value), self.type))

    def peek(self) -> Int:
        """Load an integer that another thread may change."""
        return Int(self.code, self.code.builder.load_atomic(self.raw, "acquire", 8, typ=INT))

    def count_up(self) -> Int:
        """Add one to an integer that other threads count on too. Gives its value before."""
        return Int(self.code, self.code.builder.atomic_rmw("add", self.raw, INT(1), "acq_rel"))

    def broadcast(self) -> Vector:
        return self.code.broadcast(self.load_one())

    def copy_from(self, source: "Pointer", count: int) -> None:
        """Store whole vectors, so that a load soon after finds each in one piece.

        The last is filled up with zeros, for which the target must have padding.
        """
        code, rest = self.code, count % self.code.lanes
        for i in code.range(0, count - rest, code.lanes, unroll=8):
            (self + i).store((source + i).load())
        if rest:
            last = (source + (count - rest)).load(rest)
            padded = code.shuffle(last, last.type(None), [min(i, rest) for i in range(code.lanes)])
            (self + (count - rest)).store(padded)

    def prefetch(self) -> None:
        self.code.call("llvm.prefetch.p0", None, self.raw, INT32(0), INT32(2), INT32(1))


class Fields:
    """Reads and writes the fields of a record by name."""

    def __init__(self, pointer: Pointer, record: np.dtype[Any]) -> None:
        vars(self).update(start=pointer, names=record.names)

    def address_of(self, name: str) -> Pointer:
        address: Pointer = vars(self)["start"] + vars(self)["names"].index(name)
        return address

    def __getattr__(self, name: str) -> Int:
        return self.address_of(name).load_int()

    def __setattr__(self, name: str, value: Index) -> None:
        self.address_of(name).store_int(value)
