"""`reclaim_volume`, and `restore pv/NAME`."""

import contextlib
import time
from collections import Counter

import pytest

from claimwatch.model.units import format_time
from claimwatch.remediate.refusals import CannotRestore
from claimwatch.remediate.server.metrics import WorkerMetrics
from tests.lab import objects
from tests.lab.api import unique
from tests.lab.guard import is_refused
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.replica import Killed
from tests.remediate.site import FLIP, KEEP, QUARANTINED, annotation

PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"


def former_name(volume):
    return volume["spec"]["claimRef"]["name"]


def is_as_it_was(site, volume):
    current = site.api.reread(volume)
    ours = {key for key in current["metadata"]["annotations"] if key.startswith("claimwatch.io/")}
    unlocked = annotation(current, PROVISIONED_BY) == site.driver.name
    return (
        unlocked
        and {key for key in ours if "/inherited-" not in key}
        <= {KEEP, "claimwatch.io/rebound-to", "claimwatch.io/restored-from"}
        and current["spec"]["persistentVolumeReclaimPolicy"] == "Retain"
    )


def deadlines(replica):
    families = WorkerMetrics(replica.worker, lambda: True, Counter()).collect()
    samples = (sample for family in families for sample in family.samples)
    return {
        (each.labels["namespace"], each.labels["persistentvolume"]): format_time(each.value)
        for each in samples
        if each.name.endswith("volume_notice_deadline_timestamp_seconds")
    }


def attach(site, volume):
    spec = {"attacher": "lab", "nodeName": objects.NODE, "source": {"persistentVolumeName": name_of(volume)}}
    site.api.create(objects.build("VolumeAttachment", unique("attachment"), spec=spec))


def share(site, volume):
    site.api.create(objects.reserved_volume(unique("twin"), "x", "elsewhere", csi=volume["spec"]["csi"]))


def ask_for(site, volume):
    site.api.create(objects.claim(unique("rescue"), site.api.namespace(), volumeName=name_of(volume)))


def own_a_claim(site, volume):
    site.api.create(objects.claim("x", site.api.namespace(), ownerReferences=objects.owned_by(volume)))


def wait_for_its_claim(site, volume):
    site.api.create(objects.pod(unique("app"), site.namespace, [former_name(volume)]))


WANTS = [
    (lambda site, volume: site.annotate(volume, {KEEP: "true"}), "held"),
    (attach, "in_use"),
    (share, "in_use"),
    (ask_for, "in_use"),
    (wait_for_its_claim, "in_use"),
    (lambda site, volume: site.annotate(volume, {PROVISIONED_BY: None}), "static"),
    (own_a_claim, "owns_others"),
    (lambda site, volume: site.annotate(volume, {"meta.helm.sh/release-name": "shop"}), "managed"),
]


def test_an_alert_marks_a_volume_and_only_its_wait_frees_the_disk(site):
    (volume,), replica = site.released(), site.replica(policies.volumes())
    files = site.files(volume)
    assert replica.alert(volume) == ["acted/marked"]
    marked, (row,) = site.api.reread(volume), site.history()
    assert (row["state"], row["namespace"]) == ("marked", site.namespace)
    assert annotation(marked, "claimwatch.io/keep-until") == row["undo_until"]
    assert f"ask whoever runs claimwatch in namespace {site.state}" in annotation(
        marked, "claimwatch.io/reclaim"
    )
    assert deadlines(replica) == {(site.namespace, name_of(volume)): row["undo_until"]}
    (event,) = site.api.list("Event", "default", fieldSelector="reason=Marked")
    assert event["involvedObject"]["uid"] == volume["metadata"]["uid"]

    site.clock.advance("6d23h")
    assert is_refused(lambda: site.api.patch(volume, FLIP))
    assert replica.alert() == [] and site.files(volume) == files
    assert replica.alert(volume) == ["refused/verdict_changed"]
    site.clock.advance("2h")
    assert replica.alert() == ["acted/purged"]
    replica.work_until(lambda: site.history()[0]["state"] == "purged")
    assert site.api.reread(volume) is None and not site.driver.folder(volume).exists()
    assert deadlines(replica) == {}


def test_a_notice_comes_before_the_mark_and_asks_nothing_that_the_owner_may_not_do(site):
    (volume,), replica = site.released(), site.replica(policies.volumes(notice="3d"))
    assert replica.alert(volume) == ["noticed/notice"]
    assert "to keep it, ask whoever runs claimwatch" in replica.decisions[0]["detail"]
    assert list(deadlines(replica)) == [(site.namespace, name_of(volume))]
    assert replica.alert(volume) == ["refused/notice_running"]
    site.clock.advance("3d1m")
    assert replica.alert(volume) == ["acted/marked"]
    replica.alert()
    assert list(deadlines(replica).values()) == [site.history()[0]["undo_until"]]
    assert not site.api.list("Event", "default", fieldSelector="reason=NoticeWithdrawn")


