"""Bytes and monthly cost, added up by use."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from claimwatch.costs.ledger import FREEABLE, ByUse, Ledger, Use
from claimwatch.costs.prices import Prices
from claimwatch.model.verdicts import Finding

GROUPINGS: dict[str, Callable[[Ledger, Finding], str]] = {
    "owner": Ledger.owner_of,
    "namespace": Ledger.home_of,
    "storageclass": lambda _, finding: finding.storage_class,
}


@dataclass(slots=True)
class Amount:
    bytes: int = 0
    cost: float = 0  # meaningless without prices


@dataclass(slots=True)
class Line:
    by_use: dict[Use, Amount] = field(default_factory=dict)

    def of(self, *uses: Use) -> Amount:
        """Of all uses, if none is named."""
        whole = Amount()
        for use, amount in self.by_use.items():
            if not uses or use in uses:
                whole.bytes += amount.bytes
                whole.cost += amount.cost
        return whole

    @property
    def freeable(self) -> Amount:
        return self.of(*FREEABLE)

    def add(self, size: int, storage_class: str, use: Use, prices: Prices | None) -> None:
        if (amount := self.by_use.get(use)) is None:
            amount = self.by_use[use] = Amount()
        amount.bytes += size
        amount.cost += prices.cost(size, storage_class, use) if prices else 0


def add_up(disks: ByUse, prices: Prices | None) -> Line:
    line = Line()
    for use, findings in disks.items():
        sizes: dict[str, int] = defaultdict(int)
        for finding in findings:
            sizes[finding.storage_class] += finding.bytes or 0
        for storage_class, size in sizes.items():
            line.add(size, storage_class, use, prices)
    return line


def lines_by(grouping: str, disks: ByUse, ledger: Ledger, prices: Prices | None) -> dict[str, Line]:
    """Whoever could save most comes first."""
    lines: dict[str, Line] = defaultdict(Line)
    name_of = GROUPINGS[grouping]
    for use, findings in disks.items():
        for finding in findings:
            lines[name_of(ledger, finding)].add(finding.bytes or 0, finding.storage_class, use, prices)

    def rank(name: str) -> tuple[float, int, str]:
        freeable = lines[name].freeable
        return -freeable.cost, -freeable.bytes, name

    return {name: lines[name] for name in sorted(lines, key=rank)}
