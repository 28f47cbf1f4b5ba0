"""Holding off the garbage collector while many objects are made that will all be kept."""

import gc


class CollectionPaused:
    """Otherwise it looks through them again and again, which can take a third of the time."""

    __slots__ = ("_was_enabled",)

    def __enter__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled:
            gc.enable()
