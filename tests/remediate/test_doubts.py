"""Doubt keeps the disk: it refuses a removal, or ends a record as retained."""

import re
import shlex

import pytest

from tests.lab import objects
from tests.lab.api import unique
from tests.lab.controller import dig
from tests.lab.wait import consistently, eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned
from tests.remediate.site import KEEP, QUARANTINED, annotation


def restored_by_velero(site, claim):
    site.api.patch(site.volume(claim), {"metadata": {"labels": {"velero.io/restore-name": "drill"}}})


def with_a_lookalike(site, claim):
    csi = site.volume(claim)["spec"]["csi"] | {"driver": "renamed.csi.example.com"}
    site.api.create(objects.reserved_volume(unique("alike"), "x", "elsewhere", csi=csi))


def with_a_snapshot(site, claim):
    spec = {"source": {"volumeHandle": site.volume(claim)["spec"]["csi"]["volumeHandle"]}}
    site.api.create(
        objects.build("VolumeSnapshotContent", unique("backup"), spec=spec, status={"readyToUse": True})
    )


def made_again(site, claim):
    site.pod(site.claim(name_of(claim)), "Running")


DOUBTS = {
    "from_elsewhere": restored_by_velero,
    "may_be_shared": with_a_lookalike,
    "has_snapshots": with_a_snapshot,
}


def test_a_doubt_that_is_known_refuses_the_removal_unless_the_disk_would_stay_anyway(site):
    plain, expected = site.tekton_claim(with_pod=False), {}
    for reason, doubt in DOUBTS.items():
        doubt(site, claim := site.tekton_claim(with_pod=False))
        expected[name_of(claim)] = reason
    restored_by_velero(site, retained := site.tekton_claim(with_pod=False, storage_class=site.retaining))
    run = clean(site, policies.orphans())
    assert (run.ends, run.left) == ({name_of(plain): "done", name_of(retained): "done"}, expected)
    replica = site.replica(policies.orphans())
    replica.alert(*(site.api.get(plain["kind"], name, site.namespace) for name in expected))
    assert {each["name"]: each["reason"] for each in replica.decisions} == expected


@pytest.mark.parametrize("seen", ["by the plan", "only by the fresh look"])
def test_a_doubt_that_arises_later_ends_the_record_as_retained(site, seen):
    doubts, rules = DOUBTS | {"namesake": made_again}, (policies.orphans(), policies.volumes())
    plain, *doubted = claims = [site.tekton_claim(with_pod=False) for _ in range(len(doubts) + 1)]
    files = [site.files(each) for each in doubted]
    clean(site, *rules)
    for claim in claims:
        site.wait_until_released(claim)
    site.clock.advance("7d1m")
    run = planned(site, *rules) if seen == "only by the fresh look" else None
    for claim, doubt in zip(doubted, doubts.values(), strict=True):
        doubt(site, claim)
    run = (run or planned(site, *rules)).carry_out()
    site.wait_until_destroyed(plain)
    assert "Purged 1 claim" in run.text and run.text.count("1 GiB stays billed until you run") == len(doubts)

    rows = {row["uid"]: row for row in site.history()}
    for claim, reason in zip(doubted, doubts, strict=True):
        row = rows[claim["metadata"]["uid"]]
        assert row["state"] == "retained" and row["note"].startswith(reason), row
    # The doubt stops every policy, and not only the one that met it.
    assert sorted(clean(site, *rules).left.values()) == sorted(doubts)
    assert [site.files(each) for each in doubted] == files

    for command in re.search(r"run: (.*?); disk", row["note"])[1].split(" && "):
        site.cluster.kubectl(*shlex.split(command)[1:])
    site.wait_until_destroyed(doubted[-1])
    assert [each["state"] for each in site.history() if each["uid"] == row["uid"]] == ["purged"]


def test_a_namesake_that_has_gone_again_is_remembered_until_a_restore(site):
    claims, rule = [site.tekton_claim(with_pod=False) for _ in range(2)], policies.orphans()
    clean(site, rule)
    namesakes = [site.claim(name_of(each)) for each in claims]
    clean(site, rule)
    for namesake in namesakes:
        site.api.delete(namesake)
        site.api.wait_until_gone(namesake)
    site.restore(claims[1])
    site.clock.advance("7d1m")
    assert clean(site, rule).left == {name_of(claims[0]): "namesake"} and site.files(claims[0])
    assert not annotation(site.volume(claims[1]), "claimwatch.io/doubt")


