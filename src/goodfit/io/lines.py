"""Text as blocks of whole lines."""

import io
from collections.abc import Iterator
from typing import IO, Any, AnyStr

from charset_normalizer import from_bytes

from goodfit.errors import GoodfitError
from goodfit.io.content import Content
from goodfit.io.options import spelt

LONGEST_LINE = 16 << 20
FIRST_BLOCK = 256 << 10
BLOCK = 8 << 20
_MOST_LINES_IN_A_CELL = 1000
# Left to choose among all code pages, the library takes a short file's "µM" for Chinese.
_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


class Text:
    """A text file, handed on as UTF-8 whatever it was saved in."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.content = content
        head = content.head(4 * FIRST_BLOCK + 1)
        if len(head) > 4 * FIRST_BLOCK:
            # End the sample between two characters.
            ends = range(4 * FIRST_BLOCK, 0, -4)
            head = head[: next((end for end in ends if head[end] < 0x80), -1)]
        match = None if encoding else _likeliest_encoding(head)
        self.encoding = encoding or match or "utf_8"
        self.start = head.decode(self.encoding, "ignore").lstrip("\ufeff \t\r\n").rstrip("\0")
        controls = sum(
            map(self.start[:4096].count, "\0\1\2\3\4\5\6\7\x0e\x0f\x10\x11\x12\x13\x14\x15")
        )
        if controls > 2 + len(self.start[:4096]) // 50 or not (match or encoding):
            raise GoodfitError(
                f"Cannot read {content.name}: it is not text, a workbook, Parquet or Arrow. If it "
                f"is text, name its encoding, such as {spelt('encoding', 'cp1251')}."
            )
        self._as_it_is = self.encoding == "utf_8" and (b"\n" in head or b"\r" not in head)

    def blocks(self) -> Iterator[bytes]:
        """Yield whole lines, a few at first and then many. Line ends may be of any kind."""
        with self.content.open() as stream:
            if self._as_it_is:
                blocks = self._split(stream, b'"', b"\n")
            else:
                text = io.TextIOWrapper(stream, self.encoding)
                blocks = (block.encode() for block in self._split(text, '"', "\n"))
            try:
                yield next(blocks, b"").removeprefix(b"\xef\xbb\xbf")
                yield from blocks
            except UnicodeError:
                raise self._undecodable("Part") from None

    def whole(self) -> str:
        """Return all the text, for a format that is not made of lines."""
        try:
            return self.content.head(-1).decode(self.encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise self._undecodable("Part") from None

    def decoded(self, block: bytes, first_line: int) -> str:
        """Return a block as text whose lines end in a line feed."""
        try:
            text = block.decode()
        except UnicodeDecodeError as error:
            line = first_line + block.count(b"\n", 0, error.start)
            raise self._undecodable(f"Line {line}") from None
        # DOS programs end a file with Control-Z, and loggers pad it with zeros.
        return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a\0")

    def _split(self, stream: IO[AnyStr], quote: AnyStr, newline: AnyStr) -> Iterator[AnyStr]:
        size, can_peek = FIRST_BLOCK, self._as_it_is and not self.content.packing
        while block := stream.read(_to_a_line_end(stream, size) if can_peek else size):
            parts = (
                [block] if block.endswith(newline) else [block, stream.readline(LONGEST_LINE + 2)]
            )
            if sum(map(len, parts)) - block.rfind(newline, 0, -1) - 2 > LONGEST_LINE:
                raise GoodfitError(
                    f"A line of {self.content.name} is over 16 MB long, so this is not a table "
                    "with one observation a line. Check that it is the right file."
                )
            # An odd count of quotes means that the block would end inside a cell.
            quotes = sum(part.count(quote) for part in parts if quote in part)
            room = BLOCK
            while quotes % 2 and room > 0 and len(parts) < _MOST_LINES_IN_A_CELL:
                parts.append(stream.readline(LONGEST_LINE))
                quotes += parts[-1].count(quote)
                room -= len(parts[-1])
            yield block[:0].join(parts)
            size = BLOCK

    def _undecodable(self, part: str) -> GoodfitError:
        return GoodfitError(
            f"{part} of {self.content.name} is not {self.encoding} text. "
            f"Name the file's encoding, such as {spelt('encoding', 'cp1252')}."
        )


def _to_a_line_end(stream: IO[Any], size: int) -> int:
    """Return a size that ends a line. Joining on the rest afterwards would copy the whole block."""
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(LONGEST_LINE))
    stream.seek(start)
    return size


def _likeliest_encoding(head: bytes) -> str | None:
    # The library judges by how much like prose the result is, which a table is not. So nothing is
    # rejected on that score, and UTF-16 is offered only for a file that has its mark or its zeros.
    wide = head[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in head[:8]
    matches = from_bytes(head, threshold=100, cp_isolation=_WIDE if wide else _NARROW)
    names = [match.encoding for match in matches]
    return "utf_8" if "utf_8" in names else next(iter(names), None)
