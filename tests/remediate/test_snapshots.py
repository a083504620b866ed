"""`reclaim_snapshot`, and the quarantine of a pruned workspace's snapshot."""

import contextlib
import json
from types import SimpleNamespace

import pytest

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.snapshots import BEING_DELETED
from claimwatch.model.units import parse_time
from claimwatch.remediate.refusals import CannotRestore
from tests.lab import objects
from tests.lab.api import unique
from tests.lab.controller import checksums, dig
from tests.lab.guard import is_refused
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, QUARANTINED, annotation, fill, mark_on
from tests.remediate.test_crashes import Reaper
from tests.remediate.test_other_operators import let_search_databases
from tests.remediate.test_remove import as_administrator

RULE = policies.snapshots()
PRUNE = policies.stale(snapshot_class="lab")
TO_DELETE = {"spec": {"deletionPolicy": "Delete"}}


def filled_from(site, snapshot, storage_class=None):
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name_of(snapshot)}
    claim = objects.claim(
        unique("new"), site.namespace, storage_class or site.storage_class, dataSource=source
    )
    return site.api.create(claim)


def imported(site, content, name="rescue"):
    """A second content for the same data."""
    source = {"snapshotHandle": content["status"]["snapshotHandle"]}
    place = {"namespace": site.namespace, "name": name}
    spec = content["spec"] | {"deletionPolicy": "Retain", "source": source, "volumeSnapshotRef": place}
    spec.pop("volumeSnapshotClassName", None)
    return site.api.create(objects.build("VolumeSnapshotContent", unique(name), spec=spec))


def clean_after_notice(site, rule=RULE):
    assert set(clean(site, rule).steps.values()) == {"notice"}
    site.clock.advance("3d1m")
    return clean(site, rule)


class Old:
    """A snapshot of a month ago, of a claim whose files have changed since."""

    def __init__(self, site, **extra):
        self.claim = site.claim()
        self.snapshot = site.snapshot(self.claim, "old", **extra)
        self.folder, self.files = site.driver.folder(self.snapshot), site.files(self.claim)
        fill(site.driver.folder(self.claim))
        site.clock.advance("31d")

    @property
    def is_intact(self):
        return checksums(self.folder) == self.files


@pytest.fixture
def old(site):
    return Old(site)


@pytest.fixture
def removed(site, old):
    assert remove(site, old.snapshot).ends == {"old": "done"}
    # The controller's last write, which would otherwise race with a test's own.
    eventually(lambda: annotation(site.content(old.snapshot), BEING_DELETED))
    return old


def test_it_goes_after_its_notice_and_a_claim_made_from_its_restore_has_the_files(site, old):
    assert clean_after_notice(site).ends == {"old": "done"}
    assert site.api.reread(old.snapshot) is None and old.is_intact
    assert site.history()[0]["undo_until"]

    site.restore(old.snapshot)
    back = site.api.reread(old.snapshot)
    assert site.files(filled_from(site, back)) == old.files and annotation(back, KEEP)
    eventually(lambda: site.content(old.snapshot) is None)
    content = site.content(back)
    assert content["spec"]["deletionPolicy"] == "Retain" and not mark_on(content) and old.is_intact


def test_the_webhook_removes_it_and_the_purge_frees_its_data_but_not_before_its_time(site, old):
    replica = site.replica(RULE)
    replica.remove(old.snapshot)
    site.clock.advance("6d")
    assert replica.alert() == [] and old.is_intact
    site.clock.advance("1d1m")
    site.driver.failing.add("delete")
    replica.alert()
    assert site.history()[0]["state"] == "purging"
    site.driver.failing.clear()
    replica.work_until(lambda: site.history()[0]["state"] == "purged")
    assert not old.folder.exists() and site.records()[0].freed_bytes == site.records()[0].bytes > 0


def test_the_guard_keeps_its_content(site, removed):
    content = site.content(removed.snapshot)
    unmark = {"metadata": {"annotations": {QUARANTINED: None}}}
    assert is_refused(lambda: site.api.delete(content))
    assert is_refused(lambda: site.api.patch(content, TO_DELETE))
    assert is_refused(lambda: site.api.patch(content, TO_DELETE | unmark))
    site.api.patch(content, unmark)
    assert not is_refused(lambda: site.api.patch(content, TO_DELETE, dryRun="All"))

    site.clock.advance("7d1m")
    clean(site)
    assert site.history()[0]["state"] == "retained" and removed.is_intact


