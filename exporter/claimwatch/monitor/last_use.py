"""When each claim, workspace and Released volume was last wanted, for idle clocks and waits."""

from collections.abc import Callable

from claimwatch.cluster.store import Change, Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.pods import Pod
from claimwatch.model.records import Record, Workspace
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import RELEASED_VOLUMES, VOLUMES


class LastUse:
    """A use may be over before anyone looks, so it is noted as the store changes. One that goes on is not."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store = store
        self._clock = clock
        self._started = clock()
        self.by_uid: dict[str, float] = {}
        self.on_use: list[Callable[[Ref], None]] = []
        store.on_change.append(self._changed)

    def is_new(self, record: Record | None) -> bool:
        """It was made while we watched."""
        created = getattr(record, "created", None)
        return created is not None and created >= int(self._started)  # creation times are in whole seconds

    def _changed(self, change: Change) -> None:
        old, new = change.old, change.new
        same = old is not None and new is not None and old.uid == new.uid
        if isinstance(old, Pod) and old.live:
            self._used_by(old)
        # A short-lived pod may be finished by the time that it is first seen.
        if isinstance(new, Pod) and not same and (new.created or 0) >= self._started:
            self._used_by(new)
        if isinstance(old, Workspace) and old.running and same:
            self._used(change.ref)
        if old and not same:
            self.by_uid.pop(old.uid, None)

    def _used_by(self, pod: Pod) -> None:
        for name in pod.claims + pod.ephemeral_claims:
            if self._store.get(*(claim := Ref(CLAIMS.key, pod.namespace, name))):
                self._used(claim)
                continue
            for volume in self._store.index(RELEASED_VOLUMES, pod.namespace).get(name, {}).values():
                self._used(Ref(VOLUMES.key, "", volume.name))

    def _used(self, subject: Ref) -> None:
        if record := self._store.get(*subject):
            self.by_uid[record.uid] = self._clock()
            for listener in self.on_use:
                listener(subject)
