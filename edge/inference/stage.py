"""The inference stage: key frames in, detections out."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from edge.config.camera import Camera
from edge.config.detector import RuntimeName
from edge.config.settings import Config
from edge.geometry.horizon import Horizon
from edge.geometry.masks import OwnStructure
from edge.inference.allowance import Allowance
from edge.inference.appearance import Appearances, Embedder
from edge.inference.choice import faster_runtime
from edge.inference.grey import Polarity
from edge.inference.models import MastheadModel, Model, open_model
from edge.inference.review import LOWEST_CANDIDATE_SCORE, Question, Review
from edge.inference.search import DECK_HEIGHT_M, Search, SearchResult
from edge.inference.second_look import SecondLook, shipped_weighing
from edge.inference.thorough import ThoroughSearch
from edge.inference.views import BAND_SIZE
from edge.inference.weighing import Reviewed
from edge.messages.base import Message, Tick
from edge.messages.detections import Detections, DetectorLoad, Ready, RuntimeChosen
from edge.messages.expiring import Expiring
from edge.messages.frames import Frame
from edge.messages.motion import ExpectedHorizon
from edge.messages.picture import Picture
from edge.messages.stage import Context, Stage
from edge.messages.tracks import SearchRequest

_EXPECTATION_S, _LOWEST_TRACKED_SCORE = 0.5, 0.1
# After a search, a core that tracking shares is left to it for this long before any look.
_TRACKING_FIRST_S = 0.015


def chosen_runtime(config: Config) -> RuntimeName:
    chosen = config.detector.runtime
    return faster_runtime(config.cache_folder) if chosen == "auto" else chosen


def _wants_second_look(config: Config, model: Model) -> bool:
    wanted = config.detector.second_look
    return isinstance(model, MastheadModel) if wanted is None else wanted


def _polarity_for(camera: Camera) -> Polarity | None:
    return Polarity() if camera.spectrum == "thermal" else None


def open_search(config: Config) -> ThoroughSearch:
    """For work on every frame of a file."""
    runtime = chosen_runtime(config)
    model = open_model(config.detector, runtime, config.cache_folder)
    camera = config.first_camera
    search = Search(model, OwnStructure(camera.mask), camera_height_m=camera.height_m or math.inf)
    wanted = _wants_second_look(config, model)
    second_look = SecondLook(runtime, config.cache_folder) if wanted else None
    return ThoroughSearch(search, second_look, _polarity_for(camera))


def compile_kernels(config: Config, runtime: str, frame_sizes: Iterable[tuple[int, int]]) -> None:
    """For every shape that a live run on such frames can meet, so that it never waits for one."""
    kernels = config.cache_folder
    model = open_model(config.detector, runtime, kernels)
    for size in frame_sizes:
        Search(model, OwnStructure([])).warm_up(*size)
    model.look(np.zeros((*BAND_SIZE[::-1], 3), np.uint8))
    Embedder(runtime, kernels=kernels).warm_up()
    if _wants_second_look(config, model):
        SecondLook(runtime, kernels)


class _Looker:
    """The second look, loaded beside the detector's work, and the time that it may spend."""

    def __init__(self, config: Config, runtime: str) -> None:
        self.allowance = Allowance(config.detector.second_look_share)
        self._runtime, self._kernels = runtime, config.cache_folder
        self._loading: Future[SecondLook] | None = None

    def load(self) -> Future[SecondLook]:
        if self._loading is None:
            self._loading = ThreadPoolExecutor(1).submit(SecondLook, self._runtime, self._kernels)
        return self._loading

    def answer(self, review: Review, question: Question) -> None:
        review.hear(question, self.load().result().ask(question.tile, question.window))


class _Requests:
    """What one camera's tracking has asked for and said. It outlasts a change of runtime."""

    def __init__(self, live: bool) -> None:
        # Live, only the newest key frame is worth the work.
        self.frames: deque[Frame] = deque(maxlen=1 if live else None)
        self.horizon: Expiring[Horizon] = Expiring(_EXPECTATION_S)


