"""Who owns whom. The garbage collector deletes what a deleted object owned, and knows no holds."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from claimwatch.cluster.decode import Decoded
from claimwatch.model.records import Owner, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Meta


class Member(NamedTuple):
    kind: str
    name: str
    uid: str
    owners: tuple[Owner, ...]
    labels: Mapping[str, str]


class Family:
    """Every object that was read, those too that the store does not keep, such as ReplicaSets."""

    def __init__(self, *, complete: bool = True) -> None:
        self.complete = complete  # an object of a watched kind that was not seen does not exist
        self.owners: dict[str, tuple[Owner, ...]] = {}  # by UID
        self._owned: dict[str, dict[str, Member]] = defaultdict(dict)  # by the owner's UID, then its own

    def note(self, resource: Resource[Record], decoded: Decoded) -> None:
        if decoded.shape:
            self.add(resource.kind, decoded.shape.metadata, decoded.labels)

    def add(self, kind: str, metadata: Meta, labels: Mapping[str, str]) -> None:
        owners = self.owners[metadata.uid] = metadata.owners()
        for owner in owners:
            self._owned[owner.uid][metadata.uid] = Member(kind, metadata.name, metadata.uid, owners, labels)

    def owned_by(self, uid: str) -> list[Member]:
        return list(self._owned.get(uid, {}).values())
