"""An owner's own undo, through one ConfigMap in each namespace where something was removed.

Its data lists the removals. An annotation asks for one back, and another answers. Whoever may edit the
namespace can forge all of that, so a request only ever points at a record, and the record decides.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.diagnose.sharing import sharers
from claimwatch.diagnose.without import Without
from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Labelled
from claimwatch.model.text import excerpt, is_object_name
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.annotations import ANSWER_PREFIX, RECEIPTS, REQUEST_PREFIX, is_record_id
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.decisions import Outcome
from claimwatch.remediate.history import Row, row_of
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.volume import marked_in
from claimwatch.remediate.manifests import CONFIG_MAPS, Manifest, annotations_of, labelling_of
from claimwatch.remediate.record import OVER, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, Reason, Refusal
from claimwatch.remediate.restore import bring_back, keep_for_another_try, restorable
from claimwatch.remediate.writes import Conflict

log = logging.getLogger(__name__)
RESTORE = "restore"
RESTORED = "Restored"  # an answer starts so if the request was met
MOST_LISTED = 1000  # in one namespace, which leaves room in a ConfigMap
_MOST_REQUESTS = 20  # of one namespace at a time
_PATIENCE = 30  # seconds for one restore; asking again carries it on
_EVERY = 30


def requests_in(receipts: Manifest | None) -> dict[str, str]:
    """Returns each record that is asked for, with the new name that its object is to have, if any."""
    marks = annotations_of(receipts).items()
    return {key.removeprefix(REQUEST_PREFIX): name for key, name in marks if key.startswith(REQUEST_PREFIX)}


def rows_in(receipts: Manifest | None) -> Iterator[Row]:
    """Yields the removals that are listed, each with what has become of a request for it."""
    marks = annotations_of(receipts)
    for key, text in ((receipts or {}).get("data") or {}).items():
        with contextlib.suppress(ValueError, RecursionError):
            row = msgspec.json.decode(text, type=Row)
            if row.action in ACTIONS and row.record == key and is_record_id(key):
                asked = REQUEST_PREFIX + key in marks and "asked for, and not yet answered"
                yield replace(row, note=asked or marks.get(ANSWER_PREFIX + key))


def _is_theirs(record: UndoRecord, namespace: Labelled | None) -> bool:
    """Says whether it removed something from that very namespace, and not from an earlier one of its name."""
    return namespace is not None and record.namespace_uid == namespace.uid and ACTIONS[record.action].deletes


async def _require_unshared(cluster: Cluster, record: UndoRecord) -> None:
    """Raises if a disk has since got another user, whose files would come back with it."""
    store = (await cluster.fresh.of_namespace(record.namespace)).store
    if store.blind_spot(VOLUMES.key, ""):
        raise CannotRestore("the cluster's volumes could not be read")
    own = {claim.uid for claim in store.every(CLAIMS.key, record.namespace)}
    if sharers(Without(store, own), (volume for _, volume in marked_in(store, record))):
        raise CannotRestore("something else now uses its disk, so only an administrator can restore it")


class Receipts:
    def __init__(self, cluster: Cluster, known: Store) -> None:
        self._cluster = cluster
        self._known = known
        self._published: set[str] = set()  # the records' revisions
        self._read_at = -math.inf

    async def wanted_back(self, namespace: str = "") -> set[str]:
        """Reads which open records their owners have asked for, in one namespace or in all."""
        known = self._cluster.records.known
        found = (await self._read(namespace)).items()
        asked = (
            (place, self._meant(place, key)) for place, receipts in found for key in requests_in(receipts)
        )
        return {
            key
            for place, key in asked
            if key in known and known[key].namespace == place and known[key].state not in OVER
        }

    def _meant(self, namespace: str, key: str) -> str:
        """Returns the id of the record that a request is for, which may give the object's name instead."""
        records = () if is_record_id(key) else self._cluster.records.known.values()
        named = (each for each in records if (each.namespace, each.name) == (namespace, key))
        newest = max(
            (each for each in named if each.state not in OVER), key=lambda each: each.created, default=None
        )
        return newest.id if newest else key

    async def _read(self, namespace: str = "") -> dict[str, Manifest]:
        query = {"fieldSelector": f"metadata.name={RECEIPTS}"}
        found = self._cluster.reader.items(CONFIG_MAPS, namespace, Manifest, query)
        return {each["metadata"]["namespace"]: each async for each in found}

    async def run(self) -> None:
        """Answers the requests and brings the lists up to date, unless that has just been done."""
        now = self._cluster.clock()
        if 0 <= now - self._read_at < _EVERY and self._revisions() == self._published:
            return
        self._read_at, self._published = now, self._revisions()
        with _sparing_the_rest("any namespace"):
            found = await self._read()
            if asking := [each for each in found.items() if requests_in(each[1])]:
                await asyncio.gather(*(self._answer(*each) for each in asking))
                found = await self._read()
            records = self._cluster.records
            listed = (key for each in found.values() for key in each.get("data") or ())
            if any(key not in records.known and records.is_surely_ours(key) for key in listed):
                await records.refresh()  # `remove` takes no Lease, so its record may be newer than our list
            lists = self._lists()
            for namespace in sorted(lists.keys() | found.keys()):
                with _sparing_the_rest(f"namespace {namespace}"):
                    await self._publish(namespace, found.get(namespace), lists[namespace])

    def _revisions(self) -> set[str]:
        return {each.revision for each in self._cluster.records.known.values() if each.keep_until}

    def _lists(self) -> defaultdict[str, dict[str, str]]:
        """Words each namespace's removals, without what an owner should not learn of volumes and others."""
        lists = defaultdict[str, dict[str, str]](dict)
        records = self._cluster.records.known.values()
        for record in sorted(records, key=lambda each: (each.state in OVER, -each.created)):
            namespace = self._known.get(NAMESPACES.key, "", record.namespace)
            removed = record.keep_until and not record.was_called_off and _is_theirs(record, namespace)
            if removed and namespace.deleted is None and len(lists[record.namespace]) < MOST_LISTED:
                row = replace(row_of(record), volumes=[], disks=[], snapshot=None, note=None)
                lists[record.namespace][record.id] = msgspec.json.encode(row).decode()
        return lists

    async def _publish(self, namespace: str, receipts: Manifest | None, wanted: dict[str, str]) -> None:
        """Changes only this install's entries, and deletes the ConfigMap with the last of anyone's."""
        cluster = self._cluster
        there: dict[str, str] = (receipts or {}).get("data") or {}
        gone = {key for key in there.keys() - wanted.keys() if cluster.records.is_surely_ours(key)}
        changes = dict.fromkeys(gone) | {key: text for key, text in wanted.items() if there.get(key) != text}
        if not changes or self._known.blind_spot(NAMESPACES.key, ""):
            return
        if receipts and gone == there.keys() and not wanted:
            await cluster.writer.delete(CONFIG_MAPS, receipts, cascade=True)
            return
        place = {"namespace": namespace, "name": RECEIPTS}
        receipts = receipts or await cluster.writer.make_by_name(CONFIG_MAPS, place)
        answers = {"annotations": dict.fromkeys(ANSWER_PREFIX + key for key in gone)}
        await cluster.writer.amend(CONFIG_MAPS, receipts, {"metadata": answers, "data": changes})

    async def _answer(self, namespace: str, receipts: Manifest) -> None:
        cluster = self._cluster
        asked = [each for each in requests_in(receipts).items() if cluster.records.may_be_ours(each[0])]
        asked.sort(key=lambda each: each[0] not in cluster.records.known)
        marks, ends = dict[str, str | None](), time.monotonic() + _PATIENCE
        with _sparing_the_rest(f"namespace {namespace}"):
            for key, name in asked[:_MOST_REQUESTS]:
                if time.monotonic() < ends:
                    answer = await self._grant(namespace, self._meant(namespace, key), name.strip())
                    marks |= {REQUEST_PREFIX + key: None, ANSWER_PREFIX + key: answer}
            if marks:
                await cluster.writer.annotate(CONFIG_MAPS, receipts, marks)

    async def _grant(self, place: str, key: str, name: str) -> str:
        """Restores what was asked for, and returns the answer."""
        cluster = self._cluster
        record = await cluster.records.read(key) if is_record_id(key) else None
        namespace = await cluster.reader.get(NAMESPACES, "", place)
        if not (record and _is_theirs(record, labelling_of(namespace) if namespace else None)):
            # The same for a neighbour's record as for none, so that it tells nothing of the neighbour.
            return f"This namespace has no such removal: ask {cluster.records.usual_contact}."
        try:
            if name and not is_object_name(name):
                raise ClaimwatchError(f"{excerpt(name)!r} is not a name that Kubernetes allows")
            if not record.was_restored:
                await _require_unshared(cluster, record)
                undo = Undo(cluster, log.info)
                record = await bring_back(undo, await restorable(cluster, record), name or None, _PATIENCE)
                detail = f"brought back as {record.restored_name}, as its owner asked"
                cluster.decisions.decided(record, RESTORE, record.rule, Outcome.ACTED, "restored", detail)
        except Conflict:
            raise
        except ClaimwatchError as error:
            return await self._failed(cluster.records.known.get(key, record), error)
        return f"{RESTORED} {record.kind} {record.restored_name}."

    async def _failed(self, record: UndoRecord, error: ClaimwatchError) -> str:
        cluster = self._cluster
        record = await keep_for_another_try(cluster, record, "its owner has asked for it back")
        refusal = Refusal(Reason.NOT_RESTORED, str(error))
        cluster.decisions.refused(record, RESTORE, record.rule, refusal)
        return f"It did not come back: {error}. Ask again once that is mended, or ask {record.contact}."


@contextlib.contextmanager
def _sparing_the_rest(where: str) -> Iterator[None]:
    try:
        yield
    except Conflict:
        pass  # the next round sees the result
    except ClaimwatchError as error:
        log.warning("cannot keep ConfigMap %s up to date in %s: %s", RECEIPTS, where, error)
