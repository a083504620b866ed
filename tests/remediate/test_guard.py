"""The API server guards the undo, and nothing is removed until it is seen to."""

import copy
import dataclasses

import pytest
import yaml

from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate import admission
from claimwatch.remediate.manifests import ADMISSION_BINDINGS, ADMISSION_POLICIES
from tests.lab import guard
from tests.lab.guard import is_refused
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned
from tests.remediate.site import FLIP, annotation, try_purge

PROVISIONED_BY, FIRST_PROVISIONER = "pv.kubernetes.io/provisioned-by", "claimwatch.io/original-provisioner"
MAKE_GUARD = [{"apiGroups": [ADMISSION_POLICIES.group], "resources": ["*"], "verbs": ["create"]}]


def path_of(resource):
    return "/" + "/".join(resource.path("", admission.NAME))


def test_a_backup_that_is_applied_again_destroys_nothing(site):
    claim = site.tekton_claim(with_pod=False)
    files, export = site.files(claim), site.backup_of(site.volume(claim))
    clean(site, policies.orphans())
    site.wait_until_released(claim)
    volume = site.volume(claim)
    assert annotation(volume, PROVISIONED_BY) == site.driver.name
    for command in ("apply", "replace"):
        with pytest.raises(AssertionError, match=f"claimwatch restore pv/{name_of(volume)}"):
            site.cluster.kubectl(command, "-f-", stdin=yaml.safe_dump(export))
    assert is_refused(lambda: site.api.delete(volume))

    site.restore(claim)
    assert site.files(claim) == files and site.is_untouched(site.api.reread(claim))


def test_with_no_guard_nothing_is_removed_and_both_drivers_say_how_to_get_it(site):
    claim, (volume,), rules = site.tekton_claim(), site.released(), (policies.orphans(), policies.volumes())
    guard.remove(site.api)
    replica, run = site.replica(*rules), clean(site, *rules)
    assert replica.alert(claim, volume) == ["refused/unguarded"] * 2 and replica.client.writes == []
    assert (run.steps, set(run.left.values())) == ({}, {"unguarded"}) and site.is_untouched(claim)
    assert all("install the chart" in text for text in (run.text, replica.decisions[0]["detail"]))

    site.api.grant(site.user, MAKE_GUARD)
    dry = planned(site, *rules, mode="dry-run")
    assert "Create the admission policy" in dry.text and dry.client.writes == []
    assert set(clean(site, *rules).ends.values()) == {"done"}
    assert is_refused(lambda: site.api.patch(site.volume(claim), FLIP))


@pytest.mark.parametrize(
    ("resource", "edit"),
    [
        (ADMISSION_BINDINGS, {"validationActions": ["Warn"]}),
        (ADMISSION_BINDINGS, {"matchResources": {"objectSelector": {"matchLabels": {"a": "b"}}}}),
        (ADMISSION_POLICIES, {"matchConditions": [{"name": "no", "expression": "object != null"}]}),
    ],
)
def test_a_guard_that_someone_has_edited_stops_every_removal(site, resource, edit):
    claim = site.tekton_claim()
    run = planned(site, policies.orphans())
    site.api.request("PATCH", path_of(resource), {"spec": edit}, "application/merge-patch+json")
    assert run.carry_out().ends == {name_of(claim): "refused"} and site.is_untouched(claim)
    assert f"kubectl delete {resource.kind.lower()} {admission.NAME}" in run.text


def test_a_guard_that_is_there_but_not_enforced_stops_every_removal(site, monkeypatch):
    """As where the admission plugin is off: the objects are as expected, and refuse nothing."""
    claim, binding = site.tekton_claim(), copy.deepcopy(admission.GUARD[ADMISSION_BINDINGS])
    binding["spec"]["validationActions"] = ["Audit"]
    monkeypatch.setitem(admission.GUARD, ADMISSION_BINDINGS, binding)
    site.api.request("PATCH", path_of(ADMISSION_BINDINGS), binding, "application/merge-patch+json")
    guard.wait(site.api, in_force=False)
    replica = site.replica(policies.orphans())
    assert replica.alert(claim) == ["refused/unguarded"] and site.is_untouched(claim)
    assert "does not enforce" in replica.decisions[0]["detail"]


