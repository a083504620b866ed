"""With a namespace administrator's rights, an owner sees what was removed and gets it back."""

import contextlib
import json

import pytest
from msgspec.structs import replace

from claimwatch.remediate.record import State
from tests.lab import claimwatch, objects
from tests.lab.api import account_user, unique
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.replica import Killed

RECEIPTS, REQUEST, ANSWER = "claimwatch-removed", "restore.claimwatch.io/", "answer.claimwatch.io/"


def owner_of(site, namespace):
    """Returns a function that runs claimwatch as someone who has the role `admin` there, and no other."""
    user, role = account_user("owner", namespace), {"kind": "ClusterRole", "name": "system:aggregate-to-edit"}
    for name in ("edit", "view"):  # what `admin` aggregates
        binding = {
            "roleRef": role | {"name": f"system:aggregate-to-{name}"},
            "subjects": [{"kind": "User", "name": user}],
        }
        site.api.create(objects.build("RoleBinding", unique(name), namespace, **binding))
    eventually(lambda: site.api.may(user, "list", "", "configmaps", namespace))
    kubeconfig = site.cluster.kubeconfig_for("owner", namespace)
    return lambda *words: claimwatch.run(*words, "-n", namespace, "--kubeconfig", kubeconfig)


def ask(site, record, namespace=None, name=""):
    namespace = namespace or site.namespace
    receipts = site.api.get("ConfigMap", RECEIPTS, namespace) or site.api.create(
        objects.build("ConfigMap", RECEIPTS, namespace)
    )
    site.annotate(receipts, {REQUEST + record.id: name})


def answer(site, record, namespace=None):
    marks = site.api.get("ConfigMap", RECEIPTS, namespace or site.namespace)["metadata"]["annotations"]
    assert REQUEST + record.id not in marks
    return marks[ANSWER + record.id]


def test_an_owner_objects_to_one_notice_and_gets_the_other_disk_back_from_the_next_clean(site):
    kept, lost, rule = site.claim("kept"), site.claim("lost"), policies.unused()
    files, owner = site.files(lost), owner_of(site, site.namespace)
    assert owner("history").stdout == f"No records in namespace {site.namespace}.\n"
    clean(site, rule)
    assert "claimwatch may remove it from" in " ".join(owner("explain", "pvc/kept").stdout.split())
    assert owner("keep", "pvc/kept").returncode == 0
    site.clock.advance("3d1m")
    assert clean(site, rule).ends == {"lost": "done"} and site.is_untouched(kept)

    (row,) = json.loads(owner("history", "-o", "json").stdout)["records"]
    assert (row["name"], row["undo_until"], row["disks"]) == ("lost", site.history()[0]["undo_until"], [])
    result = owner("restore", "pvc/lost", "--timeout", "1s")
    assert result.returncode == 0 and "not answered yet" in result.stdout, result.stderr
    assert "not yet answered" in owner("history").stdout

    site.clock.advance("8d")  # the run that would have purged it
    run = clean(site, rule)
    assert run.steps == {} and "as its owner has asked" in run.text
    assert site.files(site.api.reread(lost)) == files and site.stages(lost) == ["restored"]
    assert "Restored PersistentVolumeClaim lost" in owner("history").stdout


def test_a_request_that_comes_after_the_plan_stops_the_purge(site, due):
    run = planned(site, policies.orphans())
    ask(site, site.records()[0])
    assert run.steps == {name_of(due): "purge"} and run.carry_out().ends != {name_of(due): "done"}
    assert site.stages(due) == ["restored"] and site.files(site.api.reread(due))


@pytest.mark.parametrize("misspelt", [False, True])
def test_a_request_may_give_the_claims_name(site, due, misspelt):
    ask(site, replace(site.records()[0], id=name_of(due) + "x" * misspelt))
    clean(site, policies.orphans())
    assert (site.stages(due) == ["restored"]) is not misspelt


def test_a_request_that_cannot_be_met_is_answered_and_starts_the_window_again(site, due):
    (record,), files, replica = site.records(), site.files(due), site.replica(policies.orphans())
    ask(site, record, name="Not A Name")
    replica.alert()
    assert "is not a name" in answer(site, record) and site.is_quarantined(due)
    assert site.records()[0].keep_until > site.clock() + 6 * 86400

    site.claim(name_of(due))
    for name, words in (("", "choose another name with --as"), ("old", "Restored PersistentVolumeClaim old")):
        ask(site, record, name=name)
        replica.work_until(
            lambda words=words: words in str(site.api.get("ConfigMap", RECEIPTS, site.namespace))
        )
    assert site.files(site.api.get(due["kind"], "old", site.namespace)) == files


