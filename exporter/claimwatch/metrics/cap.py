"""The limit on per-object series: the worst findings keep theirs."""

from collections.abc import Iterator

from claimwatch.model.verdicts import SEVERITY, Finding, Ref


class Cap:
    def __init__(self, limit: int) -> None:
        self.dropped = 0
        self._room = limit
        # By severity, each object with the number of its series. They are shown or left out together.
        self._shown: list[dict[Ref, int]] = [{} for _ in SEVERITY]
        self._waiting: list[dict[Ref, int]] = [{} for _ in SEVERITY]

    def add(self, finding: Finding, series: int) -> bool:
        """True if there is room. If not, `rebalance` may make some."""
        rank = finding.severity
        fits = series <= self._room
        if fits:
            self._shown[rank][finding.ref] = series
            self._room -= series
        else:
            self._waiting[rank][finding.ref] = series
            self.dropped += series
        return fits

    def remove(self, finding: Finding) -> None:
        rank = finding.severity
        self._room += self._shown[rank].pop(finding.ref, 0)
        self.dropped -= self._waiting[rank].pop(finding.ref, 0)

    def rebalance(self) -> Iterator[tuple[Ref, bool]]:
        """Each object whose series must now be shown (True) or withdrawn (False)."""
        for rank, waiting in enumerate(self._waiting):
            while waiting:
                subject = next(reversed(waiting))
                series = waiting[subject]
                yield from self._make_room(series, rank)
                if series > self._room:
                    break
                self._shown[rank][subject] = waiting.popitem()[1]
                self._room -= series
                self.dropped -= series
                yield subject, True

    def _make_room(self, series: int, rank: int) -> Iterator[tuple[Ref, bool]]:
        for milder in range(len(self._shown) - 1, rank, -1):
            while series > self._room and self._shown[milder]:
                subject, freed = self._shown[milder].popitem()
                self._waiting[milder][subject] = freed
                self._room += freed
                self.dropped += freed
                yield subject, False