def test_a_retain_content_stays_and_the_plan_says_so(site):
    old = Old(site, volumeSnapshotClassName="retain")
    assert "its data stays even after the purge" in remove(site, old.snapshot).text
    site.clock.advance("7d1m")
    assert "Retain keeps content" in clean(site).text
    assert site.history()[0]["state"] == "retained" and old.is_intact
    assert not mark_on(site.content(old.snapshot))


def test_the_newest_of_each_claim_stay(site):
    busy, quiet = site.claim(), site.claim()
    for name, claim in (("a", busy), ("b", busy), ("c", busy), ("only", quiet)):
        site.snapshot(claim, name)
    site.clock.advance("31d")
    run = planned(site, policies.snapshots(keep_newest=2))
    assert run.steps == {"a": "notice"} and run.left == dict.fromkeys(("b", "c", "only"), "among_newest")


def test_the_last_copy_of_a_claim_that_is_gone_is_a_doubt_that_a_person_may_overrule(site):
    claim = site.claim()
    older, last = site.snapshot(claim, "a"), site.snapshot(claim, "b")
    site.erase(claim)
    run = planned(site, RULE)
    assert (run.steps, run.left) == ({"a": "notice"}, {"b": "last_copy"})

    assert remove(site, older, last).text.count("may be the last copy") == 2
    site.clock.advance("7d1m")
    assert clean(site).ends == {"a": "done", "b": "done"}
    assert not site.driver.folder(older).exists() and not site.driver.folder(last).exists()


def test_a_storage_clock_that_runs_ahead_does_not_pass_a_new_claim_for_the_source(site):
    reset = site.claim("db")
    for snapshot in (site.snapshot(reset, "last"), site.snapshot(site.claim(), "plain")):
        site.api.set_status(snapshot, {"creationTime": objects.ago(minutes=-2)})
    site.erase(reset)
    site.claim("db")
    site.clock.advance("31d")
    run = planned(site, RULE)
    assert (run.steps, run.left) == ({"plain": "notice"}, {"last": "last_copy"})


@pytest.mark.parametrize(
    "looked_after_by",
    [
        *(
            "an owner",
            "a schedule",
            "an operator",
            "a janitor",
            "a retention",
            "a janitor of contents",
            "Helm",
            "Argo CD",
        ),
        *("a finalizer", "a custom object"),
    ],
)
def test_a_newer_snapshot_that_may_expire_is_no_copy(site, install, looked_after_by):
    owner = site.api.create(objects.build("ConfigMap", "schedule", site.namespace))
    expiring = {"labels": {"snapscheduler.backube/schedule": "daily"}}
    if looked_after_by == "an owner":
        expiring = {"ownerReferences": objects.owned_by(owner)}
    elif looked_after_by == "an operator":
        expiring = {"labels": {"app.kubernetes.io/managed-by": "rotator"}}
    elif looked_after_by == "Helm":
        expiring = {"annotations": {"meta.helm.sh/release-name": "app"}}
    elif looked_after_by == "Argo CD":
        install("Application")
        site.api.create(objects.build("Application", "shop", site.api.namespace("argocd")))
        expiring = {"labels": {"app.kubernetes.io/instance": "shop"}}
    elif looked_after_by == "a janitor":
        expiring = {"annotations": {"janitor/ttl": "60d"}}
    elif looked_after_by == "a retention":
        expiring = {"labels": {"example.com/retention": "60d"}}
    elif looked_after_by == "a finalizer":
        expiring = {"finalizers": ["backup.example.com/in-backup"]}
    elif looked_after_by == "a custom object":
        install("Database")
        let_search_databases(site)
        site.api.create(objects.build("Database", "backup", site.namespace, spec={"made": ["z-daily"]}))
        expiring = {}
    claims = [site.claim() for _ in "ab"]
    last, spare = (site.snapshot(claim, name) for claim, name in zip(claims, ("last", "spare"), strict=True))
    if looked_after_by == "a janitor of contents":
        site.annotate(site.content(site.snapshot(claims[0], "z-daily")), {"janitor/ttl": "60d"})
    else:
        site.snapshot(claims[0], "z-daily", **expiring)
    site.snapshot(claims[1], "z-lasting")
    site.clock.advance("31d")
    rule = policies.snapshots(keep_newest=1)
    assert clean_after_notice(site, rule).ends == {"last": "done", "spare": "done"}
    for claim in claims:
        site.erase(claim)
    site.clock.advance("7d1m")
    clean(site, rule)
    assert [site.records(each)[0].status for each in (last, spare)] == ["retained", "purged"]
    assert site.driver.folder(last).exists()


