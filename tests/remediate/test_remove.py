"""`remove` and `keep`, for the objects that a person names."""

import pytest

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.units import format_time
from claimwatch.remediate.refusals import CannotRestore
from claimwatch.remediate.restore import take_back, work_of
from tests.lab import claimwatch, objects
from tests.remediate import policies, process
from tests.remediate.cleaning import Removing, clean, name_of, planned, remove
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, annotation
from tests.remediate.test_doubts import DOUBTS, made_again, with_a_snapshot


def as_administrator(site, *words):
    own = [] if words[0] in ("keep", "explain") else ["--state-namespace", site.state]
    return claimwatch.run(*words, "-n", site.namespace, "--kubeconfig", site.cluster.kubeconfig, *own)


@pytest.mark.parametrize("later", ["clean with no policy", "clean", "the remediator"])
def test_any_later_run_frees_what_was_removed_but_not_before_its_time(site, later):
    claim, neighbour, (volume,) = site.claim(), site.claim(), site.released()
    run = remove(site, claim, volume)
    assert run.ends == {name_of(claim): "done", name_of(volume): "done"}
    assert not site.api.list("Lease", site.state)
    site.wait_until_released(claim)
    rules = [] if later == "clean with no policy" else [policies.orphans(namespaces=["elsewhere"])]

    def run_later():
        return site.replica(*rules).alert() if later == "the remediator" else clean(site, *rules)

    site.clock.advance("6d")
    run_later()
    assert site.is_quarantined(claim) and site.stages(volume) == ["removed"]
    site.clock.advance("1d1m")
    run_later()
    site.wait_until_destroyed(claim)
    assert site.is_untouched(neighbour) and site.stages(volume) == ["purged"]


def test_one_that_is_in_use_held_or_misspelt_stops_them_all(site):
    free, used, held = site.claim("free"), site.claim("used"), site.claim("held", annotations={KEEP: "true"})
    site.pod(used, "Running")
    with pytest.raises(ClaimwatchError) as raised:
        remove(site, free, used, held, free | {"metadata": {"name": "frees"}})
    for words in (
        "nothing was changed",
        "pvc/used cannot be removed: it is in_use",
        f"pvc/held cannot be removed: {KEEP} is 'true'",
        f"there is no pvc/frees in namespace {site.namespace} (did you mean free?)",
    ):
        assert words in str(raised.value)
    assert all(map(site.is_untouched, (free, used, held))) and not site.records()


def test_a_person_sees_each_doubt_and_may_go_on_but_a_later_doubt_keeps_the_disk(site):
    doubted = {reason: site.claim() for reason in DOUBTS}
    for reason, claim in doubted.items():
        DOUBTS[reason](site, claim)
    helm = site.claim(labels={"app.kubernetes.io/managed-by": "Helm"})
    later = site.claim()
    run = remove(site, *doubted.values(), helm, later)
    assert set(run.ends.values()) == {"done"}
    for reason in (*DOUBTS, "managed"):
        assert f"DOUBT, which you overrule by going ahead: {reason}: " in run.text
    site.wait_until_released(later)
    with_a_snapshot(site, later)
    site.clock.advance("7d1m")
    clean(site)
    for claim in (*doubted.values(), helm):
        site.wait_until_destroyed(claim)
    assert site.reclaim_policy(later) == "Retain" and site.records(later)[0].status == "retained"


def test_an_overruled_doubt_covers_neither_another_lookalike_nor_a_snapshots_hold(site):
    def within(claim, name):
        csi = site.volume(claim)["spec"]["csi"]
        csi["volumeHandle"] += f"/{name}"
        site.api.create(objects.reserved_volume(name, name, "elsewhere", csi=csi))

    shared, held, plain = claims = [site.claim(name) for name in ("shared", "held", "plain")]
    files = [site.files(shared), site.files(held)]
    within(shared, "a")
    within(plain, "b")
    audit, _ = site.snapshot(held), site.snapshot(plain)
    remove(site, *claims)
    for claim in claims:
        site.wait_until_released(claim)
    within(shared, "src")
    site.annotate(audit, {KEEP: "true"})
    site.clock.advance("7d1m")
    assert clean(site).left == {"shared": "may_be_shared", "held": "held"}
    site.wait_until_destroyed(plain)
    assert [site.files(shared), site.files(held)] == files


