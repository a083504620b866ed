"""A fresh reading of one namespace, and of the disks behind it. Steps that run at once share one."""

import asyncio
from collections.abc import Collection

from claimwatch.cluster.store import Store
from claimwatch.diagnose.sharing import Sharers
from claimwatch.model.claims import CLAIMS
from claimwatch.model.mentions import Mentions
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.policy.family import Family


class Look:
    """Disks and custom objects are read when they are first asked for, and then for all who share it."""

    def __init__(self, reader: Reader, store: Store, family: Family, wanted: set[Ref]) -> None:
        self.store = store
        self.family = family
        self._reader = reader
        self._claims = {each for each in wanted if each.resource == CLAIMS.key}
        self._volumes = {each.name for each in wanted if each.resource == VOLUMES.key}
        self._volumes |= {claim.volume for each in self._claims if (claim := store.get(*each))}
        self._sharers: Sharers | None = None
        self._mentions: Mentions | None = None
        self._lock = asyncio.Lock()

    @classmethod
    async def take(cls, reader: Reader, namespace: str, wanted: set[Ref]) -> "Look":
        """`wanted` has the claims and volumes that will be asked about, as far as they are known."""
        family = Family()
        return cls(reader, await reader.survey(namespace, family.note), family, wanted)

    async def read_disks(self, names: Collection[str]) -> Sharers:
        async with self._lock:
            if self._sharers is None or not self._volumes.issuperset(names):
                asked = self._volumes.union(names)
                self._sharers = await self._reader.read_disks(self.store, asked, self.family.note)
                self._volumes = asked
            return self._sharers

    async def search(self, claims: Collection[Ref]) -> Mentions:
        async with self._lock:
            if self._mentions is None or not self._claims.issuperset(claims):
                asked = self._claims.union(claims)
                self._mentions, self._claims = await self._reader.search(self.store, asked), asked
            return self._mentions
