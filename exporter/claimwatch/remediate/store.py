"""Undo records, each in a Secret of the state namespace: a saved manifest can hold tokens."""

import base64
import logging
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from claimwatch.model.holds import KEEP
from claimwatch.remediate.annotations import RECORD_LABEL, install_tag, tag_in
from claimwatch.remediate.lifecycle import moved, require_rolled_back
from claimwatch.remediate.manifests import SECRETS, Manifest, dig, labelling_of, name_of
from claimwatch.remediate.policy.loose_ends import says_lifted
from claimwatch.remediate.policy.rules import ActionTerms
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import OVER, State, UndoRecord, decode, encode
from claimwatch.remediate.refusals import Reason, Refusal, UnreadableRecord
from claimwatch.remediate.writes import Conflict, Writer

log = logging.getLogger(__name__)
_KEY = "record.json"
# A Secret holds 1 MiB. The rest is room for what later stages add.
_LARGEST_RECORD = 1_000_000


class RecordStore:
    def __init__(
        self,
        reader: Reader,
        writer: Writer,
        namespace: str,
        clock: Callable[[], float],
        actions: Mapping[str, ActionTerms],
    ) -> None:
        self._actions = actions
        self._reader = reader
        self._writer = writer
        self._clock = clock
        self.namespace = namespace
        self.usual_contact = f"whoever runs claimwatch in namespace {namespace}"
        self.known: dict[str, UndoRecord] = {}  # as last read or written
        self.unreadable: dict[str, str] = {}  # these are left exactly as they are

    async def refresh(self) -> None:
        known, unreadable = {}, {}
        for secret in await self._reader.list(SECRETS, self.namespace, labels=RECORD_LABEL):
            try:
                known[name_of(secret)] = self._opened(secret)
            except UnreadableRecord as error:
                unreadable[name_of(secret)] = str(error)
        self.known, self.unreadable = known, unreadable

    async def reread(self, record: UndoRecord) -> UndoRecord | None:
        return await self.read(record.id)

    async def read(self, record_id: str) -> UndoRecord | None:
        secret = await self._reader.get(SECRETS, self.namespace, record_id)
        self.known.pop(record_id, None)
        return self._remember(secret) if secret else None

    async def require_current(self, record: UndoRecord) -> None:
        current = await self.reread(record)
        if current is None or current.revision != record.revision:
            raise Conflict(f"record {record.id} was changed by another writer")

    async def secrets_of(self, uids: Collection[str]) -> list[Manifest]:
        """Lists the records of these objects, for `next_id`."""
        labels = f"{RECORD_LABEL} in ({','.join(uids)})"
        return await self._reader.list(SECRETS, self.namespace, labels=labels)

    def next_id(self, uid: str, listed: Iterable[Manifest]) -> str:
        """Names an object's next record. Two writers arrive at the same name, and only one can create it."""
        secrets = [each for each in listed if dig(each, "metadata", "labels", RECORD_LABEL) == uid]
        require_rolled_back(map(self._remember, secrets))
        attempts = (int(name_of(secret).rpartition("-")[2]) for secret in secrets)
        return f"claimwatch-{uid}-{install_tag(self.namespace)}-{max(attempts, default=0) + 1}"

    def may_be_ours(self, record_id: str) -> bool:
        """Says whether this install may have made the record. Ids of version 1 do not name an install."""
        return tag_in(record_id) in (None, install_tag(self.namespace))

    def is_surely_ours(self, record_id: str) -> bool:
        return tag_in(record_id) == install_tag(self.namespace)

    async def open(self, record: UndoRecord) -> UndoRecord:
        metadata = {"name": record.id, "namespace": self.namespace, "labels": {RECORD_LABEL: record.uid}}
        secret = {"metadata": metadata, "type": "claimwatch.io/record", "data": _sealed(record)}
        return self._remember(await self._writer.create(SECRETS, secret))

    async def save(
        self,
        record: UndoRecord,
        to: State | None = None,
        *,
        note: str | None = None,
        until: float | None = None,
    ) -> UndoRecord:
        """Stores the record: in state `to`, with that note and that end of its window, where they are given.

        Raises Conflict unless the Secret is as it was when the record was read.
        """
        changed = replace(
            moved(record, to), changed=self._clock(), note=record.note if note is None else note
        )
        changed = replace(changed, keep_until=until) if until else changed
        metadata = {"name": record.id, "namespace": self.namespace, "resourceVersion": record.revision}
        changes: Manifest = {"data": _sealed(changed)}
        before = self.known.get(record.id)
        if before and says_lifted(before.secret) and _noted_holds(changed) - _noted_holds(before):
            changes["metadata"] = {"annotations": {KEEP: None}}  # it lifted the holds that there were then
        secret = await self._writer.amend(SECRETS, {"metadata": metadata}, changes)
        log.info("record %s of %s/%s is %s", record.id, record.namespace, record.name, changed.stage)
        return self._remember(secret)

    async def forget(self, record: UndoRecord) -> None:
        secret = await self._reader.get(SECRETS, self.namespace, record.id)
        if secret and self._opened(secret).state in OVER:
            await self._writer.delete(SECRETS, secret, cascade=True)
        self.known.pop(record.id, None)

    def _remember(self, secret: Manifest) -> UndoRecord:
        record = self.known[name_of(secret)] = self._opened(secret)
        return record

    def _opened(self, secret: Manifest) -> UndoRecord:
        record = decode(base64.b64decode(dig(secret, "data", _KEY) or ""))
        if record.id != name_of(secret):
            raise UnreadableRecord(f"it is a copy of record {record.id}")
        if record.action not in self._actions:
            raise UnreadableRecord(f"this claimwatch has no action {record.action[:60]!r}")
        kind = self._actions[record.action].resource.kind
        contact, revision = record.contact or self.usual_contact, secret["metadata"]["resourceVersion"]
        return replace(record, revision=revision, secret=labelling_of(secret), kind=kind, contact=contact)


def require_fits(record: UndoRecord) -> None:
    if len(encode(record)) > _LARGEST_RECORD:
        raise Refusal(Reason.TOO_LARGE, "its manifests do not fit in a Secret")


def _noted_holds(record: UndoRecord) -> set[tuple[str, str]]:
    """Returns the holds that it remembers for its namespace, which may go."""
    seen = record.namespace_seen
    values = {"annotation": seen.keep, "label": seen.labels.get(KEEP)} if seen else {}
    return {(bearer, value) for bearer, value in values.items() if value is not None}


def _sealed(record: UndoRecord) -> dict[str, str]:
    return {_KEY: base64.b64encode(encode(record)).decode()}