def test_a_volume_whose_namespace_is_gone_is_covered_only_by_name(site):
    (volume,), namespace = site.released(), site.api.get("Namespace", site.namespace)
    not_production = {"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["production"]}]}
    by_label = policies.volumes(namespace_selector=not_production)
    assert planned(site, by_label).steps == {name_of(volume): "mark"}
    site.api.delete(namespace)
    eventually(lambda: site.finalize(namespace))
    assert planned(site, by_label).steps == {}
    assert clean(site, policies.volumes()).ends == {name_of(volume): "done"}
    site.clock.advance("7d1m")
    assert planned(site, by_label).left == {name_of(volume): "no_rule"}
    assert clean(site, policies.volumes()).steps == {name_of(volume): "purge"}
    eventually(lambda: not site.driver.folder(volume).exists())


def test_a_later_namespace_of_that_name_brings_no_volume_within_a_selectors_reach(site):
    (earlier,), namespace = site.released(), site.api.get("Namespace", site.namespace)
    site.api.delete(namespace)
    eventually(lambda: site.finalize(namespace))
    time.sleep(1)  # the API server's times are whole seconds
    site.api.create(objects.build("Namespace", site.namespace, labels={"tier": "dev"}))
    (own,) = site.released()
    assert planned(site, policies.volumes(namespace_selector={"tier": "dev"})).steps == {name_of(own): "mark"}
    assert planned(site, policies.volumes()).steps.keys() == {name_of(earlier), name_of(own)}


def test_a_volume_that_is_wanted_or_static_is_never_marked(site):
    free, replaced, *wanted = volumes = site.released(2 + len(WANTS))
    site.pod(site.claim(former_name(replaced)), "Running")
    for volume, (want, _) in zip(wanted, WANTS, strict=True):
        want(site, volume)
    expected = {name_of(volume): reason for volume, (_, reason) in zip(wanted, WANTS, strict=True)}
    expected[name_of(replaced)] = "namesake"

    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(free): "mark"}, expected)
    replica = site.replica(policies.volumes())
    replica.alert(*volumes)
    assert {each["name"]: each["reason"] for each in replica.decisions} == expected | dict.fromkeys(
        run.steps, "marked"
    )
    assert not any(annotation(site.api.reread(each), QUARANTINED) for each in wanted)


def test_a_static_volume_that_names_a_provisioner_is_left_to_a_person(site):
    def released(name, provisioner=site.driver.name):
        """On a disk that was there before it. Its name may have the start of its claim's UID."""
        (seed,) = site.released()
        site.erase(seed)
        claim = site.api.create(objects.claim(unique("share"), site.namespace))
        name = name.format(claim["metadata"]["uid"].replace("-", "")[:10])
        made = {"csi": seed["spec"]["csi"], "annotations": {PROVISIONED_BY: provisioner}}
        volume = site.api.create(objects.volume(name, **made))
        site.api.patch(claim, {"spec": {"volumeName": name}})
        site.api.delete(site.api.wait_for_phase(claim, "Bound"))
        return site.api.wait_for_phase(volume, "Released"), site.driver.folder(seed)

    (static, wanted), (shortened, unwanted) = released("azurefile"), released("k8s-{}")
    local, _ = released("local-pv-1a2b3c4d", "local-volume-provisioner-node-1")
    run = clean(site, policies.volumes())
    assert run.steps == {name_of(shortened): "mark"}
    assert run.left == dict.fromkeys(("azurefile", name_of(local)), "from_elsewhere")
    site.clock.advance("7d1m")
    clean(site, policies.volumes())
    eventually(lambda: not unwanted.exists())
    assert wanted.exists() and is_as_it_was(site, static)

    assert remove(site, static).ends == {"azurefile": "done"}
    site.clock.advance("7d1m")
    clean(site)
    eventually(lambda: not wanted.exists())


