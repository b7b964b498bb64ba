"""Counting the fields of delimited text, 64 bytes at a time: one bit stands for each byte."""

from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types
from numpy.typing import NDArray

from goodfit.arrays import Ints
from goodfit.kernels.compiled import InBytes, Indices, InIndices, array_type, inlined, kernel
from goodfit.kernels.lanes import call_llvm, primitive, splat

Bytes = Annotated[NDArray[np.uint8], array_type(np.uint8)]

_NEWLINE, _QUOTE, _SPACE, _HASH, _ZERO, _NINE, _AT, _BAR = b'\n" #09@|'
_LOWER_CASE, _SLOTS, _MULTIPLIER = 32, (1 << 16) - 1, 167
_STARTS_A_WORD, _IS_A_WORD = 1, 2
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


class Lines(NamedTuple):
    text: bytes  # without the empty lines and comments
    lines: int
    empty: Ints  # from 0
    comments: Ints
    first_comment: str
    has_word: bool  # if not, none of the words is in the text


def sort_lines(
    text: bytes, separator: str, fields: int, numbered: bool, words: frozenset[str]
) -> Lines | None:
    """Return None unless each line is empty, a comment, or a row of that many fields.

    Below an empty line, a row must have a number. If the rows are `numbered`, "# 3" is a comment.
    """
    array = np.frombuffer(text, np.uint8)
    tail = np.frombuffer(text[len(text) - len(text) % 64 :].ljust(64, b"\0"), np.uint8)
    others = np.empty(len(text) // 2 + 4, np.int64)
    lines, count = _sort_lines(array, tail, ord(separator), fields, int(numbered), others)
    if not lines:
        return None
    places, starts, ends, remarks = others[:count].reshape(-1, 4).T
    first = b"".join(text[starts[i] : ends[i]] for i in np.flatnonzero(remarks)[:1])
    if count:
        kept = np.empty(len(text), np.uint8)
        text = kept[: _copy_rows(array, others[:count], kept)].tobytes()
    empty, comments = places[remarks == 0], places[remarks > 0]
    has_word = bool(_has_word(array if len(array) >= 64 else tail, _table_of(words)))
    return Lines(text, lines, empty, comments, first.decode(errors="replace").strip(), has_word)


@kernel
def _sort_lines(
    text: InBytes, tail: InBytes, separator: int, fields: int, numbered: int, others: Indices
) -> tuple[int, int]:
    """Return the number of lines, or 0; and how much of `others` was filled.

    A line that is no row takes four entries: its number, start, end, and whether it is a comment.
    `tail` is what follows the last whole 64 bytes of `text`, padded to that length with zeros.
    """
    lines = marks = filled = inside = begin = count = np.int64(0)
    after_gap = True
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
                return 0, 0
            separators, inside = separators & ~quotes, quotes >> 63
        while ends:
            line = ends ^ (ends - 1)
            end, empty = start + _count_bits(line), not filled | content & line
            marks += _count_bits(separators & line)
            comment = False
            if text[np.uint64(begin)] == _HASH:
                second, third = text[begin + 1], text[min(begin + 2, end - 1)]
                is_id = not numbered and marks == fields - 1 and _ZERO <= third <= _NINE
                comment = second in (_HASH, _SPACE) or (marks == 0 and fields > 1)
                if is_id and comment:
                    return 0, 0
            if empty or comment:
                if count + 4 > len(others):
                    return 0, 0
                others[count], others[count + 1], others[count + 2] = lines, begin, end
                others[count + 3] = comment
                count, after_gap = count + 4, after_gap or empty
            elif marks != fields - 1:
                return 0, 0
            elif after_gap:
                before = separator
                for place in range(begin, end):
                    if (before == separator or before < _ZERO) and _ZERO <= text[place] <= _NINE:
                        after_gap = False
                        break
                    before = text[place]
                if after_gap:
                    return 0, 0
            ends, separators, content = ends & ~line, separators & ~line, content & ~line
            lines, marks, filled, begin = lines + 1, np.int64(0), np.int64(0), end
        marks, filled = marks + _count_bits(separators), filled | content
    return int(lines), int(count)


@kernel
def _copy_rows(text: InBytes, others: InIndices, kept: Bytes) -> int:
    size = start = 0
    for entry in range(0, len(others) + 1, 4):
        last = entry == len(others)
        for place in range(start, len(text) if last else others[entry + 1]):
            kept[np.uint64(size + place - start)] = text[np.uint64(place)]
        size += (len(text) if last else others[entry + 1]) - start
        start = 0 if last else others[entry + 2]
    return size


@inlined
def _hashed(slot: int, letter: int) -> int:
    return (slot * _MULTIPLIER + (letter | _LOWER_CASE)) & _SLOTS


@cache
def _table_of(words: frozenset[str]) -> NDArray[np.uint8]:
    table = np.zeros(_SLOTS + 1, np.uint8)
    for form in (form for word in words for form in (word, word.title(), word.upper())):
        slot = 0
        for place, letter in enumerate(form.encode()):
            slot = (slot * _MULTIPLIER + (letter | _LOWER_CASE)) & _SLOTS  # as _hashed does
            table[slot] |= _STARTS_A_WORD * (place == 2)
        table[slot] |= _IS_A_WORD
    table.flags.writeable = False
    return table


@kernel
def _has_word(text: InBytes, table: InBytes) -> int:
    """Whether a run of two or more letters hashes like a word. `text` has 64 bytes or more."""
    for start in range(0, len(text), 63):
        at = min(start, len(text) - 64)
        letters = _above(text, at, _AT) & ~_equal(text, at, _BAR)
        before = at > 0 and text[at - 1] > _AT and text[at - 1] != _BAR
        firsts = letters & ~((letters << 1) | before) & (letters >> 1) & ((1 << 63) - 1)
        while firsts:
            place = at + _count_bits(firsts ^ (firsts - 1)) - 1
            two = _hashed(_hashed(0, text[np.uint64(place)]), text[np.uint64(place + 1)])
            three = _hashed(two, text[np.uint64(min(place + 2, len(text) - 1))])
            if (table[np.uint64(two)] & _IS_A_WORD) | (table[np.uint64(three)] & _STARTS_A_WORD):
                slot = 0
                for letter in range(place, len(text)):
                    if text[letter] <= _AT or text[letter] == _BAR:
                        break
                    slot = _hashed(slot, text[letter])
                if table[slot] & _IS_A_WORD:
                    return 1
            firsts &= firsts - 1
    return 0