@pytest.mark.parametrize("kind", ["claim", "volume", "snapshot"])
def test_an_outsiders_finalizer_puts_off_the_purge_unless_the_person_saw_it(site, kind):
    def subject_and_kept(name):
        claim = site.claim(storage_class=site.retaining if kind == "volume" else None)
        if kind == "snapshot":
            snapshot = site.snapshot(claim, name)
            return snapshot, site.content(snapshot)
        volume = site.volume(claim)
        if kind == "volume":
            site.drop(claim)
        return volume if kind == "volume" else claim, volume

    def add_finalizer(kept):
        others = site.api.reread(kept)["metadata"].get("finalizers", ())
        site.api.set_finalizers(site.api.reread(kept), [*others, "example.com/export"])

    (seen, kept_before), (unseen, kept_later) = map(subject_and_kept, ("seen", "unseen"))
    add_finalizer(kept_before)
    remove(site, seen, unseen)
    add_finalizer(kept_later)
    site.clock.advance("7d1m")
    run = planned(site, policies.orphans())
    assert (run.steps, run.left) == ({name_of(seen): "purge"}, {name_of(unseen): "managed"})


@pytest.mark.parametrize("first", ["until tomorrow", "for good"])
def test_an_overruled_hold_on_a_snapshots_disk_does_not_cover_a_later_one(site, first):
    claims = [site.claim() for _ in range(2)]
    snapshots = [site.snapshot(claim, name) for claim, name in zip(claims, ("later", "same"), strict=True)]
    for claim in claims:
        site.annotate(claim, {KEEP: "true" if first == "for good" else format_time(site.clock() + 86400)})
    remove(site, *snapshots)
    site.clock.advance("7d1m")
    site.annotate(
        site.volume(claims[0]) if first == "for good" else claims[0], {"example.com/legal-hold": "true"}
    )
    run = planned(site, policies.orphans())
    assert (run.steps, run.left) == ({"same": "purge"}, {"later": "held"})


def test_a_doubt_that_the_plan_did_not_show_keeps_the_claim(site):
    claim = site.claim()
    run = Removing(site, claim).make_plan()
    with_a_snapshot(site, claim)
    assert run.carry_out().ends == {name_of(claim): "refused"} and site.is_untouched(claim)


def test_a_disk_that_a_doubt_has_retained_is_freed_once_a_person_names_it(site, due):
    made_again(site, due)
    clean(site, policies.orphans())
    assert planned(site, policies.volumes()).left == {due["spec"]["volumeName"]: "namesake"}
    assert "namesake: " in remove(site, site.volume(due)).text
    site.clock.advance("7d1m")
    clean(site)
    site.wait_until_destroyed(due)


def test_a_stopped_workspace_goes_with_its_claim_and_a_running_one_does_not(site):
    stopped, running = site.workspace(stopped_days_ago=2), site.workspace(stopped_days_ago=None)
    files = site.workspace_files(stopped)
    site.upgrade(policy=policies.PRUNING)
    with pytest.raises(ClaimwatchError, match="cannot be removed: it is running"):
        remove(site, running)
    assert remove(site, stopped).ends == {name_of(stopped): "done"} and not site.api.reread(stopped)
    site.restore(stopped)
    assert site.workspace_files(stopped) == files


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
def test_what_a_killed_remove_began_is_finished_under_any_policy(site, writes):
    claim = site.claim()
    files, run = site.files(claim), Removing(site, claim).make_plan()
    run.client.dies = lambda made: len(made) == writes
    with pytest.raises(Killed):
        run.carry_out()
    clean(site, policies.volumes())
    assert site.stages(claim) == ["removed"] and site.is_quarantined(claim) and site.files(claim) == files


def test_the_command_needs_yes_and_works_beside_a_remediator(site, start_remediator):
    claim = site.claim("data")
    start_remediator(policies.orphans())
    result = as_administrator(site, "remove", "pvc/data")
    assert result.returncode == 2 and "add --yes" in result.stderr and site.is_untouched(claim)
    result = as_administrator(site, "remove", "pvc/data", "--keep-for", "6m", "--yes")
    assert result.returncode == 2 and "6min" in result.stderr and site.is_untouched(claim)
    result = as_administrator(site, "remove", "pvc", "data", "--yes")
    assert result.returncode == 0 and "Removed 1 claim" in result.stdout, result.stderr
    assert process.command(site, "restore", site.records()[0].id).returncode == 0
    assert site.is_untouched(site.api.reread(claim))


