"""How full claims are, by the kubelet's statistics. `report` and the dashboards share these queries."""

from collections.abc import Mapping
from typing import NamedTuple

from claimwatch.costs.prices import GIB

NEARLY_FULL = 0.9
NEARLY_EMPTY = 0.1
SMALLEST_OVERSIZED = 10 * GIB
PEAK_WINDOW = "7d"
# For NFS and folders on a node, the kubelet describes the whole file system that the claim lies on.
LARGEST_OWN_FILE_SYSTEM = 1.1  # times the claim's size
CLAIM_LABELS = "cluster, namespace, persistentvolumeclaim"


class Queries(NamedTuple):
    full: str  # the share of its space or inodes that is taken, whichever is more
    capacity: str
    peak: str  # the most bytes used in PEAK_WINDOW


def queries(matchers: str) -> Queries:
    """Each node that mounts a claim reports it, so each figure is the highest."""

    def series(name: str) -> str:
        return f"kubelet_volume_stats_{name}{{{matchers}}}"

    def share(used: str, free: str) -> str:
        # Not over the capacity, some of which only root may use. A raw block volume has zero of both.
        return f"{series(used)} / ({series(used)} + {series(free)} > 0)"

    space, inodes = share("used_bytes", "available_bytes"), share("inodes_used", "inodes_free")
    # A file system with no fixed number of inodes may report none free.
    inodes = f'label_replace({inodes} and {series("inodes")} > 0, "of", "inodes", "", "")'
    return Queries(
        full=f"max by ({CLAIM_LABELS}) ({space} or {inodes})",
        capacity=f"max by ({CLAIM_LABELS}) ({series('capacity_bytes')})",
        peak=f"max by ({CLAIM_LABELS}) (max_over_time({series('used_bytes')}[{PEAK_WINDOW}]))",
    )


class Statistics(NamedTuple):
    full: float
    capacity: float
    peak: float

    @property
    def is_nearly_full(self) -> bool:
        return self.full >= NEARLY_FULL

    def is_far_too_large(self, size: int) -> bool:
        is_its_own = SMALLEST_OVERSIZED <= self.capacity <= size * LARGEST_OWN_FILE_SYSTEM
        return is_its_own and self.peak <= self.capacity * NEARLY_EMPTY and not self.is_nearly_full


ByClaim = Mapping[tuple[str, str], Statistics]  # by namespace and name
