"""What the monitor diagnoses while the first lists are still arriving."""

import pytest

from tests.unit.world import NOW, Watched


def states(watched):
    return sorted((each.kind, each.state) for each in watched.after().monitor.findings.values())


def test_a_claim_is_diagnosed_when_its_pod_is_listed_and_not_again(world):
    world.claim("a/data")
    watched = Watched(world.objects, down=["pods"], still_listing=True)
    assert states(watched) == [("PersistentVolume", "bound")]
    watched.put(world.pod("a/app", "data"))
    assert states(watched) == [("PersistentVolume", "bound"), ("PersistentVolumeClaim", "in_use")]
    assert not watched.monitor.ready

    watched.set_up("pods", True)
    watched.monitor.listed()
    assert watched.after().monitor.ready
    assert watched.monitor.diagnoses == 2


@pytest.mark.parametrize("pod", [None, {"phase": "Succeeded"}, {"deleted": "1m"}])
def test_a_claim_with_no_pod_that_is_there_to_stay_waits_for_every_list(world, pod):
    world.claim("a/data")
    if pod:
        world.pod("a/app", "data", **pod)
    watched = Watched(world.objects, still_listing=True)
    assert states(watched) == [("PersistentVolume", "bound")]
    watched.monitor.listed()
    assert [kind for kind, _ in states(watched)] == ["PersistentVolume", "PersistentVolumeClaim"]


def test_a_pod_that_goes_before_the_lists_end_leaves_no_early_verdict_behind(world):
    claim, pod = world.claim("a/data", idle="9d"), world.pod("a/app", "data")
    watched = Watched(world.objects, still_listing=True).after(5)
    watched.put(pod, deleted=True)
    assert watched.after().finding(claim).state == "in_use"
    watched.monitor.listed()
    finding = watched.after().finding(claim)
    assert (finding.state, finding.since) == ("unused", NOW + 5)
    assert watched.lines("claims{") == [
        'claimwatch_claims{namespace="a",storageclass="standard",state="unused",cause="unreferenced"} 1'
    ]


def test_a_claim_that_goes_before_the_lists_end_is_not_counted(world):
    claim, _ = world.claim("a/data"), world.pod("a/app", "data")
    watched = Watched(world.objects, still_listing=True)
    watched.put(claim, deleted=True)
    watched.after().monitor.listed()
    assert states(watched) == [("PersistentVolume", "bound")]
    assert watched.lines("claims{") == []
