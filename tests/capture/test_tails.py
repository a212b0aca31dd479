import itertools

import av
import numpy as np
import pytest

from edge.capture.streams import Feed, every_frame
from edge.config.camera import Camera
from tools.benchmarks.footage import served

STEADY = "keyint=12:scenecut=0:bframes=0"


def film(path, settings, keys=()):
    noise = np.random.default_rng(0).integers(255, size=(64, 256, 3), dtype=np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 60, {"x264-params": settings}, width=64, height=64)
        for number in range(72):
            frame = av.VideoFrame.from_ndarray(noise[:, number:][:, :64].copy(), "bgr24")
            if number in keys:
                frame.pict_type = av.video.frame.PictureType.I
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def numbered(shots):
    number, lumas = -1, {}
    for _, picture in shots:
        number += 1 + picture.undecoded_before
        lumas[number] = picture.planes[0].tobytes()
    return lumas


@pytest.mark.parametrize(
    ("name", "settings", "keys", "undecoded"),
    [
        ("a.mp4", STEADY, (), [22, 23, 34, 35, 46, 47, 58, 59]),
        ("a.ts", STEADY, (), [22, 23, 34, 35, 46, 47, 58, 59]),
        ("uneven.mp4", "keyint=99:min-keyint=1:scenecut=0:bframes=0", (12, 30, 47), [46]),
        ("refreshed.mp4", f"{STEADY}:intra-refresh=1", (), []),
        ("reordered.mp4", "keyint=12:scenecut=0:bframes=2:open-gop=1", (), []),
    ],
)
def test_only_frames_that_nothing_needs_are_left_undecoded(
    tmp_path, name, settings, keys, undecoded
):
    camera = Camera(source=str(film(tmp_path / name, settings, keys)))
    whole = numbered(every_frame(camera))
    for threads in (1, 3):
        spared = numbered(every_frame(camera, threads, lambda: 20))
        assert spared == {n: luma for n, luma in whole.items() if n not in undecoded}


def test_live_the_recorder_still_gets_every_packet(tmp_path):
    path, stamps = film(tmp_path / "a.mp4", STEADY), []
    with served(path) as source:
        feed = Feed(Camera(source=source), lambda packet, _: stamps.append(packet.pts), lambda: 20)
        shots = filter(None, feed)
        next(shot for shot in itertools.islice(shots, 600) if shot[1].undecoded_before == 2)
    steps = np.diff(stamps[-4:])
    assert steps.min() == steps.max() > 0
