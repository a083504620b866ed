"""Bytes and monthly cost, added up by use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from claimwatch.costs.ledger import FREEABLE, Entry, Use
from claimwatch.costs.prices import Prices

GROUPINGS: dict[str, Callable[[Entry], str]] = {
    "owner": lambda entry: entry.owner,
    "namespace": lambda entry: entry.namespace,
    "storageclass": lambda entry: entry.storage_class,
}


@dataclass(slots=True)
class Amount:
    bytes: int = 0
    cost: float = 0  # meaningless without prices


@dataclass(slots=True)
class Line:
    by_use: dict[Use, Amount] = field(default_factory=lambda: defaultdict(Amount))

    def of(self, *uses: Use) -> Amount:
        """Of all uses, if none is named."""
        parts = [amount for use, amount in self.by_use.items() if not uses or use in uses]
        return Amount(sum(each.bytes for each in parts), sum(each.cost for each in parts))

    @property
    def freeable(self) -> Amount:
        return self.of(*FREEABLE)


def add_up(totals: Iterable[tuple[Entry, int]], prices: Prices | None) -> Line:
    line = Line()
    for entry, size in totals:
        amount = line.by_use[entry.use]
        amount.bytes += size
        amount.cost += prices.cost(size, entry.storage_class, entry.use) if prices else 0
    return line


def lines_by(grouping: str, totals: Mapping[Entry, int], prices: Prices | None) -> dict[str, Line]:
    """Whoever could save most comes first."""
    groups, name_of = defaultdict(list), GROUPINGS[grouping]
    for pair in totals.items():
        groups[name_of(pair[0])].append(pair)
    lines = {name: add_up(pairs, prices) for name, pairs in groups.items()}

    def rank(name: str) -> tuple[float, int, str]:
        freeable = lines[name].freeable
        return -freeable.cost, -freeable.bytes, name

    return {name: lines[name] for name in sorted(lines, key=rank)}