def test_a_request_that_cannot_be_met_calls_off_a_purge_that_was_cut_short(site, due):
    replica = site.replica(policies.orphans())
    replica.client.dies = lambda _: site.records()[0].state is State.PURGING
    with contextlib.suppress(Killed):
        replica.alert()
    assert site.records()[0].state is State.PURGING and site.is_quarantined(due)
    ask(site, site.records()[0], name="data_old")
    site.replica(policies.orphans()).alert()
    assert site.stages(due) == ["removed"] and site.is_quarantined(due)

    site.clock.advance("7d1m")
    site.replica(policies.orphans()).alert()
    site.wait_until_destroyed(due)


@pytest.mark.parametrize("asker", ["a neighbour", "a later namespace of that name"])
def test_nobody_else_gets_the_disk_or_learns_of_it(site, asker):
    claim = site.claim()
    remove(site, claim)
    (record,) = site.records()
    place = site.namespace
    if asker == "a neighbour":
        place = site.api.namespace("other")
        result = owner_of(site, place)("restore", f"pv/{claim['spec']['volumeName']}")
        assert result.returncode == 2 and "forbidden" in result.stderr
    else:
        site.api.delete(site.api.get("ConfigMap", RECEIPTS, place))
        site.api.delete(namespace := site.api.get("Namespace", place))
        site.finalize(namespace)
        site.api.create(objects.build("Namespace", place))
    for _ in range(2):  # the first run notes the namespace as it is now
        ask(site, record, place)
        clean(site)
        assert "has no such removal" in answer(site, record, place)
    assert not site.api.get("ConfigMap", RECEIPTS, place).get("data")
    assert not site.api.list(claim["kind"], place) and site.is_quarantined(claim)


def test_the_list_goes_with_its_last_record_and_a_dry_run_grants_nothing(site, due):
    ask(site, site.records()[0])
    site.replica(policies.orphans(), mode="dry-run").alert()
    assert site.stages(due) == ["removed"]
    clean(site)
    assert site.stages(due) == ["restored"]
    site.clock.advance("31d")
    clean(site)
    assert not site.records() and not site.api.get("ConfigMap", RECEIPTS, site.namespace)


def test_a_volume_that_a_neighbour_has_had_since_does_not_come_back_with_their_files(site):
    lent, untouched, home = site.claim("lent"), site.claim("untouched"), site.namespace
    remove(site, lent, untouched)
    site.wait_until_released(lent)
    replica = site.replica()
    replica.look()
    site.namespace = other = site.api.namespace("other")
    site.api.patch(site.volume(lent), {"spec": {"claimRef": {"namespace": other}}})
    site.drop(site.bind_by_hand(site.volume(lent)))
    site.namespace = home
    for record in site.records():
        ask(site, record)
    replica.alert(look=False)
    assert not site.api.reread(lent) and site.is_untouched(site.api.reread(untouched))
    said = answer(site, site.records(lent)[0])
    assert "has since been given to another namespace" in said and other not in said


def test_a_remediator_with_older_records_leaves_a_new_removal_listed(site):
    replica, claim = site.replica(), site.claim()
    replica.alert()
    remove(site, claim)
    site.clock.advance("31s")
    replica.alert()
    listed = site.api.get("ConfigMap", RECEIPTS, site.namespace)
    assert listed and list(listed["data"]) == [site.records()[0].id]


def test_a_disk_that_a_neighbour_now_uses_through_a_second_volume_does_not_come_back(site):
    shared, own = site.claim("shared"), site.claim("own")
    files = site.files(shared)
    remove(site, shared, own)
    site.wait_until_released(shared)
    site.twin(shared)
    site.api.create(objects.claim("mine", site.namespace, volumeName=own["spec"]["volumeName"]))
    for record in site.records():
        ask(site, record)
    clean(site)
    assert not site.api.reread(shared) and site.is_quarantined(shared) and site.files(shared) == files
    said = answer(site, site.records(shared)[0])
    assert "something else now uses its disk" in said and "rescue" not in said
    assert site.stages(own) == ["restored"]
