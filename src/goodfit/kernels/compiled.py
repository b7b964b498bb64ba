"""Decorators that turn annotated functions into Numba kernels.

A kernel has exactly one signature, taken from its annotations and compiled on first use. Kernels
allocate nothing and release the interpreter lock; callers pass them scratch space.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numba
import numpy as np
from numba.core import event, types
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from goodfit.arrays import Floats, Ints
from goodfit.kernels.cache import KernelCache
from goodfit.progress import LISTENER

Function = TypeVar("Function", bound=Callable[..., Any])


def array_type(dtype: Any, ndim: int = 1, *, layout: str = "C", readonly: bool = False) -> Any:
    return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, readonly=readonly)


def record_type(names: Iterable[str], kind: Any = float) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for name in names], align=True)


def aligned_zeros(rows: int, width: int) -> NDArray[np.float64]:
    """Return scratch space that starts on a pair of cache lines."""
    raw = np.zeros(rows * width + 16)
    start = -raw.ctypes.data // 8 % 16
    return raw[start : start + rows * width].reshape(rows, width)


# Inputs are declared read-only, so that arrays lent by polars or pandas need no second signature.
# Numba does not convert the fields of a named tuple, so those are declared as they are.
InVector = Annotated[Floats, array_type(float, readonly=True)]
InMatrix = Annotated[Floats, array_type(float, 2, readonly=True)]
InStrided = Annotated[Floats, array_type(float, 2, layout="A", readonly=True)]
InIndices = Annotated[Ints, array_type(np.int64, readonly=True)]
InBytes = Annotated[NDArray[np.uint8], array_type(np.uint8, readonly=True)]
Vector = Annotated[Floats, array_type(float)]
Matrix = Annotated[Floats, array_type(float, 2)]
Stack = Annotated[Floats, array_type(float, 3)]
Indices = Annotated[Ints, array_type(np.int64)]

# The tests set this, so that a wrong array shows as an error and not as a wrong number.
CHECK_ALL = False

# Reference counting is off: with no allocation it only slows the small loops down.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small function into each of its callers."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Arrays of another type or layout are refused."""
    return _on_first_call(function, lambda dispatcher: dispatcher)


def trusting_kernel(function: Function) -> Function:
    """Compile a function whose arrays are all made by goodfit or by `contiguous`, unchecked.

    Numba's check of their types would take longer than a small fit.
    """
    return _on_first_call(function, lambda d: d if CHECK_ALL else d.get_overload(d.signatures[0]))


def compile_ahead(function: Any) -> None:
    """Put a kernel in the cache without calling it."""
    _compile(function.__wrapped__)


def _on_first_call(function: Function, entry: Callable[[Any], Any]) -> Function:
    compiled = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with global_compiler_lock:
                compiled = compiled or entry(_compile(function))
        return compiled(*arguments)

    return cast(Function, call)


def _compile(function: Callable[..., Any]) -> Any:
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hints[name]) for name in inspect.signature(function).parameters)
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = cache = KernelCache(function)
    with event.install_listener("numba:compile", _Announcer(cache)):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "__metadata__"):
        return hint.__metadata__[0]
    if issubclass(hint, tuple):
        fields = get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)
    return {int: types.int64, float: types.float64, bool: types.boolean}[hint]


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, cache: KernelCache) -> None:
        self._cache = cache

    def on_start(self, _: object) -> None:
        if listener := LISTENER.get():
            listener.compiling(self._cache.folder is not None)

    def on_end(self, _: object) -> None:
        pass


# A child must not inherit the compiler in the middle of another thread's work.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
