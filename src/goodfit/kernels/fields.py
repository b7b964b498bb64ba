"""Counting the fields of delimited text, 64 bytes at a time: one bit stands for each byte."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from goodfit.kernels.compiled import InBytes, kernel
from goodfit.kernels.lanes import call_llvm, primitive, splat

_NEWLINE, _QUOTE, _SPACE = b'\n" '
_BYTES, _WORD = ir.VectorType(ir.IntType(8), 64), ir.IntType(64)


def _comparison(sign: str) -> Any:
    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        array = context.make_array(called.args[0])(context, builder, values[0])
        start = builder.bitcast(builder.gep(array.data, [values[1]]), _BYTES.as_pointer())
        text = builder.load(start, align=1)
        every = splat(builder, builder.trunc(values[2], ir.IntType(8)), 64)
        return builder.bitcast(builder.icmp_unsigned(sign, text, every), _WORD)

    return primitive(lambda text, index, byte: types.int64, lower)


_equal, _above = _comparison("=="), _comparison(">")
_count_bits = primitive(
    lambda bits: types.int64,
    lambda _, builder, __, values: call_llvm(builder, "llvm.ctpop.i64", _WORD, values[0]),
)


@kernel
def regular_lines(text: InBytes, tail: InBytes, separator: int, fields: int) -> int:
    """Return the number of lines if each has `fields` fields, not all empty; or else 0.

    `tail` is what follows the last whole 64 bytes of `text`, padded to that length with zeros.
    A line end inside quotes also gives 0.
    """
    lines = marks = filled = inside = np.int64(0)
    for start in range(0, len(text) + 1, 64):
        part, at = (text, start) if start + 64 <= len(text) else (tail, 0)
        ends, quotes = _equal(part, at, _NEWLINE), _equal(part, at, _QUOTE)
        separators = _equal(part, at, separator)
        content = _above(part, at, _SPACE) & ~(separators | quotes)
        if quotes or inside:
            for shift in (1, 2, 4, 8, 16, 32):
                quotes ^= quotes << shift
            quotes ^= inside
            if ends & quotes:
                return 0
            separators, inside = separators & ~quotes, quotes >> 63
        while ends:
            line = ends ^ (ends - 1)
            if marks + _count_bits(separators & line) != fields - 1 or not filled | content & line:
                return 0
            ends, separators, content = ends & ~line, separators & ~line, content & ~line
            lines, marks, filled = lines + 1, np.int64(0), np.int64(0)
        marks, filled = marks + _count_bits(separators), filled | content
    return int(lines)