@pytest.mark.parametrize("seen", ["in its wait", "only by the purge"])
def test_a_volume_that_is_wanted_during_its_wait_keeps_its_disk(site, seen):
    free, rebound, *wanted = volumes = site.released(2 + len(WANTS))
    files, rule = [site.files(each) for each in volumes[1:]], policies.volumes()
    assert set(clean(site, rule).ends.values()) == {"done"}
    site.clock.advance("7d1m")
    run = planned(site, rule) if seen == "only by the purge" else None
    for volume, (want, _) in zip(wanted, WANTS, strict=True):
        want(site, volume)
    site.api.patch(rebound, {"spec": {"claimRef": {"uid": None, "resourceVersion": None}}})
    claim = objects.claim(former_name(rebound), site.namespace, site.retaining, volumeName=name_of(rebound))
    site.api.wait_for_phase(site.api.create(claim), "Bound")

    run = (run or planned(site, rule)).carry_out()
    assert [name for name, end in run.ends.items() if end == "done"] == [name_of(free)]
    eventually(lambda: not site.driver.folder(free).exists())
    clean(site, rule)
    assert [site.files(each) for each in volumes[1:]] == files
    assert all(is_as_it_was(site, each) for each in (rebound, *wanted[:5]))

    # A later wait runs in full.
    site.annotate(wanted[0], {KEEP: None})
    assert clean(site, rule).steps == {name_of(wanted[0]): "mark"}


def test_a_narrowed_rule_or_a_namespaces_hold_stops_the_purge(site):
    (volume,), rule = site.released(), policies.volumes()
    clean(site, rule)
    site.clock.advance("7d1m")
    for narrower in ({"namespaces": ["*", f"!{site.namespace}"]}, {"selector": {"scratch": "yes"}}):
        assert planned(site, rule | narrower).left == {name_of(volume): "no_rule"}
    assert planned(site, rule).steps == {name_of(volume): "purge"}
    site.annotate(site.api.get("Namespace", site.namespace), {KEEP: "true"})
    assert clean(site, rule).left == {name_of(volume): "held"} and site.files(volume)


def test_a_second_install_leaves_the_mark_and_the_longer_wait_alone(site):
    (volume,), other = site.released(), site.second_install()
    clean(site, policies.volumes(keep_for="30d"))
    site.clock.advance("8d")
    assert clean(other, policies.volumes(keep_for="1s")).steps == {}
    assert "another install" in " ".join(other.restore_volume(volume))
    assert annotation(site.api.reread(volume), QUARANTINED) == site.records()[0].id
    clean(site, policies.volumes(keep_for="30d"))
    assert is_as_it_was(site, volume) and site.files(volume)


def restore_despite_kills(site, volume, namespace, name):
    """Kills at each write that no earlier attempt reached in the same way, and returns those."""
    seen = []

    def dies(writes):
        is_new = writes not in seen
        seen.extend([list(writes)] if is_new else [])
        return is_new

    def restored():
        with contextlib.suppress(Killed):
            return site.restore_volume(volume, namespace, name, dies=dies)

    eventually(restored)
    return [writes[-1] for writes in seen]


def test_any_released_volume_can_be_bound_even_if_the_restore_is_killed_after_each_write(site):
    plain, marked = site.released(2)
    site.annotate(plain, {KEEP: "true"})
    clean(site, policies.volumes())
    elsewhere = site.api.namespace()
    for volume, place in ((plain, (None, None)), (marked, (elsewhere, "rescued"))):
        files = site.files(volume)
        assert "POST persistentvolumeclaims" in restore_despite_kills(site, volume, *place)
        claim = site.api.get(
            "PersistentVolumeClaim", place[1] or former_name(volume), place[0] or site.namespace
        )
        assert claim["status"]["phase"] == "Bound" and site.files(claim) == files
        assert annotation(claim, KEEP) and is_as_it_was(site, volume)
    (row,) = site.history()
    assert (row["state"], row["note"]) == ("abandoned", f"it was bound to claim {elsewhere}/rescued")


def test_a_restore_that_is_cut_short_after_its_first_write_stops_a_purge_that_is_due(site):
    (asked, free), rule = site.released(2), policies.volumes()
    clean(site, rule)
    site.clock.advance("7d1m")
    with pytest.raises(Killed):
        site.restore_volume(asked, dies=lambda writes: True)
    run = planned(site, rule)
    assert (run.steps, run.left) == ({name_of(free): "purge"}, {name_of(asked): "held"})


def test_the_volume_of_a_removed_claim_comes_back_through_its_record(site):
    claim = site.tekton_claim(labels={"app": "shop"})
    site.replica(policies.orphans()).remove(claim)
    site.restore_volume(site.volume(claim))
    back = site.api.reread(claim)
    assert back["metadata"]["labels"] == {"app": "shop"} and site.is_untouched(back)
    assert site.stages(claim) == ["restored"]


