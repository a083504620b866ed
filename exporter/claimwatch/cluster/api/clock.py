"""The API server's time, from the Date header of its replies. This machine's own clock plays no part."""

import time
from email.utils import parsedate_to_datetime

from claimwatch.model.errors import ClaimwatchError


class ServerClock:
    def __init__(self) -> None:
        self._ahead: float | None = None  # of the monotonic clock

    def note(self, date: str) -> None:
        try:
            ahead = parsedate_to_datetime(date).timestamp() - time.monotonic()
        except ValueError:
            return
        # The header is cut to whole seconds and takes a moment to arrive. Time must not run back for that.
        if self._ahead is None or not ahead <= self._ahead <= ahead + 2:
            self._ahead = ahead

    def __call__(self) -> float:
        if self._ahead is None:
            raise ClaimwatchError("the API server's replies have no Date header; have its proxy pass that on")
        return time.monotonic() + self._ahead
