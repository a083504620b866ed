"""The exporter's metrics about itself and its sources, read at each scrape."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from claimwatch import __version__
from claimwatch.cluster.reflector import Reflector
from claimwatch.metrics import catalogue
from claimwatch.metrics.cap import Cap
from claimwatch.metrics.catalogue import Metric
from claimwatch.monitor.monitor import Monitor


def _family(metric: Metric, samples: Mapping[tuple[str, ...], float]) -> Family:
    kind = CounterMetricFamily if metric.type == "counter" else GaugeMetricFamily
    family = kind(metric.name, metric.help, labels=metric.labels)
    for labels, value in samples.items():
        family.add_metric(labels, value)
    return family


class HealthCollector(Collector):
    def __init__(self, monitor: Monitor, reflectors: Sequence[Reflector], cap: Cap) -> None:
        self._monitor = monitor
        self._reflectors = reflectors
        self._cap = cap

    def collect(self) -> Iterator[Family]:
        store = self._monitor.store
        sources = store.sources()
        # Files do not go stale. Otherwise a source is as old as its oldest stream.
        synced: dict[tuple[str, ...], float] = {(name,): self._monitor.now for name in sources}
        lists: Counter[tuple[str, ...]] = Counter()
        events: Counter[tuple[str, ...]] = Counter()
        errors: Counter[tuple[str, ...]] = Counter()
        for reflector in self._reflectors:
            key, activity = (reflector.stream.resource,), reflector.activity
            synced[key] = min(synced[key], activity.last_sync or 0)
            lists[key] += activity.lists
            events[key] += activity.events
            for reason, count in activity.errors.items():
                errors[*key, reason] += count
        yield _family(catalogue.SOURCE_UP, {(name,): health.up for name, health in sources.items()})
        yield _family(catalogue.SOURCE_LAST_SYNC, synced)
        yield _family(catalogue.SOURCE_LISTS, lists)
        yield _family(catalogue.SOURCE_ERRORS, errors)
        yield _family(catalogue.WATCH_EVENTS, events)
        yield _family(catalogue.ODD_OBJECTS, {(name,): sum(1 for _ in store.odd(name)) for name in sources})
        yield _family(catalogue.DIAGNOSES, {(): self._monitor.diagnoses})
        yield _family(catalogue.SERIES_DROPPED, {(): self._cap.dropped})
        yield _family(catalogue.BUILD_INFO, {(__version__,): 1})
