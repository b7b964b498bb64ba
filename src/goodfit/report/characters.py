"""Users' labels as text that a terminal shows rather than obeys."""

import unicodedata

_IN_ASCII = {
    "²": "^2",
    "Σ": "sum ",
    "·": "*",
    "−": "-",
    "–": "-",
    "±": "+/-",
    "×": "x",
    "…": "...",
    "√": "sqrt",
    "ȳ": "mean(y)",
    "≥": ">=",
    "≤": "<=",
    "∝": "~",
    "Δ": "delta",
    "χ": "chi",
    "σ": "sigma",
    "½": "1/2",
    "₀": "0",
}
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NOT_IN_XML = "\ufffe\uffff"


def visible(text: str) -> str:
    """Spell out control characters, which could move the cursor or reverse the line."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in _UNSEEN or c in _NOT_IN_XML else c
        for c in text
    )


def encodable(text: str, encoding: str) -> str:
    """Replace what the encoding lacks: our own signs by words, other letters by escapes."""
    if text.isascii():
        return text
    for sign, word in _IN_ASCII.items():
        if sign in text and not sign.encode(encoding, "ignore"):
            text = text.replace(sign, word)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def width_of(text: str) -> int:
    """Return how many cells of a terminal the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0
        if unicodedata.category(c) in ("Mn", "Me")
        else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )
