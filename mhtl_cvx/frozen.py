"""What immutable results are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, NoReturn, TypeVar

T = TypeVar("T")


class cached(Generic[T]):
    """`functools.cached_property` without the lock that Python 3.11 shares among all instances.

    A fork while another thread held that lock would hang the child.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self.compute.__name__] = self.compute(instance)
        return value


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("Results are immutable. Change a copy, made with dict(...) or list(...).")


class FrozenDict(dict[Any, Any]):
    """A dict, so that it stays JSON and compares as one, that cannot be changed."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class FrozenList(list[Any]):
    """The same for a list."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


def deep_freeze(value: Any) -> Any:
    """An equal copy of nested mappings, lists and tuples, in which nothing can be changed."""
    if isinstance(value, Mapping):
        return FrozenDict({key: deep_freeze(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return (FrozenList if isinstance(value, list) else tuple)(map(deep_freeze, value))
    return value
