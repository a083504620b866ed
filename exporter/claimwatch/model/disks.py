"""What a volume or a pod really reaches. Several volumes, and pods with no volume, can reach one disk."""

from posixpath import normpath
from typing import NamedTuple

from msgspec import field

from claimwatch.model.shapes import Part, shared


class Handle(NamedTuple):
    driver: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} of {self.driver}"

    @property
    def identity(self) -> tuple[str, str]:
        """These drivers replaced plugins that spell the same disk with another prefix or letter case."""
        migrated = self.driver in IN_TREE
        return self.driver, self.name.rpartition("/")[2].lower() if migrated else self.name


EBS, GCE, AZURE = "ebs.csi.aws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com"
IN_TREE = (EBS, GCE, AZURE)
_NFS_ATTRIBUTES = ("server", "share", "subdir")  # of the NFS CSI driver, which takes them in any letter case


class Folder(NamedTuple):
    is_nfs: bool
    host: str  # the NFS server, or the node; '' is any node
    path: str

    def __str__(self) -> str:
        if self.is_nfs:
            return f"{self.host}:{self.path}"
        return f"{self.path} on {f'node {self.host}' if self.host else 'any node'}"

    def paths_above(self) -> list[str]:
        return [self.path[:at] or "/" for at, char in enumerate(self.path[:-1]) if char == "/"]

    def may_share_host(self, other: "Folder") -> bool:
        if self.is_nfs or other.is_nfs:
            return self[:2] == other[:2]
        # A node's name and its hostname label can differ by the domain.
        ours, theirs = (each.host.partition(".")[0] for each in (self, other))
        return ours == theirs or not (ours and theirs)


def folder(host: str, path: str, *, is_nfs: bool = False) -> Folder:
    return Folder(is_nfs, shared(host.lower().rstrip(".")), normpath("/" + path.lstrip("/")))


class Nfs(Part):
    server: str = ""
    path: str = ""


class HostPath(Part):
    path: str = ""


class Csi(Part):
    driver: str = ""
    volume_attributes: dict[str, str] | None = None


class _Ebs(Part):
    volume_id: str = field(name="volumeID", default="")


class _Gce(Part):
    pd_name: str = ""


class _Azure(Part):
    disk_uri: str = field(name="diskURI", default="")


class DiskSource(Part):
    """The ways to name a disk that a volume and a pod both have."""

    csi: Csi | None = None
    aws_elastic_block_store: _Ebs | None = None
    gce_persistent_disk: _Gce | None = None
    azure_disk: _Azure | None = None
    nfs: Nfs | None = None
    host_path: HostPath | None = None

    def trim(self) -> None:
        """A driver's other attributes can hold secrets."""
        if self.csi and self.csi.volume_attributes:
            attributes = ((key.lower(), value) for key, value in self.csi.volume_attributes.items())
            self.csi.volume_attributes = {key: value for key, value in attributes if key in _NFS_ATTRIBUTES}

    def names_a_disk(self) -> bool:
        return bool(self.csi or self.nfs or self.host_path or self.in_tree_handle())

    def in_tree_handle(self) -> Handle | None:
        if self.aws_elastic_block_store:
            return Handle(EBS, self.aws_elastic_block_store.volume_id)
        if self.gce_persistent_disk:
            return Handle(GCE, self.gce_persistent_disk.pd_name)
        return Handle(AZURE, self.azure_disk.disk_uri) if self.azure_disk else None

    def share(self) -> Folder | None:
        if self.csi and self.csi.volume_attributes:
            server, share, subdir = (self.csi.volume_attributes.get(key, "") for key in _NFS_ATTRIBUTES)
            return folder(server, f"{share}/{subdir}", is_nfs=True) if server and share else None
        return folder(self.nfs.server, self.nfs.path, is_nfs=True) if self.nfs else None
