import pytest

from tests.alerts.scenario import Scenario


@pytest.fixture
def scenario(tmp_path):
    return Scenario(tmp_path)
