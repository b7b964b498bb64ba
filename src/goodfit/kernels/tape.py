"""The interpreter of expression tapes.

A tape is a list of steps, each writing one register from one or two others. A register holds a
block of rows. Derivatives are further steps, so one compiled kernel serves every model.
"""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from goodfit.kernels import elementary
from goodfit.kernels.compiled import (
    InIndices,
    InMatrix,
    InVector,
    Matrix,
    aligned_zeros,
    array_type,
    inlined,
    inner,
    record_type,
    trusting_kernel,
)
from goodfit.kernels.lanes import (
    WIDTH,
    Lanes,
    lanes_of,
    load,
    load_padded,
    rint,
    sqrt,
    store,
    where,
)
from goodfit.kernels.threads import per_thread

BLOCK = 128


class Op(IntEnum):
    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    DIVIDE = 3
    # A product in which zero beats infinity and NaN: the limit of x^h·log(x) at a zero dose.
    TIMES = 4
    NEGATE = 5
    EXP = 6
    LOG = 7
    ABS = 8
    SQRT = 9
    # The sign of left^right: 1, -1, or NaN for a negative base and a fractional power.
    POWER_SIGN = 10
    LESS = 11
    MIN = 12
    MAX = 13
    EXPM1 = 14
    LOG1P = 15
    LOG2 = 16
    LOG10 = 17
    SIN = 18
    COS = 19
    TAN = 20
    ARCTAN = 21
    SINH = 22
    COSH = 23
    TANH = 24
    ERF = 25
    ERFC = 26


STEP = record_type(("op", "target", "left", "right"), np.uint32)
Steps = Annotated[NDArray[np.void], array_type(STEP)]


def registers_of(count: int) -> Matrix:
    """Return registers that are aligned, and spaced so as not to share cache sets."""
    return aligned_zeros(count, BLOCK + 8)


register_space = per_thread(registers_of)


@inlined
def times(a: Lanes, b: Lanes) -> Lanes:
    return where((a == 0.0) | (b == 0.0), 0.0, a * b)


@inlined
def _less(a: Lanes, b: Lanes) -> Lanes:
    return where((a != a) | (b != b), math.nan, where(a < b, 1.0, 0.0))


@inlined
def _power_sign(base: Lanes, power: Lanes) -> Lanes:
    even = rint(power * 0.5) == power * 0.5
    return where(base < 0.0, where(even, 1.0, where(rint(power) == power, -1.0, math.nan)), 1.0)


@inner
def _rare(op: int, a: float) -> float:
    """Apply an operation that has no version for lanes."""
    if op == Op.SIN:
        return math.sin(a)
    if op == Op.COS:
        return math.cos(a)
    if op == Op.EXPM1:
        return math.expm1(a)
    if op == Op.LOG1P:
        return math.log1p(a)
    if op == Op.LOG2:
        return math.log2(a)
    if op == Op.LOG10:
        return math.log10(a)
    if op == Op.TAN:
        return math.tan(a)
    if op == Op.ARCTAN:
        return math.atan(a)
    if op == Op.SINH:
        return math.sinh(a)
    if op == Op.COSH:
        return math.cosh(a)
    if op == Op.TANH:
        return math.tanh(a)
    return math.erf(a) if op == Op.ERF else math.erfc(a)


@inner
def run(steps: Steps, registers: Matrix, rows: int) -> None:
    """Carry out the steps on the first `rows` places of the registers, in whole lanes."""
    for index in range(len(steps)):
        step = steps[index]
        op, out, a, b = step.op, registers[step.target], registers[step.left], registers[step.right]
        places = range(0, rows, WIDTH)
        if op == Op.ADD:
            for i in places:
                store(out, i, load(a, i) + load(b, i))
        elif op == Op.SUBTRACT:
            for i in places:
                store(out, i, load(a, i) - load(b, i))
        elif op == Op.MULTIPLY:
            for i in places:
                store(out, i, load(a, i) * load(b, i))
        elif op == Op.DIVIDE:
            for i in places:
                store(out, i, load(a, i) / load(b, i))
        elif op == Op.TIMES:
            for i in places:
                store(out, i, times(load(a, i), load(b, i)))
        elif op == Op.NEGATE:
            for i in places:
                store(out, i, -load(a, i))
        elif op == Op.EXP:
            for i in places:
                store(out, i, elementary.exp(load(a, i)))
        elif op == Op.LOG:
            for i in places:
                store(out, i, elementary.log(load(a, i)))
        elif op == Op.ABS:
            for i in places:
                store(out, i, abs(load(a, i)))
        elif op == Op.SQRT:
            for i in places:
                store(out, i, sqrt(load(a, i)))
        elif op == Op.POWER_SIGN:
            for i in places:
                store(out, i, _power_sign(load(a, i), load(b, i)))
        elif op == Op.LESS:
            for i in places:
                store(out, i, _less(load(a, i), load(b, i)))
        elif op == Op.MIN or op == Op.MAX:
            sign = 1.0 if op == Op.MIN else -1.0
            for i in places:
                left, right = load(a, i), load(b, i)
                store(out, i, where((left * sign < right * sign) | (left != left), left, right))
        else:
            for i in range(rows):
                out[i] = _rare(op, a[i])


@inlined
def put_numbers(values: InVector, registers: Matrix, rows: int) -> None:
    """Fill one register with each of the values."""
    for index in range(len(values)):
        for i in range(0, rows, WIDTH):
            store(registers[index], i, lanes_of(values[index]))


@inlined
def put_rows(columns: InMatrix, low: int, rows: int, registers: Matrix) -> None:
    """Fill one register with a block of each of the columns."""
    for index in range(len(columns)):
        column = columns[index, low : low + rows]
        for i in range(0, rows, WIDTH):
            store(registers[index], i, load_padded(column, i, column[0]))


@trusting_kernel
def evaluate(
    steps: Steps,
    constants: InVector,
    inputs: InMatrix,
    outputs: InIndices,
    out: Matrix,
    registers: Matrix,
) -> None:
    """Fill `out` from the `outputs` registers. The registers start with inputs, then constants."""
    put_numbers(constants, registers[len(inputs) :], BLOCK)
    for low in range(0, out.shape[1], BLOCK):
        rows = min(BLOCK, out.shape[1] - low)
        put_rows(inputs, low, rows, registers)
        run(steps, registers, rows)
        for index in range(len(outputs)):
            source, target = registers[outputs[index]], out[index, low : low + rows]
            for i in range(rows):
                target[i] = source[i]
