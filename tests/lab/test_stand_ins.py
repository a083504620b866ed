"""The stand-ins must destroy what the real ones destroy, or "nothing was lost" would prove nothing."""

import pytest

from tests.lab import objects
from tests.lab.controller import checksums, dig
from tests.lab.csi import PROVISIONED_BY
from tests.lab.devworkspace_operator import PREFIX, DevWorkspaceOperator
from tests.lab.kubelet import JobKubelet
from tests.lab.wait import consistently, eventually


@pytest.fixture
def operator(stack, cluster, driver, namespace):
    return stack.enter_context(DevWorkspaceOperator(cluster, driver, namespace, operator_namespace=namespace))


@pytest.fixture
def used_workspace(api, operator, namespace):
    def use(name, storage, **extra):
        workspace = operator.start(api.create(objects.devworkspace(name, namespace, storage, **extra)))
        folder = operator.folder(workspace)
        (folder / "work").write_text(name)
        return operator.stop(workspace), folder

    return use


def test_the_reclaim_policy_decides_whether_a_disk_is_destroyed(api, namespace, driver):
    kept = api.create(objects.claim("kept", namespace, driver.storage_class(policy="Retain")))
    scratch = api.create(objects.claim("scratch", namespace, driver.storage_class()))
    kept_disk, scratch_disk = driver.folder(kept), driver.folder(scratch)
    assert scratch_disk.is_dir()
    api.delete(kept)
    api.wait_for_phase(objects.volume(kept_disk.name), "Released")
    api.delete(scratch)
    api.wait_until_gone(objects.volume(scratch_disk.name))
    assert (kept_disk.exists(), scratch_disk.exists()) == (True, False)


def test_a_volume_of_another_provisioner_is_left_alone_and_a_twin_destroys_the_same_disk(
    api, namespace, driver
):
    claim = api.create(objects.claim("data", namespace, driver.storage_class()))
    disk = driver.folder(claim)
    volume = api.get("PersistentVolume", disk.name)
    api.patch(volume, {"metadata": {"annotations": {PROVISIONED_BY: "example.com/other"}}})
    api.delete(claim)
    api.wait_for_phase(volume, "Released")
    consistently(disk.exists, 0.5)

    gone = {"namespace": namespace, "name": "gone", "uid": "gone"}
    marks = {"annotations": {PROVISIONED_BY: driver.name}, "claimRef": gone, "csi": volume["spec"]["csi"]}
    api.create(objects.volume(f"twin-{namespace}", policy="Delete", **marks))
    eventually(lambda: not disk.exists())


def test_a_job_copies_files_back_from_a_snapshot(stack, cluster, api, namespace, driver):
    kubelet = stack.enter_context(JobKubelet(cluster, driver, namespace))
    disk = driver.folder(api.create(objects.claim("data", namespace, driver.storage_class())))
    (disk / "work").write_text("before")
    before = checksums(disk)
    snapshot = api.create(objects.snapshot("backup", namespace, "data"))
    eventually(lambda: dig(api.reread(snapshot), "status", "readyToUse"))
    (disk / "work").write_text("after")

    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "backup"}
    api.create(objects.claim("side", namespace, driver.storage_class(late=True), dataSource=source))
    pod = objects.pod_spec(["side", "data"], command=["sh", "-c", "cp -a /mnt/side/. /mnt/data/"])
    job = api.create(objects.build("Job", "copy", namespace, spec={"template": {"spec": pod}}))
    eventually(lambda: dig(api.reread(job), "status", "succeeded"))
    assert len(kubelet.runs) == 1
    assert checksums(disk) == before

    api.delete(snapshot)
    eventually(lambda: not driver.folder(snapshot).exists())


def test_deleting_shared_workspaces_erases_a_directory_and_at_last_the_claim(api, namespace, used_workspace):
    config = {"workspace": {"pvcName": "custom"}}
    api.create(
        objects.build("DevWorkspaceOperatorConfig", "devworkspace-operator-config", namespace, config=config)
    )
    first, first_folder = used_workspace("first", "per-user")
    last, last_folder = used_workspace(
        "last", "common", annotations={PREFIX + "devworkspace_id_override": "old"}
    )
    assert last_folder.name == "old"
    assert api.get("PersistentVolumeClaim", "custom", namespace)

    api.delete(first)
    api.wait_until_gone(first)
    assert not first_folder.exists()
    assert (last_folder / "work").read_text() == "last"

    api.delete(last)
    eventually(lambda: not last_folder.parent.exists())


def test_deleting_a_workspace_with_its_own_claim_destroys_the_disk(api, used_workspace):
    workspace, folder = used_workspace("own", "per-workspace")
    api.delete(workspace)
    eventually(lambda: not folder.exists())