def test_a_restore_that_cannot_finish_changes_nothing(site):
    (volume,) = site.released()
    living = site.claim(annotations={"claimwatch.io/restored-from": f"pv/{name_of(volume)}"})
    full = site.api.namespace()
    hard = {"persistentvolumeclaims": "0"}
    site.api.create(
        objects.build("ResourceQuota", "none", full, spec={"hard": hard}, status={"hard": hard, "used": hard})
    )
    for subject, namespace, name, problem in (
        (objects.volume("absent"), None, None, "there is no volume absent"),
        (site.volume(living), None, "copy", f"belongs to claim {site.namespace}/{name_of(living)}"),
        (volume, None, name_of(living), "never overwrites"),
        (volume, "absent", None, "namespace absent is deleted"),
        (volume, full, None, "nothing was changed: .*quota"),
    ):
        with pytest.raises(CannotRestore, match=problem):
            site.restore_volume(subject, namespace, name, dies=lambda writes: True)


def test_a_hold_on_the_record_outlives_a_wait_that_is_called_off(site):
    (held, plain), rule = site.released(2), policies.volumes()
    clean(site, rule)
    site.annotate(site.api.get("Secret", site.records(held)[0].id, site.state), {KEEP: "true"})
    pods = [site.pod({"metadata": {"name": former_name(each)}}) for each in (held, plain)]
    clean(site, rule)
    for pod in pods:
        site.erase(pod)
    site.clock.advance("1d")
    assert planned(site, rule).steps == {name_of(plain): "mark"}
    assert annotation(site.api.reread(held), KEEP) == "true"


@pytest.mark.parametrize(
    ("manager", "name", "finalizers"),
    [
        ("kubectl-create", "pvc-", []),
        ("kubectl-create", "csi-", []),
        ("ansible", "pvc-", ["kubernetes.io/pv-protection"]),
    ],
)
def test_a_volume_that_was_made_from_an_export_is_left_to_a_person(site, manager, name, finalizers):
    original, resized = site.released(2)
    export, volumes = site.backup_of(original), "/api/v1/persistentvolumes"
    export["metadata"] |= {"name": name + export["spec"]["claimRef"]["uid"], "finalizers": finalizers}
    site.erase(original)
    copied = site.api.request("POST", f"{volumes}?fieldManager={manager}", export)
    site.api.wait_for_phase(copied, "Released")
    edited = site.api.reread(resized)
    edited["spec"]["capacity"]["storage"] = "9Gi"
    site.api.request("PUT", f"{volumes}/{name_of(resized)}?fieldManager=kubectl-edit", edited)
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(resized): "mark"}, {name_of(copied): "from_elsewhere"})


@pytest.mark.parametrize("look", ["look", "db"])
def test_a_look_under_another_name_keeps_the_volume(site, look):
    claim = site.claim("db", site.retaining)
    site.drop(claim)
    site.restore_volume(volume := site.volume(claim), site.namespace, look)
    site.drop(site.api.get("PersistentVolumeClaim", look, site.namespace))
    run = planned(site, policies.volumes())
    assert run.steps | run.left == {name_of(volume): "mark" if look == "db" else "from_elsewhere"}


def test_a_volume_that_was_pointed_at_another_claim_is_left_to_a_person(site):
    pointed, plain = site.released(2)
    site.cluster.kubectl("patch", "pv", name_of(pointed), "-p", '{"spec": {"claimRef": {"name": "look"}}}')
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(pointed): "from_elsewhere"})


@pytest.mark.parametrize("held", [True, False])
def test_an_older_export_does_not_defeat_a_hold_on_a_volumes_record(site, held):
    (volume,), rule = site.released(), policies.volumes()
    export = site.backup_of(volume)
    clean(site, rule)
    site.annotate(site.api.get("Secret", site.records(volume)[0].id, site.state), {KEEP: str(held)})
    site.api.request("PUT", f"/api/v1/persistentvolumes/{name_of(volume)}", export)
    clean(site, rule)
    run = planned(site, rule)
    assert run.steps | run.left == {name_of(volume): "held" if held else "mark"}


@pytest.mark.parametrize("held", [True, False])
def test_a_hold_on_the_record_outlasts_a_quarantine_that_a_person_ends(site, held):
    claim = site.claim(storage_class=site.retaining)
    remove(site, claim)
    site.wait_until_released(claim)
    site.annotate(site.api.get("Secret", site.records(claim)[0].id, site.state), {KEEP: str(held)})
    volume = site.annotate(site.volume(claim), {"claimwatch.io/quarantined": None})
    clean(site)
    run = planned(site, policies.volumes())
    assert run.steps | run.left == {name_of(volume): "held" if held else "mark"}
