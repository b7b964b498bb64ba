"""From expressions to tapes, with exact derivatives by a backward sweep (Linnainmaa, 1976)."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.kernels import tape
from goodfit.kernels.descent import Program
from goodfit.kernels.tape import Op
from goodfit.models.expression import Expression

_OPS = {"+": Op.ADD, "-": Op.SUBTRACT, "*": Op.MULTIPLY, "/": Op.DIVIDE, "<": Op.LESS}
_MOST_MULTIPLIED_POWER = 64
_ROWS_AT_ONCE = 1 << 16

Leaf = tuple[str, str]  # "column" or "param", and the name


class _Assembler:
    """Steps in the making. Registers are numbered as they appear, and renumbered at the end."""

    def __init__(self, expression: Expression, inputs: Sequence[Leaf]) -> None:
        self.inputs = {leaf: register for register, leaf in enumerate(inputs)}
        self.constants: dict[float, int] = {}
        self.steps: dict[tuple[Op, int, int], int] = {}
        self.one = self.number(1.0)
        self.of_items = self.add(expression, self.inputs)

    def add(self, expression: Expression, leaves: Mapping[Leaf, int]) -> list[int]:
        """Return the register of each item."""
        of_items: list[int] = []
        for item in expression.items:
            args = [of_items[arg] for arg in item.args]
            if item.op == "number":
                register = self.number(item.leaf)
            elif not args:
                register = leaves[item.op, item.leaf]
            elif item.op == "^":
                exponent = expression.items[item.args[1]]
                register = self.power(
                    args[0], args[1], exponent.leaf if exponent.op == "number" else None
                )
            else:
                register = self.emit(
                    _OPS[item.op] if item.op in _OPS else Op[item.op.upper()], *args
                )
            of_items.append(register)
        return of_items

    @property
    def count(self) -> int:
        return len(self.inputs) + len(self.constants) + len(self.steps)

    def number(self, value: float) -> int:
        return self.constants.setdefault(value, self.count)

    def emit(self, op: Op, left: int, right: int | None = None) -> int:
        if op == Op.TIMES and right is not None and self.one in (left, right):
            return left if right == self.one else right
        return self.steps.setdefault((op, left, left if right is None else right), self.count)

    def reciprocal(self, register: int) -> int:
        return self.emit(Op.DIVIDE, self.one, register)

    def power(self, base: int, exponent: int, value: float | None) -> int:
        if value is not None and value.is_integer() and abs(value) <= _MOST_MULTIPLIED_POWER:
            result = self.one
            for count in range(int(abs(value))):
                result = self.emit(Op.MULTIPLY, result, base) if count else base
            return self.reciprocal(result) if value < 0 else result
        if value is not None and abs(value) == 0.5:
            root = self.emit(Op.SQRT, base)
            return root if value > 0 else self.reciprocal(root)
        logarithm = self.emit(Op.LOG, self.emit(Op.ABS, base))
        size = self.emit(Op.EXP, self.emit(Op.TIMES, exponent, logarithm))
        return self.emit(Op.MULTIPLY, size, self.emit(Op.POWER_SIGN, base, exponent))

    def chain(self, op: Op, a: int, b: int, out: int, side: int, outer: int) -> int | None:
        """Return `outer` times the derivative of out = op(a, b) by a (side 0) or b (side 1)."""
        emit, number, one = self.emit, self.number, self.one
        if op in (Op.POWER_SIGN, Op.LESS):
            return None
        if op == Op.ADD or (op == Op.SUBTRACT and side == 0):
            return outer
        if op in (Op.SUBTRACT, Op.NEGATE):
            return emit(Op.NEGATE, outer)
        if op == Op.DIVIDE:
            scaled = emit(Op.TIMES, outer, self.reciprocal(b))
            return emit(Op.NEGATE, emit(Op.TIMES, scaled, out)) if side else scaled

        def chosen() -> int:
            second = emit(Op.LESS, b, a) if op == Op.MIN else emit(Op.LESS, a, b)
            return second if side else emit(Op.SUBTRACT, one, second)

        def square(register: int) -> int:
            return emit(Op.MULTIPLY, register, register)

        def bell() -> int:
            return emit(Op.EXP, emit(Op.NEGATE, square(a)))

        slopes: Mapping[Op, Callable[[], int]] = {
            Op.MULTIPLY: lambda: a if side else b,
            Op.TIMES: lambda: a if side else b,
            Op.MIN: chosen,
            Op.MAX: chosen,
            Op.EXP: lambda: out,
            Op.EXPM1: lambda: emit(Op.EXP, a),
            Op.LOG: lambda: self.reciprocal(a),
            Op.LOG1P: lambda: self.reciprocal(emit(Op.ADD, one, a)),
            Op.LOG2: lambda: emit(Op.DIVIDE, number(1 / math.log(2)), a),
            Op.LOG10: lambda: emit(Op.DIVIDE, number(1 / math.log(10)), a),
            Op.SQRT: lambda: emit(Op.DIVIDE, number(0.5), out),
            Op.ABS: lambda: emit(Op.POWER_SIGN, a, one),
            Op.SIN: lambda: emit(Op.COS, a),
            Op.COS: lambda: emit(Op.NEGATE, emit(Op.SIN, a)),
            Op.TAN: lambda: emit(Op.ADD, one, square(out)),
            Op.ARCTAN: lambda: self.reciprocal(emit(Op.ADD, one, square(a))),
            Op.SINH: lambda: emit(Op.COSH, a),
            Op.COSH: lambda: emit(Op.SINH, a),
            Op.TANH: lambda: self.reciprocal(square(emit(Op.COSH, a))),
            Op.ERFC: lambda: emit(Op.MULTIPLY, number(-2 / math.sqrt(math.pi)), bell()),
            Op.ERF: lambda: emit(Op.MULTIPLY, number(2 / math.sqrt(math.pi)), bell()),
        }
        return emit(Op.TIMES, outer, slopes[op]())

    def dependents(self, registers: Sequence[int]) -> set[int]:
        found = set(registers)
        for (_, a, b), out in self.steps.items():
            if a in found or b in found:
                found.add(out)
        return found

    def derivatives(self, leaves: Sequence[Leaf]) -> list[int]:
        wanted = [self.inputs[leaf] for leaf in leaves]
        varying = self.dependents(wanted)
        adjoints = {self.of_items[-1]: self.one}
        for (op, a, b), out in reversed(list(self.steps.items())):
            binary = op in (*_OPS.values(), Op.TIMES, Op.MIN, Op.MAX)
            for side, arg in enumerate((a, b) if binary else (a,)):
                if out in adjoints and arg in varying:
                    part = self.chain(op, a, b, out, side, adjoints[out])
                    if part is not None:
                        before = adjoints.get(arg)
                        adjoints[arg] = part if before is None else self.emit(Op.ADD, before, part)
        return [adjoints[r] if r in adjoints else self.number(0.0) for r in wanted]

    def renumbered(self, registers: Sequence[int]) -> Ints:
        order = [*self.inputs.values(), *self.constants.values(), *self.steps.values()]
        return np.argsort(order)[list(registers)]

    def steps_for(self, outputs: Sequence[int], only: Callable[[int], bool]) -> Any:
        needed = set(outputs)
        for (_, a, b), out in reversed(self.steps.items()):
            if out in needed:
                needed.update((a, b))
        place = self.renumbered(range(self.count)).tolist()
        steps = [
            (op, place[out], place[a], place[b])
            for (op, a, b), out in self.steps.items()
            if out in needed and only(out)
        ]
        return np.array(steps, tape.STEP)


@dataclass(frozen=True)
class Evaluator:
    """Computes some outputs, row by row, from a value of every column and parameter."""

    inputs: tuple[Leaf, ...]
    steps: Any
    constants: list[float]
    outputs: Ints
    registers: int

    def __call__(self, columns: Mapping[str, Any], params: Mapping[str, Any], rows: int) -> Floats:
        """Return a row per output. Each input is an array of `rows` values, or one number."""
        return self.of(
            [(columns if kind == "column" else params)[name] for kind, name in self.inputs], rows
        )

    def of(self, given: list[Any], rows: int) -> Floats:
        """The same, for values in the order of `inputs`."""
        out = np.empty((len(self.outputs), rows))
        if rows > _ROWS_AT_ONCE:
            for low in range(0, rows, _ROWS_AT_ONCE):
                part = slice(low, min(low + _ROWS_AT_ONCE, rows))
                out[:, part] = self.of(
                    [v[part] if np.ndim(v) else v for v in given], part.stop - low
                )
            return out
        # Numbers at the end fill their registers once, as the constants do.
        varying = len(given)
        while varying and isinstance(given[varying - 1], float):
            varying -= 1
        inputs, numbers = np.empty((varying, rows)), np.array(given[varying:] + self.constants)
        for place in range(varying):
            inputs[place] = given[place]
        tape.evaluate(
            self.steps, numbers, inputs, self.outputs, out, tape.register_space.of(self.registers)
        )
        return out


@lru_cache(maxsize=512)
def evaluator(
    expression: Expression,
    by: tuple[Leaf, ...] = (),
    items: tuple[int, ...] = (-1,),
    first: tuple[Leaf, ...] = (),
) -> Evaluator:
    """Return the evaluator of some items (by default the result), then of derivatives `by`.

    Its inputs begin with `first`.
    """
    leaves = [(item.op, item.leaf) for item in expression.items if item.op in ("column", "param")]
    inputs = tuple(dict.fromkeys([*first, *leaves, *by]))
    assembler = _Assembler(expression, inputs)
    outputs = [assembler.of_items[item] for item in items] + assembler.derivatives(by)
    steps = assembler.steps_for(outputs, lambda _: True)
    constants = list(assembler.constants)
    return Evaluator(inputs, steps, constants, assembler.renumbered(outputs), assembler.count)


class Loss(NamedTuple):
    """What a curve minimises in place of the sum of squares, as arithmetic on its value "mu"."""

    expression: Expression
    # The root of a row's working weight, its weighted working residual, and its loss; then the root
    # of its information, and a mean that will do before anything has been fitted.
    items: tuple[int, ...]
    floor: float
    is_chi_square: bool  # so that a sound model leaves about 1 in each row

    def evaluate(self, which: slice, columns: Mapping[str, Any], rows: int) -> Floats:
        # Columns that these items do not use may be left out.
        given = {"mu": 0.0, **columns}
        return evaluator(self.expression, (), self.items[which])(given, {}, rows)


# The columns that a loss may use. They follow the curve's own.
LOSS_COLUMNS = "y", "w", "a", "floor", "unit"


@lru_cache(maxsize=512)
def program(
    expression: Expression, params: tuple[str, ...], linear: int, loss: Loss | None = None
) -> tuple[Program, int]:
    """Return the solver's program for a curve, and how many registers it needs."""
    leaves, further = [("param", name) for name in params], LOSS_COLUMNS if loss else ()
    columns = [("column", name) for name in expression.columns] + [
        ("loss", name) for name in further
    ]
    assembler = _Assembler(expression, columns + leaves)
    value, derivatives = assembler.of_items[-1], assembler.derivatives(leaves)
    outputs = [value]
    if loss:
        registers = {("column", name): assembler.inputs["loss", name] for name in further}
        of_items = assembler.add(loss.expression, {**registers, ("column", "mu"): value})
        outputs += [of_items[item] for item in loss.items[:3]]
    varying = assembler.dependents([assembler.inputs[leaf] for leaf in leaves])
    compiled = Program(
        assembler.steps_for([*outputs, *derivatives], lambda out: out not in varying),
        assembler.steps_for([*outputs, *derivatives[:linear]], varying.__contains__),
        assembler.steps_for([*outputs, *derivatives], varying.__contains__),
        np.array(list(assembler.constants)),
        assembler.renumbered(outputs),
        assembler.renumbered(derivatives),
        linear,
    )
    return compiled, assembler.count
