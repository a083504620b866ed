"""Restoring claims, the stored format, and the commands that people run."""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest

from claimwatch.model.units import parse_time
from claimwatch.remediate import record as undo_record
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.actions.workspace.copy_job import copy_job
from claimwatch.remediate.refusals import CannotRestore, UnreadableRecord
from tests.lab import guard, objects
from tests.lab.controller import checksums
from tests.remediate import policies
from tests.remediate.process import command
from tests.remediate.site import KEEP, annotation, fill

VERSION_1 = (Path(__file__).parent / "data/record-v1.json").read_bytes()
VERSION_2 = (Path(__file__).parent / "data/record-v2.json").read_bytes()


def store(site, name, data):
    secret = objects.build("Secret", name, site.state, labels={"claimwatch.io/record": "any"})
    return site.api.create(secret | {"data": {"record.json": base64.b64encode(data).decode()}})


def test_a_restored_claim_keeps_its_marks_outlives_its_dead_owner_and_is_held_for_a_while(site):
    claim, replica = (
        site.tekton_claim(labels={"app": "build"}),
        site.replica(policies.orphans(), policies.unused()),
    )
    replica.remove(claim)
    site.api.delete(site.api.list("PipelineRun", site.namespace)[0])

    site.restore(claim)
    back = site.api.reread(claim)
    assert back["status"]["phase"] == "Bound" and back["metadata"]["labels"] == {"app": "build"}
    assert "ownerReferences" not in back["metadata"] and site.is_untouched(back)
    assert 6.9 < (parse_time(annotation(back, KEEP)) - site.clock()) / 86400 <= 7
    assert replica.alert(back) == ["refused/held"]
    site.clock.advance("8d")
    assert replica.alert(back) == ["noticed/notice"]
    assert site.files(back)


def test_restore_never_overwrites_and_history_shows_no_manifest(site):
    claim = site.tekton_claim("data", annotations={"example.com/token": "CANARY"})
    files = site.files(claim)
    site.replica(policies.orphans()).remove(claim)
    namesake = site.claim("data")

    refused = command(site, "restore", "pvc/data", "-n", site.namespace)
    assert refused.returncode == 2 and "--as NAME" in refused.stderr
    table = command(site, "history").stdout
    assert table.splitlines()[1].split()[1:6] == [
        site.namespace,
        "pvc/data",
        "orphaned/run_finished",
        "orphans",
        "removed",
    ]
    assert "CANARY" not in table + command(site, "history", "-o", "json").stdout

    assert command(site, "restore", "pvc/data", "-n", site.namespace, "--as", "old").returncode == 0
    assert site.files(site.api.get("PersistentVolumeClaim", "old", site.namespace)) == files
    assert site.is_untouched(namesake)


def test_what_cannot_be_restored_says_why_and_changes_nothing(site):
    claim = site.tekton_claim()
    with pytest.raises(CannotRestore, match="has no record of"):
        site.restore(claim)

    site.replica(policies.orphans()).remove(claim)
    guard.remove(site.api)
    site.api.delete(site.volume(claim))
    with pytest.raises(CannotRestore, match="is deleted"):
        site.restore(claim)
    assert site.stages(claim) == ["removed"] and site.api.reread(claim) is None


def test_a_claim_that_never_bound_comes_back_pending(site):
    (claim,) = site.pending_tekton_claims(1)
    site.replica(policies.orphans()).remove(claim)
    site.restore(claim)
    assert site.api.reread(claim)["spec"] == claim["spec"]


def test_the_last_workspaces_files_come_back_into_a_newer_shared_claim(site):
    workspace = site.workspace("per-user")
    old_claim, files = site.operator.claim(workspace), site.workspace_files(workspace)
    site.replica(policies.stale(discard_data=True)).remove(workspace)
    site.api.wait_until_gone(old_claim)
    newcomer = site.workspace("per-user")
    newer = site.workspace_files(newcomer)

    site.kubelet.resume()
    assert "the old shared disk is back as claim" in site.restore(workspace)[0]
    assert site.workspace_files(workspace) == files and site.workspace_files(newcomer) == newer
    assert not site.is_quarantined(old_claim)


