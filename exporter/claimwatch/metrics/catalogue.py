"""Every metric of the exporter: those of each kind of subject, those that all share, and its own."""

from claimwatch.diagnose.subjects import SUBJECTS
from claimwatch.model.metrics import metric

NAMESPACE_OWNER = metric("namespace_owner_info", "namespace owner", "A namespace's owner, by --owner-key.")
DELETION_BLOCKED = metric(
    "deletion_blocked_since_timestamp_seconds",
    "kind namespace name uid finalizer cause",
    "When the object was deleted, once for each finalizer that remains.",
)
TOTALS = (*(each for subject in SUBJECTS for each in subject.total_metrics), NAMESPACE_OWNER)
PER_OBJECT = (*(each for subject in SUBJECTS for each in subject.object_metrics), DELETION_BLOCKED)

SOURCE_UP = metric("source_up", "resource", "1 if the source is current or not installed, else 0.")
SOURCE_LAST_SYNC = metric(
    "source_last_sync_timestamp_seconds",
    "resource",
    "When the source was last known to be current; 0 if never.",
)
SOURCE_LISTS = metric("source_lists_total", "resource", "Full lists begun.")
SOURCE_ERRORS = metric("source_errors_total", "resource reason", "Failed lists and watches.")
WATCH_EVENTS = metric("watch_events_total", "resource", "Changes received.")
ODD_OBJECTS = metric("odd_objects", "resource", "Objects that cannot be read.")
DIAGNOSES = metric("diagnoses_total", "", "Diagnoses made.")
SERIES_DROPPED = metric("series_dropped", "", "Per-object series left out because of --max-series.")
BUILD_INFO = metric("build_info", "version", "The running version.")
HEALTH = (
    SOURCE_UP,
    SOURCE_LAST_SYNC,
    SOURCE_LISTS,
    SOURCE_ERRORS,
    WATCH_EVENTS,
    ODD_OBJECTS,
    DIAGNOSES,
    SERIES_DROPPED,
    BUILD_INFO,
)

CATALOGUE = (*TOTALS, *PER_OBJECT, *HEALTH)