def test_a_restored_claim_is_not_taken_for_one_from_another_cluster(site):
    claim = site.tekton_claim(with_pod=False)
    clean(site, policies.orphans())
    site.restore(claim)
    site.annotate(site.api.reread(claim), {KEEP: None})
    assert planned(site, policies.unused()).steps == {name_of(claim): "notice"}


def test_a_snapshot_and_a_claim_that_waits_for_it_keep_the_disk(site):
    claim = site.tekton_claim(with_pod=False)
    snapshot = site.api.create(
        objects.snapshot("backup", site.namespace, name_of(claim), annotations={KEEP: "true"})
    )
    eventually(lambda: dig(site.api.reread(snapshot), "status", "readyToUse"))
    run = clean(site, policies.orphans())
    assert run.left == {name_of(claim): "has_snapshots"} and "snapshot backup" in run.text
    site.erase(snapshot)
    eventually(lambda: not site.api.list("VolumeSnapshotContent"))
    assert clean(site, policies.orphans()).ends == {name_of(claim): "done"}


def test_two_smb_volumes_of_one_folder_are_both_kept(site):
    def volume(name, folder):
        csi = {"driver": "smb.csi.k8s.io", "volumeHandle": f"files/share#{folder}#{name}#"}
        csi["volumeAttributes"] = {"source": "//files/share", "subDir": folder}
        gone = {"namespace": site.namespace, "name": name, "uid": "00000000-0000-0000-0000-000000000001"}
        made = {"pv.kubernetes.io/provisioned-by": csi["driver"]}
        return site.api.wait_for_phase(
            site.api.create(objects.volume(name, csi=csi, claimRef=gone, annotations=made)), "Released"
        )

    volume("old", "team"), volume("new", "team"), volume("alone", "other")
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({"alone": "mark"}, {"old": "in_use", "new": "in_use"})


def test_a_claim_that_argo_cd_tracks_by_its_label_is_managed(site, install):
    install("Application")
    tracked, left = (
        site.tekton_claim(labels={"app.kubernetes.io/instance": each}) for each in ("shop", "old")
    )
    site.api.create(objects.build("Application", "shop", site.api.namespace("argocd")))
    replica = site.replica(policies.orphans())
    assert [replica.alert(each) for each in (tracked, left)] == [["refused/managed"], ["acted/removed"]]


def test_a_volume_whose_driver_objects_goes_back_to_retain_at_once(site, due):
    files = site.files(due)
    site.driver.failing.add("delete")
    run = clean(site, policies.orphans())
    assert (
        site.reclaim_policy(due) == "Retain" and "the disk is busy" in run.text and "Purged" not in run.text
    )
    site.driver.failing.clear()
    site.annotate(site.volume(due), {"retry": "now"})
    consistently(lambda: site.files(due) == files, 1)
    assert site.history()[0]["state"] == "retained" and not annotation(site.volume(due), QUARANTINED)
    assert list(clean(site, policies.orphans(), policies.volumes()).left.values()) == ["driver_objects"]


@pytest.mark.parametrize(
    ("on_delete", "state", "freed"), [("archive", "retained", 0), ("delete", "purged", 2**30)]
)
def test_a_disk_that_its_driver_only_archives_is_not_called_freed(site, on_delete, state, freed):
    csi = {"driver": "nfs.csi.k8s.io", "volumeHandle": f"files#share#data##{on_delete}"}
    claim = site.static_claim(
        policy="Delete", csi=csi, annotations={"pv.kubernetes.io/provisioned-by": csi["driver"]}
    )
    replica = site.replica(policies.orphans())
    replica.remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("7d1m")
    replica.alert()
    site.erase(site.volume(claim))  # as its provisioner would
    replica.work_until(lambda: site.records()[0].settled)
    assert (site.history()[0]["state"], site.records()[0].freed_bytes) == (state, freed)


def test_a_look_at_the_files_of_another_clusters_volume_does_not_settle_that_doubt(site):
    foreign, own = site.released(2)
    site.drop(site.bind_by_hand(foreign))
    for volume in (foreign, own):
        name = site.api.reread(volume)["spec"]["claimRef"]["name"]
        site.restore_volume(volume)
        site.drop(site.annotate(site.api.get("PersistentVolumeClaim", name, site.namespace), {KEEP: None}))
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(own): "mark"}, {name_of(foreign): "from_elsewhere"})
