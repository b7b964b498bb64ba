"""Rows at which a curve is undefined, whatever its parameters."""

import numpy as np

from goodfit.arrays import anywhere
from goodfit.data.chunk import Chunk
from goodfit.errors import GoodfitError
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity


def check_domains(curve: Curve, chunk: Chunk) -> None:
    for part in curve.form.components:
        if (x := part.predictor) and anywhere(negative := x(chunk) < 0) and part.entry.doses:
            raise GoodfitError(
                f"{part.entry.name} takes amounts that are not negative, but gets one that is "
                f"{x.locate(chunk, negative)}. If these are log doses, undo the logarithm: "
                f"{part.entry.name}(10^x)."
            )


def check_transforms(curve: Curve, chunk: Chunk) -> None:
    """Raise if a part of the curve that has no parameter is undefined at some row."""
    expression = curve.form.expression
    parts = zip(expression.depends_on("column"), expression.depends_on("param"), strict=True)
    for place, (has_column, has_param) in enumerate(parts):
        if has_column and not has_param:
            part = Quantity("", expression.part(place))
            if (faults := ~np.isfinite(part.unchecked(chunk))).any():
                raise GoodfitError(
                    f"The equation's {expression.items[place].op!r} is undefined "
                    f"{part.locate(chunk, faults)}, for any parameters. Correct or remove such "
                    "rows, or write the equation another way."
                )
