"""The exporter's metrics about itself and its sources, read at each scrape."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from claimwatch import __version__
from claimwatch.cluster.watch.reflector import Reflector
from claimwatch.costs.prices import Prices
from claimwatch.metrics import catalogue
from claimwatch.metrics.cap import Cap
from claimwatch.metrics.families import family
from claimwatch.monitor.monitor import Monitor


def _price_samples(prices: Prices | None) -> dict[tuple[str, str, str], float]:
    if prices is None:
        return {}
    own = {("class", name, prices.currency): price for name, price in prices.classes.items()}
    return own | {
        ("default", "", prices.currency): prices.default,
        ("snapshots", "", prices.currency): prices.snapshots,
    }


class OwnHealth(Collector):
    def __init__(
        self, monitor: Monitor, reflectors: Sequence[Reflector], cap: Cap, prices: Prices | None
    ) -> None:
        self._monitor = monitor
        self._reflectors = reflectors
        self._cap = cap
        self._prices = _price_samples(prices)

    def collect(self) -> Iterator[Metric]:
        store = self._monitor.store
        sources = store.sources()
        # Files do not go stale. Otherwise a source is as old as its oldest stream.
        synced: dict[tuple[str, ...], float] = {(name,): self._monitor.now for name in sources}
        lists: Counter[tuple[str, ...]] = Counter()
        events: Counter[tuple[str, ...]] = Counter()
        errors: Counter[tuple[str, ...]] = Counter()
        for reflector in self._reflectors:
            key, activity = (store.source_names[reflector.stream.resource],), reflector.activity
            synced[key] = min(synced[key], activity.last_sync or 0)
            lists[key] += activity.lists
            events[key] += activity.events
            for reason, count in activity.errors.items():
                errors[*key, reason] += count
        yield family(catalogue.SOURCE_UP, {(name,): health.up for name, health in sources.items()})
        yield family(catalogue.SOURCE_LAST_SYNC, synced)
        yield family(catalogue.SOURCE_LISTS, lists)
        yield family(catalogue.SOURCE_ERRORS, errors)
        yield family(catalogue.WATCH_EVENTS, events)
        yield family(
            catalogue.ODD_OBJECTS,
            {(name,): sum(1 for _ in store.odd(key)) for key, name in store.source_names.items()},
        )
        yield family(catalogue.DIAGNOSES, self._monitor.diagnoses)
        yield family(catalogue.SERIES_DROPPED, self._cap.dropped)
        yield family(catalogue.STALE_AFTER, self._monitor.diagnoser.context.stale_after)
        yield family(catalogue.PRICE, self._prices)
        yield family(catalogue.BUILD_INFO, {(__version__,): 1})