def test_a_volume_that_has_just_gone_does_not_fail_the_trial_of_the_guard(site):
    site.released(2)
    cleanup = planned(site, policies.volumes()).cleanup
    gone = site.api.get("PersistentVolume", next(iter(cleanup._store.every(VOLUMES.key))).name)
    site.api.delete(gone)
    eventually(lambda: site.api.reread(gone) is None)
    assert site.run(admission.why_unguarded(cleanup.cluster.reader, cleanup._store)) == ""


def test_an_account_that_may_not_read_the_guard_is_told_the_right(site):
    claim = site.tekton_claim()
    site.forbid(ADMISSION_POLICIES.plural, ADMISSION_POLICIES.group)
    eventually(lambda: "grant get on validatingadmissionpolicies" in planned(site, policies.orphans()).text)
    assert clean(site, policies.orphans()).left == {name_of(claim): "unguarded"}


def test_a_cluster_older_than_the_guard_is_named(site, monkeypatch):
    older = dataclasses.replace(ADMISSION_POLICIES, version="v9")
    monkeypatch.setattr(admission, "ADMISSION_POLICIES", older)
    monkeypatch.setattr(admission, "GUARD", {older: admission.GUARD[ADMISSION_POLICIES]})
    claim = site.tekton_claim()
    run = clean(site, policies.orphans())
    assert "needs Kubernetes 1.30" in run.text and site.is_untouched(claim)


def disguise(site, claim):
    """Leaves its volume as the release before the guard did."""
    site.annotate(
        site.volume(claim), {PROVISIONED_BY: "claimwatch.io/quarantine", FIRST_PROVISIONER: site.driver.name}
    )


def test_an_older_quarantine_gets_its_provisioner_back_only_once_the_guard_holds(site):
    claim, replica = site.tekton_claim(), site.replica(policies.orphans())
    replica.remove(claim)
    disguise(site, claim)
    guard.remove(site.api)
    replica.alert()
    assert annotation(site.volume(claim), PROVISIONED_BY) != site.driver.name
    guard.install(site.api)
    replica.alert()
    volume = site.volume(claim)
    assert annotation(volume, PROVISIONED_BY) == site.driver.name and not annotation(
        volume, FIRST_PROVISIONER
    )


@pytest.mark.parametrize("end", ["restore", "purge"])
def test_an_older_quarantine_restores_and_purges_with_no_guard(site, due, end):
    files = site.files(due)
    disguise(site, due)
    guard.remove(site.api)
    if end == "restore":
        site.restore(due)
        assert site.is_untouched(site.api.reread(due)) and site.files(due) == files
    else:
        assert try_purge(site) == ["acted/purged"]
        site.wait_until_destroyed(due)


@pytest.mark.parametrize("since", ["restored", "bound by hand", "retained in doubt"])
def test_a_backup_that_is_applied_after_the_quarantine_destroys_nothing_either(site, since):
    claim, rule = site.tekton_claim(with_pod=False), policies.orphans()
    files, export = site.files(claim), site.backup_of(site.volume(claim))
    clean(site, rule)
    site.wait_until_released(claim)
    if since == "restored":
        site.restore(claim)
    elif since == "bound by hand":
        site.bind_by_hand(site.volume(claim))
    else:
        site.claim(name_of(claim))
        site.clock.advance("7d1m")
    clean(site, rule)
    with pytest.raises(AssertionError, match=admission.NAME):
        site.cluster.kubectl("apply", "-f-", stdin=yaml.safe_dump(export))
    assert site.files(claim) == files
    if since == "restored":  # and its owner can still delete it as any other
        site.annotate(site.volume(claim), {"claimwatch.io/restored-from": None})
        site.api.patch(site.volume(claim), {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
        with pytest.raises(AssertionError, match=admission.NAME):
            site.cluster.kubectl("apply", "-f-", stdin=yaml.safe_dump(export))
        site.api.delete(site.api.reread(claim))
        site.wait_until_destroyed(claim)
