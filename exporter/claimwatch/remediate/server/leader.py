"""One writer at a time.

The lease saves duplicate work. Safety does not rest on it, since a stalled process can outlive its lease:
every write is conditional as well.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from datetime import UTC, datetime

from claimwatch.model.errors import ClaimwatchError
from claimwatch.remediate.annotations import STATE_OBJECT
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.api.writes import Conflict, Writer
from claimwatch.remediate.manifests import LEASES, Manifest, dig

log = logging.getLogger(__name__)
# The Kubernetes controllers' own timings. The holder stops well before anyone else may start.
DURATION = 15
WRITE_FOR = 10
RENEW_EVERY = 2


class Lease:
    def __init__(
        self, reader: Reader, writer: Writer, namespace: str, identity: str, monotonic: Callable[[], float]
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._namespace = namespace
        self._identity = identity
        self._monotonic = monotonic
        self._renewed = -math.inf
        self._seen = ("", 0.0)  # another holder's last version, and when we first saw it

    def held(self) -> bool:
        return self._monotonic() < self._renewed + WRITE_FOR

    async def run(self) -> None:
        while True:
            try:
                await self.renew()
            except ClaimwatchError as error:
                log.warning("cannot renew the lease: %s", error)
            await asyncio.sleep(RENEW_EVERY)

    async def renew(self) -> None:
        """Takes the lease if it is free, or keeps it."""
        asked = self._monotonic()
        lease = await self._reader.get(LEASES, self._namespace, STATE_OBJECT)
        if lease and self._held_by_another(lease):
            self._renewed = -math.inf
            return
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": DURATION,
            "renewTime": datetime.now(UTC).isoformat(timespec="microseconds"),
        }
        try:
            if lease:
                await self._writer.amend(LEASES, lease, {"spec": spec})
            else:
                metadata = {"name": STATE_OBJECT, "namespace": self._namespace}
                await self._writer.create(LEASES, {"metadata": metadata, "spec": spec})
        except Conflict:
            return
        if not self.held():
            log.info("this replica holds the lease")
        self._renewed = asked

    async def release(self) -> None:
        """Lets the next replica start at once."""
        self._renewed = -math.inf
        lease = await self._reader.get(LEASES, self._namespace, STATE_OBJECT)
        if lease and dig(lease, "spec", "holderIdentity") == self._identity:
            await self._writer.amend(LEASES, lease, {"spec": {"holderIdentity": None}})

    def _held_by_another(self, lease: Manifest) -> bool:
        if dig(lease, "spec", "holderIdentity") in (None, "", self._identity):
            return False
        # Timed on our own clock, from when we last saw it change: the holder's clock may be wrong.
        version = lease["metadata"]["resourceVersion"]
        if self._seen[0] != version:
            self._seen = (version, self._monotonic())
        return self._monotonic() < self._seen[1] + DURATION
