"""The chart's `prices`."""

import pytest

from claimwatch.costs.prices import Prices, load_prices
from deploy.generate import ChartError
from tests.deploy.chart import render


def test_prices_reach_the_exporter_and_a_change_restarts_it(tmp_path):
    # `--set prices.default=0.1` gives text.
    prices = {"currency": "EUR", "default": "0.1", "classes": {"fast": 0.17, "cold": 0.00001}}
    release, other, plain = render(prices=prices), render(prices={"default": 1}), render()
    (config,) = [each for each in release.all("ConfigMap") if "prices.yaml" in each["data"]]
    (tmp_path / "prices.yaml").write_text(config["data"]["prices.yaml"])
    assert load_prices(str(tmp_path / "prices.yaml")) == Prices("EUR", 0.1, prices["classes"], 0.1)

    (volume,), (mount,) = release.pod()["spec"]["volumes"], release.container()["volumeMounts"]
    assert (volume["configMap"]["name"], volume["name"]) == (config["metadata"]["name"], mount["name"])
    assert f"--prices={mount['mountPath']}/prices.yaml" in release.container()["args"]
    assert release.pod()["metadata"]["annotations"] != other.pod()["metadata"]["annotations"]
    assert "prices" not in str(plain.objects)


@pytest.mark.parametrize(
    ("prices", "says"),
    [
        ({"default": "0,10"}, "default"),
        ({"default": 1, "classes": {"fast": -1}}, "fast"),
        ({"default": 1, "clases": {}}, "clases"),
        ({"snapshots": 1}, "default"),
    ],
)
def test_bad_prices_stop_the_install(prices, says):
    with pytest.raises(ChartError, match=says):
        render(prices=prices)