@pytest.mark.parametrize("driver_keeps_them", [False, True])
def test_a_newer_snapshot_that_may_have_gone_with_the_disk_is_no_copy(site, driver_keeps_them):
    for name, newer_class in (("last", "on-the-disk"), ("spare", "off-site")):
        claim = site.claim()
        older = site.snapshot(claim, name, volumeSnapshotClassName="off-site")
        newer = site.snapshot(claim, f"z-{name}", volumeSnapshotClassName=newer_class)
        site.erase(claim)
        for each in (older, newer) if driver_keeps_them else ():
            site.api.patch(site.content(each), {"spec": {"driver": "ebs.csi.aws.com"}})
    run = planned(site, policies.snapshots(keep_newest=1))
    assert run.steps["spare"] == "notice"
    assert run.left.get("last") == (None if driver_keeps_them else "last_copy")


def test_an_unknown_finalizer_on_a_content_keeps_its_data(site):
    def protect(snapshot):
        content = site.content(snapshot)
        finalizers = [*content["metadata"]["finalizers"], "example.com/do-not-delete"]
        site.api.patch(content, {"metadata": {"finalizers": finalizers}})

    claim = site.claim()
    early, late, _ = (site.snapshot(claim, name) for name in ("early", "late", "plain"))
    site.clock.advance("31d")
    protect(early)
    assert clean_after_notice(site).left == {"early": "managed"}
    protect(late)
    site.clock.advance("7d1m")
    run = planned(site, RULE)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"early": "managed", "late": "managed"})
    assert planned(site, policies.snapshots(allow_managed=True)).steps["late"] == "purge"


def test_a_snapshot_that_a_tool_or_its_class_speaks_for_is_left_to_a_person(site):
    claim = site.claim()
    site.snapshot(claim, "pinned", finalizers=["example.com/in-use"])
    site.snapshot(claim, "audited", volumeSnapshotClassName="legal-hold")
    for name, labels in (("seed", {"kustomize.toolkit.fluxcd.io/name": "app"}), ("plain", {})):
        site.snapshot(claim, name)
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name}
        site.claim(dataSource=source, labels=labels)
    site.clock.advance("31d")
    run = planned(site, RULE)
    assert run.steps == {"plain": "notice"}
    assert run.left == {"pinned": "managed", "audited": "held", "seed": "managed"}


def test_a_tool_that_adopts_a_claim_made_from_it_puts_off_its_purge(site):
    claim = site.claim()
    seed, plain = (site.snapshot(claim, name) for name in ("seed", "plain"))
    adopted, _ = (site.api.wait_for_phase(filled_from(site, each), "Bound") for each in (seed, plain))
    site.clock.advance("31d")
    clean_after_notice(site)
    site.annotate(adopted, {"meta.helm.sh/release-name": "app"})
    site.clock.advance("7d1m")
    run = planned(site, RULE)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"seed": "managed"})


def test_a_restored_snapshot_does_not_pass_for_the_newest(site):
    claim = site.claim()
    older, _ = site.snapshot(claim, "z-older"), site.snapshot(claim, "newer")
    site.api.set_status(older, {"creationTime": (taken := objects.ago(days=9))})
    site.api.set_status(site.content(older), {"creationTime": int(parse_time(taken)) * 10**9})
    for _ in range(2):
        remove(site, older)
        site.restore(older)
        site.annotate(older, {KEEP: None})
        eventually(lambda: len(site.api.list("VolumeSnapshotContent")) == 2)
    site.clock.advance("31d")
    run = planned(site, policies.snapshots(keep_newest=1))
    assert (run.steps, run.left) == ({"z-older": "notice"}, {"newer": "among_newest"})


