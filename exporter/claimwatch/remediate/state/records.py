"""Undo records, each in a Secret of the state namespace: a saved manifest can hold tokens."""

import base64
import logging
import re
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from claimwatch.remediate import undo_record
from claimwatch.remediate.annotations import RECORD_LABEL, install_tag
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.api.together import Together
from claimwatch.remediate.api.writes import Conflict, Writer
from claimwatch.remediate.manifests import SECRETS, Manifest, dig, name_of
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.refusals import Reason, Refusal, UnreadableRecord
from claimwatch.remediate.undo_record import NEXT_STAGES, Stage, UndoRecord

log = logging.getLogger(__name__)
_TAGGED_ID = re.compile(r"claimwatch-[0-9a-f-]{36}-([0-9a-f]{8})-\d+")
_KEY = "record.json"
# A Secret holds 1 MiB. The rest is room for what later stages add.
_LARGEST_RECORD = 1_000_000


class RecordStore:
    def __init__(
        self, reader: Reader, writer: Writer, namespace: str, clock: Callable[[], float], actions: Actions
    ) -> None:
        self._actions = actions
        self._reader = reader
        self._writer = writer
        self._clock = clock
        self.namespace = namespace
        self.usual_contact = f"whoever runs claimwatch in namespace {namespace}"
        self.known: dict[str, UndoRecord] = {}  # as last read or written
        self.unreadable: dict[str, str] = {}  # these are left exactly as they are
        self._of_objects: Together[str, list[Manifest]] = Together(self._list_of)

    async def refresh(self) -> None:
        known, unreadable = {}, {}
        for secret in await self._reader.list(SECRETS, self.namespace, labels=RECORD_LABEL):
            try:
                known[name_of(secret)] = self._opened(secret)
            except UnreadableRecord as error:
                unreadable[name_of(secret)] = str(error)
        self.known, self.unreadable = known, unreadable

    async def secret(self, record: UndoRecord) -> Manifest | None:
        return await self._reader.get(SECRETS, self.namespace, record.id)

    async def reread(self, record: UndoRecord) -> UndoRecord | None:
        secret = await self.secret(record)
        self.known.pop(record.id, None)
        return self._remember(secret) if secret else None

    async def require_current(self, record: UndoRecord) -> None:
        if await self.reread(record) != record:
            raise Conflict(f"record {record.id} was changed by another writer")

    async def next_id(self, uid: str) -> str:
        """Two writers of one install arrive at the same name, and only one of them can create it."""
        listed = await self._of_objects(self.namespace, uid)
        secrets = [each for each in listed if dig(each, "metadata", "labels", RECORD_LABEL) == uid]
        require_called_off(map(self._remember, secrets))
        attempts = (int(name_of(secret).rpartition("-")[2]) for secret in secrets)
        return f"claimwatch-{uid}-{install_tag(self.namespace)}-{max(attempts, default=0) + 1}"

    async def _list_of(self, namespace: str, uids: set[str]) -> list[Manifest]:
        return await self._reader.list(SECRETS, namespace, labels=f"{RECORD_LABEL} in ({','.join(uids)})")

    def may_be_ours(self, record_id: str) -> bool:
        """The first release's ids do not say which install made them."""
        tagged = _TAGGED_ID.fullmatch(record_id)
        return not tagged or tagged[1] == install_tag(self.namespace)

    async def open(self, record: UndoRecord) -> UndoRecord:
        metadata = {"name": record.id, "namespace": self.namespace, "labels": {RECORD_LABEL: record.uid}}
        secret = {"metadata": metadata, "type": "claimwatch.io/record", "data": _sealed(record)}
        return self._remember(await self._writer.create(SECRETS, secret))

    async def save(self, record: UndoRecord, **changes: Any) -> UndoRecord:
        """Fails with Conflict unless the record is as it was when read."""
        changed = replace(record, changed=self._clock(), **changes)
        if changed.stage is not record.stage and changed.stage not in NEXT_STAGES[record.stage]:
            raise AssertionError(f"a record cannot go from {record.stage} to {changed.stage}")
        metadata = {"name": record.id, "namespace": self.namespace, "resourceVersion": record.revision}
        secret = await self._writer.amend(SECRETS, {"metadata": metadata}, {"data": _sealed(changed)})
        log.info("record %s of %s/%s is %s", record.id, record.namespace, record.name, changed.stage)
        return self._remember(secret)

    async def forget(self, record: UndoRecord) -> None:
        secret = await self.secret(record)
        if secret and self._opened(secret).settled:
            await self._writer.delete(SECRETS, secret)
        self.known.pop(record.id, None)

    def _remember(self, secret: Manifest) -> UndoRecord:
        record = self.known[name_of(secret)] = self._opened(secret)
        return record

    def _opened(self, secret: Manifest) -> UndoRecord:
        record = undo_record.decode(base64.b64decode(dig(secret, "data", _KEY) or ""))
        if record.id != name_of(secret):
            raise UnreadableRecord(f"it is a copy of record {record.id}")
        if record.action not in self._actions:
            raise UnreadableRecord(f"this claimwatch has no action {record.action[:60]!r}")
        kind = self._actions[record.action].resource.kind
        contact = record.contact or self.usual_contact
        return replace(record, revision=secret["metadata"]["resourceVersion"], kind=kind, contact=contact)


def require_called_off(earlier: Iterable[UndoRecord]) -> None:
    for record in earlier:
        if record.stage is not Stage.ABANDONED or not record.settled:
            raise Refusal(Reason.IN_PROGRESS, f"record {record.id} is {record.stage}")


def require_fits(record: UndoRecord) -> None:
    if len(undo_record.encode(record)) > _LARGEST_RECORD:
        raise Refusal(Reason.TOO_LARGE, "its manifests do not fit in a Secret")


def _sealed(record: UndoRecord) -> dict[str, str]:
    return {_KEY: base64.b64encode(undo_record.encode(record)).decode()}
