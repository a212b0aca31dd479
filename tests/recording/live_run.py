"""A recorded live run in which three workers are killed. Prints every Tracks and Snapshot."""

import sys
from pathlib import Path

import psutil
from msgspec.structs import replace

from edge.codec import encode
from edge.config.settings import Display, Recording
from edge.messages import Snapshot, Tracks
from edge.runtime.appliance import run_live
from edge.simulation import scenarios
from edge.simulation.rig import Rig
from edge.simulation.talkers import Fit
from edge.stage import Job

camera = scenarios.masthead_camera((640, 360), 40)
with Rig(scenarios.collision(3, 40, length_m=16, closing_kn=8, camera=camera), Fit(), 10) as rig:
    config = rig.config(
        display=Display(enabled=False), recording=Recording(folder=Path(sys.argv[1]) / "recordings")
    )
    for source in sys.argv[2:]:
        config = replace(config, camera=replace(config.camera, source=source))
    victims, count = ["tracking", "inference", "fusion"], 0
    for message in filter(
        None, run_live(config, Job(live=True, simulated=True), (Tracks, Snapshot))
    ):
        print(encode(message).hex())
        if isinstance(message, Tracks) and (count := count + 1) % 25 == 0:
            if not victims:
                break
            name = f"mh-{victims.pop()}"
            next(child for child in psutil.Process().children() if child.name() == name).kill()