def test_a_claim_that_has_lost_its_volume_is_no_copy(site, old):
    assert planned(site, RULE).steps == {"old": "notice"}
    site.erase(site.volume(old.claim))
    site.api.wait_for_phase(old.claim, "Lost")
    assert planned(site, RULE).left == {"old": "last_copy"}


def made_again(site, content, **spec):
    """Replaces a content as a restore of the whole cluster does."""
    copy = site.backup_of(content) | {"status": content["status"]}
    site.erase(site.annotate(content, {QUARANTINED: None}))
    site.api.create(copy | {"spec": copy["spec"] | spec})


@pytest.mark.parametrize("reason", ["last_copy", "namesake", "from_elsewhere"])
def test_a_doubt_that_arises_in_the_window_keeps_the_data(site, removed, reason):
    if reason == "last_copy":
        site.erase(removed.claim)
    elif reason == "namesake":
        site.snapshot(removed.claim, "old")
    else:
        made_again(site, site.content(removed.snapshot))
    site.clock.advance("7d1m")
    clean(site)
    (row,) = site.history()
    assert row["state"] == "retained" and reason in row["note"] and "kubectl delete" in row["note"]
    assert is_refused(lambda: site.api.delete(site.content(removed.snapshot))) and removed.is_intact


def given_away(site, old):
    place = {"volumeSnapshotRef": {"name": "another", "uid": None}}
    site.api.patch(site.content(old.snapshot), {"spec": place})


def asked_for(site, old):
    spec = {"source": {"volumeSnapshotContentName": name_of(site.content(old.snapshot))}}
    site.api.create(objects.build("VolumeSnapshot", "rescue", site.namespace, spec=spec))


OBJECTIONS = {
    "a hold": ("held", lambda site, old: site.annotate(site.content(old.snapshot), {KEEP: "true"})),
    "a second content": ("in_use", lambda site, old: imported(site, site.content(old.snapshot))),
    "a waiting claim": ("in_use", lambda site, old: filled_from(site, old.snapshot, "absent")),
    "a backup": (
        "in_use",
        lambda site, old: site.annotate(site.content(old.snapshot), {"velero.io/backup-name": "yearly"}),
    ),
    "another snapshot": ("in_use", given_away),
    "a waiting snapshot": ("in_use", asked_for),
}


@pytest.mark.parametrize("what", OBJECTIONS)
def test_what_stops_a_purge(site, removed, what):
    reason, make = OBJECTIONS[what]
    make(site, removed)
    site.clock.advance("7d1m")
    assert clean(site).left == {"old": reason} and removed.is_intact


def test_a_hold_on_its_claim_leaves_it_to_a_person_and_puts_off_its_purge(site):
    held, late, plain = claims = [site.claim(name) for name in ("held", "late", "plain")]
    site.annotate(held, {KEEP: "true"})
    remove(site, *(site.snapshot(claim, f"of-{name_of(claim)}") for claim in claims))
    site.annotate(late, {KEEP: "true"}), site.annotate(plain, {KEEP: "false"})
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"of-held": "purge", "of-plain": "purge"}, {"of-late": "held"})


@pytest.mark.parametrize("on", ["claim", "volume"])
def test_a_hold_on_its_disk_outlives_that_disk(site, on):
    claims = [site.claim(name) for name in ("held", "lifted", "waived")]
    snapshots = [site.snapshot(claim, f"of-{name_of(claim)}") for claim in claims]
    for claim in claims:
        site.snapshot(claim, f"then-{name_of(claim)}")
    remove(site, *snapshots)
    # No hold is lifted from a content that changes during the run, as by this write of the controller's.
    eventually(lambda: all(annotation(site.content(each), BEING_DELETED) for each in snapshots))
    holders = [site.annotate(each if on == "claim" else site.volume(each), {KEEP: "true"}) for each in claims]
    clean(site)
    site.annotate(holders[1], {KEEP: None})
    clean(site)
    for claim in claims:
        site.erase(claim)
        site.wait_until_destroyed(claim)
    site.annotate(site.content(snapshots[2]), {KEEP: "false"})
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"of-lifted": "purge", "of-waived": "purge"}, {"of-held": "held"})


