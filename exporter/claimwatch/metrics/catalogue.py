"""Every metric of the exporter, declared once."""

from dataclasses import dataclass
from functools import cached_property

from claimwatch.model.text import printable


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    labels: tuple[str, ...]
    help: str
    type: str = "gauge"

    @cached_property
    def header(self) -> bytes:
        return f"# HELP {self.name} {self.help}\n# TYPE {self.name} {self.type}\n".encode()

    @cached_property
    def _template(self) -> str:
        labels = ",".join(f'{label}="%s"' for label in self.labels)
        return f"{self.name}{{{labels}}} %d\n" if labels else f"{self.name} %d\n"

    def line(self, values: tuple[str, ...], value: float) -> bytes:
        """A sample, which reads the same in the text format and in OpenMetrics."""
        joined = "".join(values)
        if not joined.isprintable() or '"' in joined or "\\" in joined:
            values = tuple(printable(each).replace("\\", r"\\").replace('"', r"\"") for each in values)
        return (self._template % (*values, value)).encode()


CATALOGUE: list[Metric] = []


def _metric(name: str, labels: str, help_: str) -> Metric:
    type_ = "counter" if name.endswith("_total") else "gauge"
    CATALOGUE.append(Metric(f"claimwatch_{name}", tuple(labels.split()), help_, type_))
    return CATALOGUE[-1]


CLAIMS = _metric("claims", "namespace storageclass state cause", "Number of claims.")
CLAIMS_BYTES = _metric("claims_bytes", "namespace storageclass state cause", "Size of claims.")
VOLUMES = _metric("volumes", "storageclass state cause", "Number of volumes.")
VOLUMES_BYTES = _metric("volumes_bytes", "storageclass state cause", "Size of volumes.")
WORKSPACES = _metric("workspaces", "namespace platform state", "Number of workspaces.")
STALE_WORKSPACE_BYTES = _metric(
    "stale_workspace_bytes",
    "namespace storageclass",
    "Size of the parked claims whose every workspace is stale, each counted once.",
)
NAMESPACE_OWNER = _metric("namespace_owner_info", "namespace owner", "A namespace's owner, by --owner-key.")

CLAIM_SINCE = _metric(
    "claim_since_timestamp_seconds",
    "namespace persistentvolumeclaim uid storageclass platform state cause clock",
    "When the claim's state began. Healthy claims are left out.",
)
CLAIM_BYTES = _metric(
    "claim_bytes", "namespace persistentvolumeclaim uid", "Size of the claim. Healthy claims are left out."
)
VOLUME_SINCE = _metric(
    "volume_since_timestamp_seconds",
    "persistentvolume uid storageclass state cause clock",
    "When the volume's state began. Healthy volumes are left out.",
)
WORKSPACE_SINCE = _metric(
    "workspace_since_timestamp_seconds",
    "namespace workspace uid platform state cause clock",
    "When the workspace's state began. For a stale one, when it stopped.",
)
WORKSPACE_LAST_START = _metric(
    "workspace_last_start_timestamp_seconds",
    "namespace workspace uid platform",
    "When the workspace last started, where that is known or was seen.",
)
WORKSPACE_CLAIM = _metric(
    "workspace_claim_info",
    "namespace workspace persistentvolumeclaim",
    "The workspace keeps files on the claim.",
)
WORKSPACE_HOLD = _metric(
    "workspace_hold_info",
    "namespace workspace uid platform",
    "The workspace, one of its claims or its namespace has a hold.",
)
HELD_WORKSPACE_PRUNE = _metric(
    "held_workspace_prune_timestamp_seconds",
    "namespace workspace uid platform",
    "From when the platform's own pruner, which knows no holds, may delete this held workspace.",
)
DELETION_BLOCKED = _metric(
    "deletion_blocked_since_timestamp_seconds",
    "kind namespace name uid finalizer cause",
    "When the object was deleted, once for each finalizer that remains.",
)
FINDING_METRICS = tuple(CATALOGUE)

SOURCE_UP = _metric("source_up", "resource", "1 if the source is current or not installed, else 0.")
SOURCE_LAST_SYNC = _metric(
    "source_last_sync_timestamp_seconds",
    "resource",
    "When the source was last known to be current; 0 if never.",
)
SOURCE_LISTS = _metric("source_lists_total", "resource", "Full lists begun.")
SOURCE_ERRORS = _metric("source_errors_total", "resource reason", "Failed lists and watches.")
WATCH_EVENTS = _metric("watch_events_total", "resource", "Changes received.")
ODD_OBJECTS = _metric("odd_objects", "resource", "Objects that cannot be read.")
DIAGNOSES = _metric("diagnoses_total", "", "Diagnoses made.")
SERIES_DROPPED = _metric("series_dropped", "", "Per-object series left out because of --max-series.")
BUILD_INFO = _metric("build_info", "version", "The running version.")
