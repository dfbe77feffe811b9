"""Long loops announce themselves here; the command line listens, and a notebook may."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

T = TypeVar("T")

# Given a loop's description and length, a listener yields the function to call after each step.
Listener = Callable[[str, float | None], AbstractContextManager[Callable[[], None]]]
_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of every loop inside the block to `listener`."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def track(steps: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield `steps`, telling the listener, if there is one, how far the loop has come."""
    if not _listeners:
        yield from steps
        return
    with _listeners[-1](description, total) as advance:
        for step in steps:
            yield step
            advance()