@pytest.mark.parametrize("holder", ["set", "class"])
def test_a_hold_that_keeps_its_disk_from_afar_keeps_it_too(site, holder):
    held, plain = site.claim("data-db-1", site.driver.storage_class()), site.claim("plain")
    for claim in (held, plain):
        site.snapshot(claim, f"of-{name_of(claim)}")
    storage_class = site.api.get("StorageClass", held["spec"]["storageClassName"])
    site.annotate(site.stateful_set() if holder == "set" else storage_class, {KEEP: "true"})
    site.clock.advance("31d")
    run = planned(site, RULE)
    assert (run.steps, run.left) == ({"of-plain": "notice"}, {"of-data-db-1": "held"})


def test_a_waiver_on_the_content_does_not_cover_a_later_hold_on_its_disk(site, removed):
    site.annotate(site.content(removed.snapshot), {KEEP: "false"})
    site.annotate(removed.claim, {KEEP: "true"})
    site.clock.advance("7d1m")
    assert clean(site).left == {"old": "held"}
    site.annotate(site.content(removed.snapshot), {KEEP: "false"})
    assert planned(site).steps == {"old": "purge"}


def test_a_user_behind_a_hold_on_the_content_starts_the_window_again(site):
    claim = site.claim()
    wanted, _ = snapshots = [site.snapshot(claim, name) for name in ("wanted", "plain")]
    remove(site, *snapshots)
    for each in snapshots:
        site.annotate(site.content(each), {KEEP: "true"})
    site.clock.advance("7d1m")
    user = filled_from(site, wanted, "absent")
    assert clean(site).left == {"wanted": "held", "plain": "held"}
    site.erase(user)
    for each in snapshots:
        site.annotate(site.content(each), {KEEP: None})
    assert planned(site).steps == {"plain": "purge"}


@pytest.mark.parametrize("handle", ["snap://{}/weekly", "pool/{}@weekly"])
def test_an_imported_snapshot_keeps_the_disk_that_its_handle_names(site, handle):
    source, _ = (site.tekton_claim(name, with_pod=False) for name in ("source", "plain"))
    spec = {
        "driver": site.driver.name,
        "deletionPolicy": "Retain",
        "source": {"snapshotHandle": handle.format(source["spec"]["volumeName"])},
        "volumeSnapshotRef": {"namespace": site.namespace, "name": "weekly"},
    }
    content = site.api.create(objects.build("VolumeSnapshotContent", "weekly", spec=spec))
    site.api.set_status(content, {"readyToUse": False, "error": {"message": "failed to list snapshot"}})
    run = planned(site, policies.orphans())
    assert (run.steps, run.left) == ({"plain": "remove"}, {"source": "has_snapshots"})

    spec = {"source": {"volumeSnapshotContentName": "weekly"}}
    site.api.create(
        objects.build("VolumeSnapshot", "weekly", site.namespace, annotations={KEEP: "true"}, spec=spec)
    )
    with pytest.raises(ClaimwatchError, match="cannot be removed"):
        remove(site, source)


def test_a_custom_object_that_asks_for_a_content_keeps_it(site, install):
    install("Database", "VolumeGroupSnapshot")
    site.upgrade(searchGroups=["undeclared.example.com"])
    claim = site.claim()
    named, plain = site.snapshot(claim, "named"), site.snapshot(claim, "plain")
    remove(site, named, plain)
    spec = {"restoreFrom": name_of(site.content(named))}
    site.api.create(objects.build("Database", "db", site.namespace, spec=spec))
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "databases", site.namespace))
    site.clock.advance("7d1m")
    assert clean(site).left == {"named": "in_use"}
    eventually(lambda: not site.driver.folder(plain).exists())
    assert checksums(site.driver.folder(named)) == site.files(claim)


