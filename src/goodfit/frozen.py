"""Values that never change: a mapping, and an attribute that is worked out once."""

from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar


class Frozen(dict[str, Any]):
    """It prints, compares and pickles like a dict."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A result cannot be changed. Make a copy with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (dict(self),)


Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`cached_property` without the lock that it takes in Python 3.11, which small fits feel."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> Value:
        if owner is None:
            return self  # type: ignore[return-value]
        value = owner.__dict__[self._function.__name__] = self._function(owner)
        return value
