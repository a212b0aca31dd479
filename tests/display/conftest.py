import pytest

from tools.benchmarks.live import Appliance


@pytest.fixture(scope="module")
def appliance(boats, tmp_path_factory):
    with Appliance(
        tmp_path_factory.mktemp("display"), boats, '[alarms]\nprofile = "berthed"'
    ) as appliance:
        appliance.tracking()
        yield appliance
    assert "Traceback" not in appliance.errors.read_text()
