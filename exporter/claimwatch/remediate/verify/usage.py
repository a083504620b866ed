"""What the watch has seen: the last use of each claim and workspace, and which of them bear our marks."""

import asyncio
from collections.abc import Callable

from claimwatch.cluster.store import Change, Store
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.pods import Pod
from claimwatch.model.records import Record
from claimwatch.model.verdicts import Ref
from claimwatch.platforms.devworkspace import DevWorkspace
from claimwatch.remediate.policy.waits import is_marked


class Usage:
    """Attach it before the first list. A use may be over before anyone looks, so each change is noted."""

    def __init__(self, store: Store, clock: Callable[[], float], wake: asyncio.Event) -> None:
        self._store = store
        self._clock = clock
        self._wake = wake
        self.last_use: dict[str, float] = {}  # by UID
        self.marked: set[Ref] = set()
        store.on_change.append(self._note)

    def _note(self, change: Change) -> None:
        for record in (change.old, change.new):
            if isinstance(record, Pod) and record.live and record.deleted is None:
                for name in record.claims:
                    ref = Ref(CLAIMS.key, record.namespace, name)
                    self._used(ref, self._store.get(*ref))
            elif isinstance(record, DevWorkspace) and record.running:
                self._used(change.ref, record)
        old, new = change.old, change.new
        if isinstance(old, Claim | DevWorkspace):
            self.marked.discard(change.ref)
            if new is None or new.uid != old.uid:
                self.last_use.pop(old.uid, None)
        if isinstance(new, Claim | DevWorkspace) and is_marked(new):
            self.marked.add(change.ref)

    def _used(self, ref: Ref, record: Record | None) -> None:
        if record:
            self.last_use[record.uid] = self._clock()
            if ref in self.marked:
                self._wake.set()  # so that a restart cannot come between the use and the mark's removal