class _CameraSearch:
    """What inference remembers of one camera."""

    def __init__(
        self,
        context: Context,
        camera: Camera,
        model: Model,
        embedder: Embedder | None,
        looker: _Looker | None,
    ) -> None:
        self._pictures, self._live = context.rings[camera.id], context.job.live
        lowest_score = LOWEST_CANDIDATE_SCORE if looker else _LOWEST_TRACKED_SCORE
        self._search = Search(
            model,
            OwnStructure(camera.mask),
            lowest_score,
            thrifty=True,
            camera_height_m=camera.height_m or DECK_HEIGHT_M,
        )
        self._appearances = embedder and Appearances(embedder)
        self._looker, self._review = looker, Review(shipped_weighing())
        self._polarity = _polarity_for(camera)
        self._looking_s = 0.0
        self.questions: deque[Question] = deque()
        if size := context.job.frame_size or camera.size:
            self._search.warm_up(*size)

    def look_again(self, looker: _Looker) -> None:
        looker.load().result()
        started_s = time.monotonic()
        looker.answer(self._review, self.questions.popleft())
        self._looking_s += time.monotonic() - started_s

    def _reviewed(
        self, looker: _Looker, picture: Picture, result: SearchResult, time_s: float
    ) -> Reviewed:
        """Live, the questions wait, so that no track does. Answers go with the next search."""
        self._review.follow(picture, result.found, time_s)
        affordable = looker.allowance.looks(time_s)
        self.questions = deque(
            self._review.questions(picture, time_s, result.waterline, *affordable)
        )
        while self.questions and not self._live:
            looker.answer(self._review, self.questions.popleft())
            looker.allowance.charge()
        return self._review.result(picture).for_tracking(_LOWEST_TRACKED_SCORE)

    def detect(self, frame: Frame, expected: Horizon | None) -> Iterator[Message]:
        if not self._pictures.intact(frame):
            return
        started_s, started_cpu_s = time.monotonic(), time.process_time()
        picture = self._pictures.read(frame)
        if self._polarity:
            picture = self._polarity.usual(picture)
        result = self._search.run(picture, frame.time_s, expected)
        found, judged = result.found, None
        if self._looker:
            found, judged, _ = self._reviewed(self._looker, picture, result, frame.time_s)
        embedded, embeddings = np.empty(0, int), np.empty((0, 0), np.float32)
        if self._appearances:
            embedded, embeddings = self._appearances.describe(picture, found, frame.time_s)
        if self._pictures.intact(frame):
            yield Detections(
                number=frame.number,
                time_s=frame.time_s,
                boxes=found.boxes,
                scores=found.scores,
                kinds=found.kinds,
                embedded=embedded,
                embeddings=embeddings,
                water=result.water,
                waterline=result.waterline,
                searched=result.searched,
                judged=judged,
                camera_id=frame.camera_id,
            )
        else:
            self.questions.clear()
        search_s = time.monotonic() - started_s
        yield DetectorLoad(
            seconds=search_s + self._looking_s,
            slowdown=search_s / max(time.process_time() - started_cpu_s, 1e-3),
        )
        self._looking_s = 0.0


class Inference(Stage):
    """One model serves every camera, and they take turns. Key frames come before second looks."""

    listens = (SearchRequest, ExpectedHorizon, RuntimeChosen)
    unhurried = (ExpectedHorizon,)
    replayed = True

    def __init__(self, context: Context) -> None:
        self._context = context
        self._runtime: RuntimeName | None = None
        self._ready: Ready | None = None
        self._looker: _Looker | None = None
        self._cameras: dict[str, _CameraSearch] = {}
        self._look_began_s: float | None = None
        self._requests = {c.id: _Requests(context.job.live) for c in context.config.cameras}
        self._turns = deque(self._requests)  # of the cameras, the longest unserved first
        self.wait_s = 0
        # Live, the choice may come in a message before the first tick.
        if not context.job.live or context.config.detector.runtime != "auto":
            self._load(chosen_runtime(context.config))

    def _load(self, runtime: RuntimeName) -> None:
        context, config = self._context, self._context.config
        model = open_model(config.detector, runtime, config.cache_folder)
        self._looker = _Looker(config, runtime) if _wants_second_look(config, model) else None
        loading = self._looker.load() if self._looker and not context.job.live else None
        embedder = (
            Embedder(runtime, kernels=config.cache_folder) if config.tracker.appearance else None
        )
        self._cameras = {
            camera.id: _CameraSearch(context, camera, model, embedder, self._looker)
            for camera in config.cameras
        }
        # A file's first search waits for every model, so there is no gain in saying so sooner.
        if embedder and not context.job.live:
            embedder.warm_up()
        if loading:
            loading.result()
        self._runtime, self._ready = runtime, Ready(runtime)
        self._look_began_s = None

    def _next_camera(self) -> str | None:
        """Of those with a key frame waiting, the one that was served longest ago."""
        return next((each for each in self._turns if self._requests[each].frames), None)

    def _search_one(self, camera_id: str) -> Iterator[Message]:
        self._turns.remove(camera_id)
        self._turns.append(camera_id)
        requests = self._requests[camera_id]
        frame = requests.frames.popleft()
        yield from self._cameras[camera_id].detect(frame, requests.horizon.at(frame.time_s))
        if self._looker:
            self._looker.load()

    def _look_once(self, looker: _Looker, time_s: float) -> None:
        asking = [camera for camera in self._cameras.values() if camera.questions]
        # Live, the first tracks come before the second look, which takes a while to load.
        if asking and not looker.allowance.spent and self._context.has_ended(looker.load().done()):
            max(asking, key=lambda camera: camera.questions[0].urgency).look_again(looker)
            self._look_began_s = time_s

    def _work(self, time_s: float) -> Iterator[Message]:
        # The ticks time each look, as a replay has the same ticks but another clock.
        if self._looker and self._look_began_s is not None:
            self._looker.allowance.charge(time_s - self._look_began_s)
            self._look_began_s = None
        if camera_id := self._next_camera():
            yield from self._search_one(camera_id)
            self.wait_s = 0 if self._next_camera() else _TRACKING_FIRST_S
        else:
            if self._looker:
                self._look_once(self._looker, time_s)
            self.wait_s = Stage.wait_s if self._look_began_s is None else 0

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case SearchRequest(frame):
                self._requests[frame.camera_id].frames.append(frame)
            case ExpectedHorizon():
                self._requests[message.camera_id].horizon.set(message.line, message.time_s)
            case RuntimeChosen(runtime) if runtime != self._runtime:
                self._load(runtime)
            case Tick(time_s):
                if self._runtime is None:
                    self._load(chosen_runtime(self._context.config))
                if ready := self._ready:
                    self._ready = None
                    yield ready
                yield from self._work(time_s)
