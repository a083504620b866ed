"""Log lines on standard error, one line each whatever the cluster put in them."""

import logging
import time

from claimwatch.cli.failure import exit_if_out_of_memory, say
from claimwatch.model.text import printable

LEVELS = ("debug", "info", "warning", "error")


class _Formatter(logging.Formatter):
    def __init__(self, timed: bool) -> None:
        super().__init__()
        self._timed = timed

    def formatMessage(self, record: logging.LogRecord) -> str:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ ", time.gmtime(record.created)) if self._timed else ""
        return f"{moment}{record.levelname.lower()}: {printable(record.message)}"


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # asyncio and aiohttp log what a callback or a handler raises, and carry on without its work.
        exit_if_out_of_memory(record.exc_info[1] if record.exc_info else None)
        say(self.format(record))


def set_up_logging(level: str, *, timed: bool = False) -> None:
    handler = _Handler()
    handler.setFormatter(_Formatter(timed))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("claimwatch").setLevel(level.upper())