def test_what_stops_a_removal(site, install):
    install("Database", "VolumeGroupSnapshot")  # the snapshot controller brings the second
    site.upgrade(searchGroups=["undeclared.example.com"])
    claim = site.claim()
    made = {name: site.snapshot(claim, name) for name in ("named", "twinned", "labelled", "free")}
    site.api.create(objects.build("Database", "db", site.namespace, spec={"restorePoint": "named"}))
    imported(site, site.content(made["twinned"]))
    site.api.patch(
        made["labelled"], {"metadata": {"labels": {"app.kubernetes.io/managed-by": "acme-operator"}}}
    )
    site.clock.advance("31d")
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "databases", site.namespace))
    run = planned(site, RULE)
    assert run.left == {"named": "in_use", "twinned": "in_use", "labelled": "managed"}
    assert run.steps == {"free": "notice"}


def test_a_person_sees_that_it_was_imported_or_is_still_restored_from(site):
    snapshot = site.snapshot(site.claim(), "golden", volumeSnapshotClassName="retain")
    site.api.wait_for_phase(filled_from(site, snapshot), "Bound")
    assert "was made from it of late" in remove(site, snapshot).text

    content = site.annotate(site.content(snapshot), {QUARANTINED: None})
    foreign = site.api.patch(imported(site, content, "foreign"), TO_DELETE)
    site.erase(content)
    spec = {"source": {"volumeSnapshotContentName": name_of(foreign)}}
    made = site.api.create(objects.build("VolumeSnapshot", "foreign", site.namespace, spec=spec))
    eventually(lambda: dig(site.api.reread(made), "status", "readyToUse"))
    site.clock.advance("31d")
    assert planned(site, RULE).left["foreign"] == "from_elsewhere"


def test_keep_holds_it_and_restore_gives_it_another_name(site, old):
    assert as_administrator(site, "keep", "vs/old").returncode == 0
    with pytest.raises(ClaimwatchError, match="volumesnapshot/old cannot be removed"):
        remove(site, old.snapshot)
    site.annotate(old.snapshot, {KEEP: None})
    remove(site, old.snapshot)
    site.snapshot(old.claim, "old")
    with pytest.raises(CannotRestore, match="--as NAME"):
        site.restore(old.snapshot)
    assert as_administrator(site, "restore", "vs/old", "--as", "older").returncode == 0
    back = site.api.get("VolumeSnapshot", "older", site.namespace)
    assert site.files(filled_from(site, back)) == old.files
    explained = json.loads(as_administrator(site, "explain", "vs/older", "-o", "json").stdout)
    assert f"of claim {name_of(old.claim)}" in explained["finding"]["evidence"][-1]


@pytest.mark.parametrize("driver_now", ["the same", "another", None])
def test_it_comes_back_whatever_has_become_of_its_class(site, install, driver_now):
    install("VolumeSnapshotClass")
    old = Old(site, volumeSnapshotClassName="gold")
    remove(site, old.snapshot)
    if driver_now:
        driver = site.driver.name if driver_now == "the same" else driver_now
        site.api.create(objects.build("VolumeSnapshotClass", "gold", driver=driver))
    site.restore(old.snapshot)
    back = site.api.reread(old.snapshot)
    assert ("volumeSnapshotClassName" in site.content(back)["spec"]) == (driver_now == "the same")
    assert site.files(filled_from(site, back)) == old.files


def test_a_snapshot_that_is_deleted_during_its_restore_comes_back_again(site, removed):
    with contextlib.suppress(Killed):
        site.restore(removed.snapshot, dies=lambda writes: writes[-1] == "DELETE volumesnapshotcontents")
    site.erase(site.api.reread(removed.snapshot))
    site.restore(removed.snapshot)
    assert site.files(filled_from(site, removed.snapshot)) == removed.files


class SnapshotReaper(Reaper):
    """After each kill the data is there, and nothing that Kubernetes does by itself would take it."""

    def __init__(self, site, old):
        super().__init__(site, old.snapshot, old.claim, RULE)
        self.old = old

    def _check(self):
        site = self.site
        if "purged" not in site.stages(self.subject):
            contents = site.api.list("VolumeSnapshotContent")
            snapshot = site.api.reread(self.subject)
            lives = snapshot and "deletionTimestamp" not in snapshot["metadata"]
            assert self.old.is_intact and contents
            assert lives or all(each["spec"]["deletionPolicy"] == "Retain" for each in contents)