def test_keep_holds_all_or_none_withdraws_a_notice_and_never_shortens_a_hold(site):
    noticed, for_good = site.claim("noticed"), site.claim("for-good", annotations={KEEP: "true"})
    clean(site, policies.unused())
    for words, problem in (
        (["pvc/notised"], "there is no pvc/notised"),
        (["--until", "2020-01-01"], "has passed"),
        (["--until", "1.3.2999"], "not a date"),
    ):
        result = as_administrator(site, "keep", "pvc/noticed", *words)
        assert result.returncode == 2 and problem in result.stderr
        assert annotation(site.api.reread(noticed), KEEP) is None

    result = as_administrator(
        site, "keep", "pvc/noticed", "pvc/for-good", "--until=2999-03-01", "--reason=audit"
    )
    assert result.returncode == 0 and "has a longer hold" in result.stdout, result.stderr
    marks = site.api.reread(noticed)["metadata"]["annotations"]
    assert (marks[KEEP], marks[f"{KEEP}-reason"]) == ("2999-03-01", "audit") and marks[f"{KEEP}-by"]
    assert annotation(site.api.reread(for_good), KEEP) == "true"
    site.clock.advance("3d1m")
    clean(site, policies.unused())
    assert site.is_untouched(noticed) and not annotation(site.api.reread(noticed), "claimwatch.io/notice")


def test_restore_takes_back_one_rules_work_and_goes_on_past_what_cannot_come_back(site):
    first, second, taken = claims = [site.tekton_claim(with_pod=False) for _ in range(3)]
    by_hand, (volume,) = site.claim(), site.released()
    files = [site.files(each) for each in claims]
    clean(site, policies.orphans(), policies.volumes())
    remove(site, by_hand)
    site.claim(name_of(taken))
    assert "open records of rules" in process.command(site, "restore", "--rule", "orfans").stderr

    result = process.command(site, "restore", "--rule", "orphans", "--since", "2h")
    assert result.returncode == 2 and "1 object of 3 did not come back" in result.stderr, result.stderr
    assert [site.files(site.api.reread(each)) for each in (first, second)] == files[:2]
    assert site.stages(taken) == site.stages(by_hand) == site.stages(volume) == ["removed"]

    assert process.command(site, "restore", "--rule", "volumes").returncode == 0
    assert site.stages(volume) == ["abandoned"] and annotation(site.api.reread(volume), KEEP)
    assert not annotation(site.api.reread(volume), "claimwatch.io/quarantined")


def test_keep_takes_back_a_disk_that_its_provisioner_has_yet_to_delete(site):
    wanted, unwanted, living = site.claim(), site.claim(), site.claim()
    files = site.files(wanted)
    remove(site, wanted, unwanted)
    for claim in (wanted, unwanted):
        site.wait_until_released(claim)
    site.clock.advance("7d1m")
    site.driver.pause()
    planned(site).carry_out(patience=1)
    result = as_administrator(site, "keep", *(f"pv/{c['spec']['volumeName']}" for c in (wanted, living)))
    assert result.returncode == 0, result.stderr
    site.driver.resume()
    site.wait_until_destroyed(unwanted)
    assert site.volume(wanted) and site.files(wanted) == files and site.is_untouched(living)
    assert result.stdout.count("may already be erased") == 1
    clean(site)
    assert site.records(wanted)[0].status == "retained"


def test_remove_brings_the_copies_of_holds_up_to_date(site):
    lifted, held = site.claim(annotations={KEEP: "true"}), site.claim(storage_class=site.retaining)
    clean(site)
    site.annotate(lifted, {KEEP: None})
    site.annotate(held, {KEEP: "true"})
    assert remove(site, lifted).ends == {name_of(lifted): "done"}
    site.drop(held)
    assert planned(site, policies.volumes()).left == {held["spec"]["volumeName"]: "held"}


def test_of_a_name_that_a_rule_took_twice_the_newest_comes_back(site):
    for _ in range(4):
        claim = site.tekton_claim("data", with_pod=False)
        clean(site, policies.orphans())
        site.wait_until_released(claim)
        site.clock.advance("1m")  # the API server tells the time in whole seconds
    result = process.command(site, "restore", "--rule", "orphans")
    assert result.returncode == 2 and "3 objects of 4 did not come back" in result.stderr, result.stderr
    assert site.api.reread(claim)["spec"]["volumeName"] == claim["spec"]["volumeName"]
    assert sorted(each.stage for each in site.records()) == ["removed"] * 3 + ["restored"]


def test_a_purge_that_overtakes_the_restore_of_a_rule_is_not_called_undone(site, caplog):
    (volume,) = site.released()
    clean(site, policies.volumes())
    site.clock.advance("6d")
    (later,) = site.released()
    clean(site, policies.volumes())
    undo, _ = site._restorer(None)
    newer, older = site.run(work_of(undo.cluster, "volumes", None, None))
    site.clock.advance("1d1m")
    clean(site, policies.volumes())
    assert not site.api.reread(volume)
    with pytest.raises(CannotRestore, match="it was purged"):
        site.run(take_back(undo, older, None, 10))
    assert [each.name for each in site.run(work_of(undo.cluster, "volumes", None, None))] == [name_of(later)]
    assert "the window has ended for 1 object" in caplog.text
    assert "Called off" in site.run(take_back(undo, newer, None, 10))
