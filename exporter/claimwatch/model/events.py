"""The three kinds of Event that say something which the objects do not."""

from collections.abc import Callable, Iterable
from datetime import datetime

from msgspec import field

from claimwatch.model.records import Index, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Shape, shared
from claimwatch.model.text import excerpt
from claimwatch.model.units import seconds

PROVISIONING = "Provisioning"
PROVISIONING_FAILED = "ProvisioningFailed"
DELETE_FAILED = "VolumeFailedDelete"
VOLUME_EVENTS_NAMESPACE = "default"  # where the events of cluster-scoped objects go
_SUBJECT_KINDS = {
    PROVISIONING: "PersistentVolumeClaim",
    PROVISIONING_FAILED: "PersistentVolumeClaim",
    DELETE_FAILED: "PersistentVolume",
}


class Event(Record, frozen=True, gc=False, kw_only=True):
    reason: str
    subject: str
    subject_uid: str
    message: str
    time: float

    def links(self) -> Iterable[Link]:
        yield EVENTS_BY_SUBJECT, "" if self.reason == DELETE_FAILED else self.namespace, self.subject


class _Subject(Part):
    kind: str = ""
    name: str = ""
    uid: str = ""


class _Series(Part):
    last_observed_time: datetime | None = None


class EventShape(Shape):
    involved_object: _Subject = field(default_factory=_Subject)
    reason: str = ""
    message: str = ""
    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: _Series | None = None

    def record(self) -> Event | None:
        subject = self.involved_object
        if _SUBJECT_KINDS.get(self.reason) != subject.kind:
            return None
        last_observed = self.series.last_observed_time if self.series else None
        time = last_observed or self.last_timestamp or self.event_time or self.metadata.creation_timestamp
        return Event(
            **self.metadata.identity(),
            reason=shared(self.reason),
            subject=subject.name,
            subject_uid=subject.uid,
            message="" if self.reason == PROVISIONING else shared(excerpt(self.message)),
            time=seconds(time) or 0,
        )


def _has_reason(reason: str) -> Callable[[Event], bool]:
    return lambda event: event.reason == reason


EVENTS: Resource[Event] = Resource(
    plural="events",
    kind="Event",
    shape=EventShape,
    selectors={
        f"involvedObject.kind={kind},reason={reason}": _has_reason(reason)
        for reason, kind in _SUBJECT_KINDS.items()
    },
)
EVENTS_BY_SUBJECT: Index[Event] = Index(EVENTS.key)
