from edge.capture.stages import Framer
from edge.config.camera import Camera
from edge.config.detector import Detector
from edge.config.settings import Config
from edge.config.tracker import Tracker
from edge.inference import choice
from edge.inference.runtimes import OnnxRuntimeNetwork
from edge.inference.stage import Inference
from edge.messages.detections import Detections, Ready, RuntimeChosen
from edge.messages.picture import Picture
from edge.messages.stage import Job
from edge.messages.tracks import SearchRequest
from edge.runtime.dispatcher import Dispatcher
from edge.runtime.launch import new_context
from edge.runtime.tuning import RuntimeTuning
from edge.simulation.render import Renderer
from tools.benchmarks.footage import three_boats


def test_the_first_start_searches_at_once_and_a_change_of_runtime_loses_no_request(
    tmp_path, monkeypatch
):
    config = Config(
        cameras=[Camera()],
        state_folder=tmp_path,
        detector=Detector(second_look=False),
        tracker=Tracker(appearance=False),
    )
    context, said = new_context(config, Job(live=True, logged=False)), []
    stages = Dispatcher([RuntimeTuning, Inference], context, lambda heard, _: said.append(heard))
    framer, picture = Framer(context), Picture.from_bgr(Renderer(three_boats()).frame(0))
    stages.deliver(SearchRequest(framer.frame(0, picture)))
    stages.tick(0)
    assert said[:2] == [RuntimeChosen("onnxruntime"), Ready("onnxruntime")]
    assert isinstance(said[2], Detections) and len(said[2].boxes)
    assert not choice.has_been_tried(config.cache_folder)

    # Compiling would take seconds, and the other name is all that is needed here.
    monkeypatch.setattr(
        "edge.inference.runtimes.OpenVinoNetwork", lambda path, *_: OnnxRuntimeNetwork(path, 1)
    )
    said.clear()
    stages.deliver(SearchRequest(framer.frame(1, picture)))
    stages.deliver(RuntimeChosen("openvino"))
    stages.tick(1)
    assert said[0] == Ready("openvino") and said[1].number == 2