def test_a_record_of_version_1_can_be_opened_and_saved_without_loss():
    record = undo_record.decode(VERSION_1)
    assert (ACTIONS[record.action].resource.kind, record.namespace, record.name, record.stage) == (
        "DevWorkspace",
        "team-a",
        "api",
        "removed",
    )
    assert record.claims[0].volume == undo_record.SavedDisk(
        "pvc-shared", "7511acd3-c0d6-5600-a25f-b36241a46021", "Delete"
    )
    assert record.shared_files.directory == "workspacef89f0ecd5edd555e"
    assert holds_all_of(json.loads(undo_record.encode(record)), json.loads(VERSION_1) | {"version": 2})


def holds_all_of(saved, original):
    if isinstance(original, dict):
        return all(holds_all_of(saved[key], value) for key, value in original.items())
    return (
        all(map(holds_all_of, saved, original)) and len(saved) == len(original)
        if isinstance(original, list)
        else saved == original
    )


def test_a_record_of_version_2_is_saved_as_it_was_read():
    saved = json.loads(undo_record.encode(undo_record.decode(VERSION_2)))
    assert saved == json.loads(VERSION_2) | {"contact": ""}  # which the first records of this version lack


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"claims": [], "workspace": None}, "neither a claim nor a workspace"),
        ({"workspace": {"spec": {}}}, "metadata"),
        ({"workspace_id": None}, "no spec or no id"),
        ({"keep_for": -1}, "keep_for"),
        (
            {"claims": [{"name": "a", "uid": "1", "bytes": 1, "manifest": {"metadata": {"name": "a"}}}]},
            "no size",
        ),
    ],
)
def test_damage_inside_a_record_is_named_when_it_is_opened(damage, cause):
    with pytest.raises(UnreadableRecord, match=f"damaged.*{cause}"):
        undo_record.decode(json.dumps(json.loads(VERSION_1) | damage).encode())


def test_a_record_from_a_later_version_or_a_damaged_one_is_reported_and_left_alone(site):
    later = store(site, "later", VERSION_1.replace(b'"version": 1', b'"version": 3'))
    damaged = store(site, "damaged", VERSION_1[:100])
    replica = site.replica(policies.orphans())
    assert replica.alert(site.tekton_claim()) == ["failed/bad_record", "failed/bad_record", "acted/removed"]
    assert any("format version 3" in each["detail"] for each in replica.decisions)
    assert [site.api.reread(secret) for secret in (later, damaged)] == [later, damaged]
    with pytest.raises(CannotRestore, match="record damaged cannot be read: it is damaged"):
        site.restore(objects.devworkspace("api", "team-a"))


def copy_pod(node=None, **settings):
    target = {"metadata": {"name": "shared", "uid": "1"}}
    place = {"source": "side", "target": target, "directory": "id", "node": node}
    return copy_job(
        undo_record.decode(VERSION_1), **({"image": "busybox", "user": None} | settings), **place
    )["spec"]["template"]["spec"]


def run_copy(root, **options):
    words = copy_pod()["containers"][0]["command"]
    return subprocess.run(
        [f"{root}{word}" if word in ("/from", "/to") else word for word in words], **options
    )


def test_the_copy_sets_aside_a_directory_that_differs_and_can_be_repeated(tmp_path):
    for folder in ("from/id", "to/id", "to/.id.restoring"):
        (tmp_path / folder).mkdir(parents=True)
    files = fill(tmp_path / "from/id")
    (tmp_path / "to/id/newer").write_text("work")
    (tmp_path / "to/.id.restoring/half").write_text("of a copy")

    for _ in range(2):
        run_copy(tmp_path, check=True)
        restored, aside = sorted((tmp_path / "to").iterdir())
        assert checksums(restored) == files and (aside / "newer").read_text() == "work"


def test_the_copy_fails_on_a_backup_that_it_cannot_read(tmp_path):
    for folder in ("from/id", "to"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "from").chmod(0)
    result = run_copy(tmp_path, capture_output=True, user=65534 if os.geteuid() == 0 else None)
    (tmp_path / "from").chmod(0o700)
    assert result.returncode != 0 and b"Permission denied" in result.stderr


def test_with_a_user_the_copy_is_admitted_under_the_restricted_standard(site):
    namespace = site.api.namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    pod = site.api.create(objects.build("Pod", "copy", namespace, spec=copy_pod("node-1", user=1234)))
    assert pod["spec"]["securityContext"]["runAsUser"] == 1234
