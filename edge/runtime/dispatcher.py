"""Passing messages among the stages of one process."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterable

from edge.messages.base import Message, Tick, camera_of
from edge.messages.stage import Context, Stage


def concerns(message: Message, camera_id: str | None) -> bool:
    """Whether a listener that serves that camera, or all if it is None, should hear it."""
    return camera_id is None or camera_of(message) in (None, camera_id)


class Dispatcher:
    def __init__(
        self,
        stage_types: Iterable[type[Stage]],
        context: Context,
        publish: Callable[[Message, Stage], None],
        camera_id: str | None = None,
    ) -> None:
        """`publish` sees what each stage says. Per-camera stages serve `camera_id`, or else all."""
        self._publish = publish
        self._cameras: dict[Stage, str | None] = {}
        for stage_type in stage_types:
            make: Callable[..., Stage] = stage_type
            if not stage_type.per_camera:
                self._cameras[make(context)] = None
                continue
            for index, camera in enumerate(context.config.cameras):
                if camera_id in (None, camera.id):
                    stage = make(dataclasses.replace(context, camera_index=index))
                    self._cameras[stage] = camera.id
        self.stages = list(self._cameras)

    def _say(self, stage: Stage, message: Message, waiting: deque[Message]) -> None:
        for answer in stage.handle(message):
            self._publish(answer, stage)
            waiting.append(answer)

    def _settle(self, waiting: deque[Message]) -> None:
        while waiting:
            message = waiting.popleft()
            for stage, camera_id in self._cameras.items():
                if isinstance(message, stage.listens) and concerns(message, camera_id):
                    self._say(stage, message, waiting)

    def deliver(self, message: Message) -> None:
        self._settle(deque([message]))

    def tick(self, time_s: float) -> None:
        """Stage by stage, so that each has heard what those before it said."""
        for stage in self.stages:
            waiting: deque[Message] = deque()
            self._say(stage, Tick(time_s), waiting)
            self._settle(waiting)

    def stop(self) -> None:
        for stage in self.stages:
            stage.stop()

    def close(self) -> None:
        for stage in self.stages:
            stage.close()
