"""An ordinary camera and a thermal one on the same sector, at night."""

from msgspec.structs import replace

from edge.messages.situation import Snapshot
from edge.simulation import scenarios
from edge.simulation.talkers import Equipment
from edge.simulation.voyage import Voyage
from tools.benchmarks.simulation_runner import simulate


def test_her_outline_and_her_lights_are_one_target():
    camera = scenarios.masthead_camera((640, 360), 40)
    thermal = replace(camera, id="thermal", spectrum="thermal")
    voyage = Voyage(3, 7, camera, night=True, roll_deg=3, other_cameras=(thermal,))
    scenarios.Traffic(voyage).add("vessel", 16, (0, 300, -3), (160, 6))
    said = simulate(voyage, Equipment(), True, fps=5)
    *_, snapshot = (message for message in said if isinstance(message, Snapshot))
    assert [(target.lights, len(target.views)) for target in snapshot.targets] == [("green", 2)]
