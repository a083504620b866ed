"""Running an application and its background work until SIGTERM or Ctrl-C."""

import asyncio
import logging
import os
import signal
import ssl
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError

from claimwatch.model.errors import ClaimwatchError

log = logging.getLogger(__name__)
_SHUTDOWN_TIMEOUT = 1


class Address(NamedTuple):
    host: str  # '' is every interface
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


async def run_until_stopped(
    app: web.Application,
    address: Address,
    *work: Callable[[], Coroutine[Any, Any, None]],
    tls: ssl.SSLContext | None = None,
) -> None:
    """If any of `work` fails the process ends, rather than serve what is no longer kept current."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # aiohttp logs a traceback for every malformed request, such as a port scan.
    logging.getLogger("aiohttp.server").addFilter(
        lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))
    )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_TIMEOUT)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address.host or None, address.port, ssl_context=tls).start()
        except UnicodeError as error:
            raise ClaimwatchError(f"{address.host} is not a host's name; correct --listen") from error
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ClaimwatchError(
                f"cannot listen on {address}: {reason}; choose another with --listen"
            ) from error
        bound = Address(address.host or "0.0.0.0", runner.addresses[0][1])
        log.info("listening on %s://%s/", "https" if tls else "http", bound)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each()) for each in work]
            await stop.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()
    log.info("stopped")
