"""Background work that keeps up with a drag by skipping what has been overtaken."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Input = TypeVar("Input")


class Latest(Generic[Input]):
    """Handles one input at a time. Of those that arrive meanwhile, only the last is handled."""

    def __init__(self, handle: Callable[[Input], Awaitable[None]], calm: float = 0.0) -> None:
        """Work starts once no input has come for ``calm`` seconds."""
        self._handle, self._calm = handle, calm
        self._waiting: list[Input] = []
        self._task: asyncio.Task[None] | None = None

    def submit(self, given: Input) -> None:
        self._waiting = [given]
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while waiting := self._waiting:
            await asyncio.sleep(self._calm)
            if waiting is self._waiting or not self._calm:
                await self._handle(self._waiting.pop())
