"""When two things reach one disk."""

import json

import pytest

from claimwatch.diagnose.sharing import sharers
from tests.unit.world import cli, survey_of


def csi(driver, handle, **attributes):
    return {"csi": {"driver": driver, "volumeHandle": handle, "volumeAttributes": attributes}}


def nfs(path, server="nas"):
    return {"nfs": {"server": server, "path": path}}


def local(path, node):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    return {"local": {"path": path}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}


def host_path(path):
    return {"hostPath": {"path": path}}


def is_shared(world, source):
    world.volume("ours", "1Gi", "Released")["spec"].update(source)
    store = survey_of(world.objects).store
    return "ours" in sharers(store, [store.get("persistentvolumes", "", "ours")])


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        (csi("a", "x"), csi("a", "x"), True),
        (csi("a", "x"), csi("a", "y"), False),
        (csi("a", "x"), csi("b", "x"), False),
        (csi("a", "pool-1/x"), csi("a", "pool-2/x"), False),
        (csi("ebs.csi.aws.com", "vol-1"), {"awsElasticBlockStore": {"volumeID": "aws://zone/vol-1"}}, True),
        (
            csi("pd.csi.storage.gke.io", "projects/p/zones/z/disks/d"),
            {"gcePersistentDisk": {"pdName": "d"}},
            True,
        ),
        (csi("disk.csi.azure.com", "/sub/disks/D"), {"azureDisk": {"diskURI": "/SUB/disks/d"}}, True),
        (nfs("/export/a"), nfs("//export/./a/", "NAS"), True),
        (nfs("/export/a"), nfs("/export/a/logs"), True),
        (nfs("/export/a"), nfs("/"), True),
        (nfs("/export/a"), nfs("/export/ab"), False),
        (nfs("/export/a"), nfs("/export/a", "other"), False),
        (nfs("/export/a"), csi("nfs.csi.k8s.io", "any", server="nas", share="/export", subDir="a"), True),
        (nfs("/export/a"), csi("nfs.csi.k8s.io", "any", server="nas", share="/export", subDir="b"), False),
        (local("/mnt/a", "n1"), local("/mnt/a", "n1.example.com"), True),
        (local("/mnt/a", "n1"), local("/mnt/a", "n2"), False),
        (local("/mnt/a", "n1"), host_path("/mnt/a"), True),
        (local("/mnt/a", "nas"), nfs("/mnt/a"), False),
        ({"iscsi": {}}, {"iscsi": {}}, False),
    ],
)
@pytest.mark.parametrize("swapped", [False, True])
def test_two_volumes(world, one, other, shared, swapped):
    world.volume("theirs", "1Gi", "Available")["spec"].update(one if swapped else other)
    assert is_shared(world, other if swapped else one) is shared


@pytest.mark.parametrize(
    ("path", "pod", "shared"),
    [
        ("/mnt/a", {}, True),
        ("/mnt/a/logs", {}, True),
        ("/mnt/a", {"node": "", "phase": "Pending"}, True),
        ("/mnt/a", {"node": "node-2"}, False),
        ("/mnt/a", {"phase": "Succeeded"}, False),
        ("/mnt", {}, False),
    ],
)
def test_a_pod_that_mounts_a_folder_of_its_node(world, path, pod, shared):
    world.pod("b/reader", **pod)["spec"]["volumes"] = [{"name": "v"} | host_path(path)]
    assert is_shared(world, local("/mnt/a", "node-1")) is shared


def test_a_dump_keeps_the_disk_but_no_other_attribute_and_no_nodes_agent(world):
    for name in ("ours", "theirs"):
        world.volume(name, "1Gi", "Available")["spec"].update(csi("a", "x", password="CANARY"))
    world.pod("system/agent")["spec"]["volumes"] = [{"name": "v"} | host_path("/var/log/pods")]
    dump = cli("dump", "-f", "-", stdin=world.json()).stdout
    assert "CANARY" not in dump and {each["kind"] for each in json.loads(dump)["items"]} == {
        "PersistentVolume"
    }
    assert "The disk is shared: volume theirs" in cli("explain", "pv/ours", "-f", "-", stdin=dump).stdout
