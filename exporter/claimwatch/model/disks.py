"""What a volume or a pod really reaches. Several volumes, and pods with no volume, can reach one disk."""

from posixpath import normpath
from typing import NamedTuple

from claimwatch.model.shapes import Part, shared


class Handle(NamedTuple):
    driver: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} of {self.driver}"

    @property
    def identity(self) -> tuple[str, str]:
        """These drivers replaced plugins that spell the same disk with another prefix or letter case."""
        migrated = self.driver in (EBS, GCE, AZURE)
        return self.driver, self.name.rpartition("/")[2].lower() if migrated else self.name


EBS, GCE, AZURE = "ebs.csi.aws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com"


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

    def folder(self) -> Folder:
        return folder(self.server, self.path, is_nfs=True)


class HostPath(Part):
    path: str = ""
