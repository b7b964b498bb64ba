"""From the text of an option to its value."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from goodfit.cli.options import Scatter
from goodfit.cli.parsing import check_expression
from goodfit.errors import GoodfitError, quoted

Value = TypeVar("Value")


def _by_parameter(
    option: str, texts: Iterable[str] | None, read: Callable[[str], Value], form: str
) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for text in (part for whole in texts or () for part in whole.split(",")):
        name, _, value = (word.strip() for word in text.rpartition("="))
        if name in found:
            raise GoodfitError(f"{option} names {name!r} twice. Give each parameter once.")
        try:
            found[name] = read(value if name else "")
        except ValueError:
            raise GoodfitError(f"Cannot read {option} {text!r}. Write it as {form}.") from None
    return found


def _limits(text: str) -> tuple[float | None, float | None]:
    low, high = (float(end) if end.strip() else None for end in text.split(":"))
    return low, high


def curve_options(
    start: list[str] | None, bound: list[str] | None, fix: list[str] | None
) -> dict[str, object]:
    return {
        "start": _by_parameter("--start", start, float, "K=0.1"),
        "bounds": _by_parameter("--bound", bound, _limits, "K=0:10, K=0: or K=:10"),
        "fixed": _by_parameter("--fix", fix, float, "K=0.1"),
    }


def baseline(text: str | None) -> float | str | None:
    """A number is a constant. Backticks make it a column's name, as they do in a model."""
    check_expression("--baseline", text)
    try:
        return float(text or "")
    except ValueError:
        return text and text.removeprefix("`").removesuffix("`")


def amount(option: str, text: str | None) -> float | str | None:
    """A number, or else a column or an expression."""
    check_expression(option, text)
    try:
        return float(text or "")
    except ValueError:
        return text


def scatter_options(scatter: Scatter) -> dict[str, object]:
    return {
        "link": scatter.link,
        "trials": amount("--trials", scatter.trials),
        "sigma": amount("--sigma", scatter.sigma),
    }


def names(texts: list[str] | None) -> list[str]:
    """An option may be repeated, or list its values with commas."""
    return [name.strip() for text in texts or () for name in text.split(",")]


def readings(texts: list[str] | None) -> list[float]:
    try:
        return [float(text) for text in texts or ()]
    except ValueError:
        raise GoodfitError(
            f"Cannot read --invert {quoted(texts or ())}. Give each reading an --invert of its "
            "own, and write it with a decimal point."
        ) from None


def folds(text: str | None) -> int | None:
    if text is None or text.lower() == "loo":
        return None
    if not text.isdecimal():
        raise GoodfitError(
            f"Cannot read --cv {text!r}. Give a number of folds, or 'loo' to leave each row out."
        )
    return int(text)


def level(value: float) -> float:
    if not 0 < value < 1:
        raise GoodfitError(f"--level is {value:g}. Give a fraction between 0 and 1, such as 0.95.")
    return value
