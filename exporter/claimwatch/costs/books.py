"""Ledgers of a monitor's findings. What would take a pass over the cluster is kept current between them."""

from functools import cached_property

from claimwatch.cluster.store import Change
from claimwatch.costs.bindings import Bindings
from claimwatch.costs.ledger import Ledger
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.monitor.monitor import Monitor


class Books:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._owners: dict[str, str] = {}

    @cached_property
    def _bindings(self) -> Bindings:
        """Made at the first use, so that the first sync pays nothing for each change."""
        self._monitor.store.on_change.append(self._changed)
        return Bindings(self._monitor.store)

    def _changed(self, change: Change) -> None:
        self._bindings.follow(change)
        if change.ref.resource == NAMESPACES.key:
            self._owners.pop(change.ref.name, None)

    def ledger(self) -> Ledger:
        monitor = self._monitor
        return Ledger(monitor.store, monitor.diagnoser, monitor.findings.get, self._bindings, self._owners)
