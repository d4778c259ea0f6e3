"""What every view is made of, and the loop that keeps it in step with its controls."""

import asyncio
import logging
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from bokeh.models import LayoutDOM

from ipmkit.explorer import markup
from ipmkit.explorer.courier import BUNDLED, Courier
from ipmkit.explorer.latest import Latest
from ipmkit.explorer.widgets import Control, Frame, Text, box

State: TypeAlias = dict[str, Any]
Study = TypeVar("Study")

CALM_SECONDS = 0.06

log = logging.getLogger(__name__)


class View(ABC, Generic[Study]):
    """A `frame` follows every move of a control. A slower `study` waits for a pause."""

    title: ClassVar[str]
    advice: ClassVar[str]
    studied: ClassVar[tuple[str, ...]] = ()
    """The controls on which the study depends."""

    def __init__(
        self,
        controls: dict[str, Control],
        content: Sequence[LayoutDOM | Text],
        above_controls: Sequence[LayoutDOM] = (),
    ) -> None:
        self.controls = controls
        self.problem = Text("problem", role="alert")
        panel = box("controls", *above_controls, *(control.widget for control in controls.values()))
        shown = box("content", self.problem, *content)
        body = box("body", panel, shown) if controls else shown
        self.layout = box("view", Text("advice", markup.paragraph(self.advice)), body)

    def state(self) -> State:
        return {name: control.read() for name, control in self.controls.items()}

    def study(self, state: State) -> Study | None:
        return None

    @abstractmethod
    def frame(self, state: State, study: Study | None) -> Frame:
        """Everything that is shown. ``study`` is None until it is ready for this state."""


class Live:
    """Redraws one view of one open page. The work runs off the server's thread."""

    def __init__(self, view: View[Any], courier: Courier) -> None:
        self._view, self._courier = view, courier
        self._shown: Frame = {}
        self._asked: Hashable = None
        self._found: tuple[Hashable, Any, Exception | None] = ((), None, None)
        self._frames: Latest[State] = Latest(self._redraw)
        self._studies: Latest[State] = Latest(self._study, CALM_SECONDS)
        for control in view.controls.values():
            control.on_change(self._changed)
        self._changed()

    def _subject(self, state: State) -> Hashable:
        return tuple(state[name] for name in self._view.studied)

    def _changed(self) -> None:
        state = self._view.state()
        self._frames.submit(state)
        if self._subject(state) != self._asked:
            self._asked = self._subject(state)
            self._studies.submit(state)

    async def _study(self, state: State) -> None:
        self._found = self._subject(state), *await _attempt(partial(self._view.study, state))
        self._frames.submit(self._view.state())

    async def _redraw(self, state: State) -> None:
        subject, *outcome = self._found
        study, study_error = outcome if subject == self._subject(state) else (None, None)
        frame, error = await _attempt(partial(self._view.frame, state, study))
        problem = markup.paragraph(str(error or study_error or ""))
        frame = (self._shown if frame is None else frame) | self._view.problem.saying(problem)
        known, self._shown = self._shown, frame
        await self._courier.send(
            {
                model: new
                for model, new in frame.items()
                if not (isinstance(model, BUNDLED) and _same(known.get(model), new))
            }
        )


async def _attempt(work: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return await asyncio.to_thread(work), None
    except Exception as error:
        if not isinstance(error, ValueError):
            log.exception("The explorer could not draw this")
        return None, error


def _same(ours: object, theirs: object) -> bool:
    """Whether two sets of plain properties, arrays among them, are equal."""
    return pickle.dumps(ours) == pickle.dumps(theirs)
