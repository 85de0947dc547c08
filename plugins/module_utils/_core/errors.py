"""The one error that is meant for users."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


class FleetError(Exception):
    """A fault that the user can fix. The message names the cause and the fix, and is shown without a traceback."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result  # further keys of the failed task's result


@contextlib.contextmanager
def all_errors() -> Iterator[Callable[[], contextlib.AbstractContextManager[None]]]:
    """Go on after a FleetError in each inner `with check():`, and raise them all as one at the end."""
    messages = list[str]()

    @contextlib.contextmanager
    def check() -> Iterator[None]:
        try:
            yield
        except FleetError as error:
            messages.append(str(error))

    with check():
        yield check
    if messages:
        raise FleetError("\n".join(dict.fromkeys("\n".join(messages).splitlines())))
