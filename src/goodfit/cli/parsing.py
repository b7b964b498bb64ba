"""Slips on the command line that would otherwise give the answer to another question."""

import re
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from goodfit import shell
from goodfit.errors import GoodfitError
from goodfit.models.syntax import parse_model

_STRING = re.compile(r""""[^"]*"|'[^']*'""")
# A '+' with nothing on its left; or such a '-', spaced as if it subtracted.
_GAP = re.compile(r"[~=(,*/^:+-]\s*\+|(?:[~=]\s|[(,*/^:+-])\s+-\s")


class Command(TyperCommand):
    """Refuses a second value for an option that takes one. Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, met = self.make_parser(ctx).parse_args(list(args))
        takes_one = (o for o in met if isinstance(o, TyperOption) and not (o.multiple or o.is_flag))
        for option, count in Counter(takes_one).items():
            if count > 1:
                raise GoodfitError(
                    f"{option.opts[0]} is given {count} times, but takes one value. Give it once."
                )
        return super().parse_args(ctx, args)


def _on_backticks(example: str) -> str:
    return f"A shell may take backticks for its own; quote them as in {shell.word(example)}."


def check_model(text: str) -> None:
    """Within double quotes, bash runs a name in backticks as a command and leaves a gap."""
    advice = _on_backticks("y ~ `dose mg` + x")
    try:
        parse_model(text)
    except GoodfitError as error:
        # An error that points at the text ends in a line of marks.
        gap = "\n" if "\n" in str(error) else " "
        raise GoodfitError(f"{error}{gap}{advice}") from None
    _refuse_gap("The model", text, advice)


def check_expression(option: str, text: str | None) -> None:
    if text is not None:
        advice = _on_backticks("`dose mg`")
        if not text.strip():
            raise GoodfitError(f"{option} is empty. Give it a value, or leave it out. {advice}")
        _refuse_gap(option, text, advice)


def _refuse_gap(what: str, text: str, advice: str) -> None:
    if "`" not in text and (gap := _GAP.search(_STRING.sub("s", text))):
        raise GoodfitError(
            f"{what} {text[:80]!r} seems to lack a name in {gap[0].strip()!r}. {advice} "
            "If nothing is missing, leave out the '+', or the space after the '-'."
        )