@pytest.mark.parametrize("end", ["restore", "purge", "roll back"])
def test_a_kill_after_each_write(site, old, end):
    reaper = SnapshotReaper(site, old)
    reaper.give_notice()
    if end == "roll back":
        reaper.reach("secured")
        site.annotate(old.snapshot, {KEEP: "true"})
        reaper.reach("abandoned", settled=True)
        content = site.content(old.snapshot)
        assert content["spec"]["deletionPolicy"] == "Delete" and not mark_on(content)
        return
    reaper.reach("removed")
    assert {"PATCH volumesnapshotcontents", "DELETE volumesnapshots"} <= set(reaper.killed_after)
    if end == "restore":
        reaper.restore()
        assert site.files(filled_from(site, old.snapshot)) == old.files
        eventually(lambda: len(site.api.list("VolumeSnapshotContent")) == 1)
    else:
        site.clock.advance("7d1m")
        reaper.reach("purged", settled=True)
        assert not old.folder.exists() and site.history()[0]["state"] == "purged"
    assert "DELETE volumesnapshotcontents" in reaper.killed_after


def test_a_purge_that_was_cut_short_can_still_be_undone(site, removed):
    site.clock.advance("7d1m")
    run = planned(site)
    run.client.dies = lambda writes: writes.count("PATCH volumesnapshotcontents") == 2
    with contextlib.suppress(Killed):
        run.carry_out()
    assert site.content(removed.snapshot)["spec"]["deletionPolicy"] == "Delete"
    site.restore(removed.snapshot)
    assert site.files(filled_from(site, removed.snapshot)) == removed.files


def test_a_pruned_workspace_comes_back_after_its_namespace_was_deleted(site, pruned):
    workspace, files = pruned
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    folder = site.driver.folder(snapshot)
    assert is_refused(lambda: site.api.delete(site.content(snapshot)))
    site.api.delete(namespace := site.api.get("Namespace", site.namespace))
    site.api.wait_until_gone(namespace)
    assert site.history()[0]["undo_until"]

    site.api.create(objects.build("Namespace", site.namespace))
    site.restore(workspace)
    assert site.workspace_files(workspace) == files

    site.clock.advance("7d1m")
    reaper = Reaper(site, workspace, None, PRUNE)
    reaper._check = lambda: None
    reaper.run_until(lambda: site.records(workspace)[0].settled)
    eventually(lambda: not folder.exists() and not site.api.list("VolumeSnapshotContent"))
    assert site.workspace_files(workspace) == files


@pytest.mark.parametrize("what", ["a backup", "a second content", "a template"])
def test_what_stops_the_purge_of_a_pruned_workspaces_snapshot(site, pruned, what):
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    if what == "a template":
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name_of(snapshot)}
        db = site.backup_of(site.stateful_set(replicas=0))
        db["spec"]["volumeClaimTemplates"][0]["spec"]["dataSource"] = source
        site.api.create(db | {"metadata": db["metadata"] | {"name": "seeded"}})
    else:
        OBJECTIONS[what][1](site, SimpleNamespace(snapshot=snapshot))
    site.clock.advance("7d1m")
    assert site.replica(PRUNE).alert() == ["refused/in_use"]


def test_a_pruned_workspaces_snapshot_that_was_imported_is_not_purged(site, pruned):
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    content = site.content(snapshot)
    made_again(site, content, source={"snapshotHandle": content["status"]["snapshotHandle"]})
    site.clock.advance("7d1m")
    site.replica(PRUNE).alert()
    (row,) = site.history()
    assert row["state"] == "retained" and "from_elsewhere" in row["note"]
    assert is_refused(lambda: site.api.delete(site.content(snapshot)))


def test_the_shared_disk_stays_while_a_content_of_it_is_a_workspaces_undo(site, pruned):
    volume = site.volume(site.operator.claim(pruned[0]))
    site.api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    site.api.delete(namespace := site.api.get("Namespace", site.namespace))
    site.api.wait_until_gone(namespace)
    site.api.wait_for_phase(volume, "Released")
    rules = (policies.volumes(keep_for="1d"), PRUNE)
    assert clean(site, *rules).ends == {name_of(volume): "done"}
    site.clock.advance("1d1m")
    assert planned(site, *rules).left == {name_of(volume): "volume_busy"}

    site.clock.advance("6d")
    clean(site, *rules)
    eventually(lambda: not site.api.list("VolumeSnapshotContent"))
    clean(site, *rules)
    eventually(lambda: not site.driver.folder(volume).exists())


