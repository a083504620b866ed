"""Which of an alert's labels the remediator takes for the object's namespace."""

import json

import pytest

from claimwatch.remediate.server.webhook import read_group

UID = "00000000-0000-0000-0000-000000000001"


def read(**labels):
    alert = {"status": "firing", "labels": {"namespace": "monitoring", "uid": UID} | labels}
    return read_group(json.dumps({"alerts": [alert]}).encode())


@pytest.mark.parametrize(
    ("labels", "namespace"),
    [
        ({"persistentvolumeclaim": "data"}, "monitoring"),
        ({"persistentvolumeclaim": "data", "exported_namespace": "shop"}, "shop"),
        ({"workspace": "ide", "exported_namespace": "shop"}, "shop"),
        ({"persistentvolume": "disk", "exported_namespace": "shop"}, ""),
    ],
)
def test_exported_namespace_wins(labels, namespace):
    assert [target.namespace for target in read(**labels).firing] == [namespace]


def test_a_bad_one_is_rejected_and_not_replaced_by_the_monitorings():
    group = read(persistentvolumeclaim="data", exported_namespace="../shop")
    assert group.firing == []
    assert group.problems == ["alert 0: label exported_namespace is not valid in Kubernetes"]