@pytest.mark.parametrize("kept_by", ["a doubt", "a hold", "nothing"])
def test_the_shared_disk_stays_for_a_content_that_is_wanted_after_its_record(site, kept_by):
    rule = policies.stale(snapshot_class="lab" if kept_by == "a doubt" else "retain")
    workspace, _ = site.workspace("per-user"), site.workspace("per-user", stopped_days_ago=None)
    volume = site.volume(site.operator.claim(workspace))
    site.api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    site.replica(rule).remove(workspace)
    (content,) = site.api.list("VolumeSnapshotContent")
    if kept_by == "a doubt":
        site.api.create(objects.devworkspace(name_of(workspace), site.namespace, "ephemeral"))
    site.clock.advance("7d1m")
    clean(site, rule)
    assert site.records(workspace)[0].status == "retained"
    if kept_by == "a hold":
        site.annotate(content, {KEEP: "true"})
    site.api.delete(namespace := site.api.get("Namespace", site.namespace))
    site.api.wait_until_gone(namespace)
    site.api.wait_for_phase(volume, "Released")
    left = clean(site, policies.volumes()).left
    site.clock.advance("7d1m")
    clean(site, policies.volumes())
    assert left == ({} if kept_by == "nothing" else {name_of(volume): "has_snapshots"})
    eventually(lambda: site.driver.folder(volume).exists() == bool(left))


def test_the_snapshot_of_an_earlier_release_is_put_in_quarantine(site, pruned):
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    content = site.content(snapshot)
    site.api.patch(site.annotate(content, dict.fromkeys(content["metadata"]["annotations"])), TO_DELETE)
    site.replica(PRUNE).alert()
    assert is_refused(lambda: site.api.delete(content))
    site.clock.advance("7d1m")
    assert site.replica(PRUNE).alert() == ["acted/purged"]
    eventually(lambda: not site.driver.folder(snapshot).exists())


def test_a_plan_says_whether_a_claim_has_a_backup(site):
    saved, bare = site.claim("saved"), site.claim("bare")
    site.snapshot(saved, "nightly")
    text = remove(site, saved, bare).text
    assert "Backup: VolumeSnapshot nightly, taken" in text and "does not outlive its namespace" in text
    assert [line.split()[1] for line in text.splitlines() if "no backup is known" in line] == ["pvc/bare"]


def test_a_restored_snapshots_data_outlives_the_delete_that_a_forced_apply_makes(site, removed):
    (remark,) = site.restore(removed.snapshot)
    assert "stays Retain" in remark
    site.api.delete(back := site.api.reread(removed.snapshot))
    site.api.wait_until_gone(back)
    assert removed.is_intact


def test_no_policy_takes_a_restored_snapshot_whose_content_was_given_delete(site, removed):
    site.restore(removed.snapshot)
    eventually(lambda: site.content(removed.snapshot) is None)
    site.clock.advance("8d")
    assert planned(site, RULE).steps == {"old": "notice"}
    site.api.patch(site.content(site.api.reread(removed.snapshot)), TO_DELETE)
    assert planned(site, RULE).left == {"old": "from_elsewhere"}


@pytest.mark.parametrize("then", ["purge", "restore"])
def test_a_doubt_that_has_passed_outlasts_an_older_record_but_not_a_restore(site, removed, then):
    (backed_up,) = site.api.list("Secret", site.state, labelSelector="claimwatch.io/record")
    namesake = site.snapshot(removed.claim, "old")
    clean(site)
    site.erase(namesake)
    site.api.patch(backed_up, {"data": backed_up["data"]})
    if then == "restore":
        site.restore(removed.snapshot)
        assert not annotation(site.content(site.api.reread(removed.snapshot)), "claimwatch.io/doubt")
    else:
        site.clock.advance("7d1m")
        assert clean(site).left == {"old": "namesake"} and removed.is_intact
