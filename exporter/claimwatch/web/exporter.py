"""The exporter's routes: metrics and probes."""

from aiohttp import web

from claimwatch.costs.prices import Prices
from claimwatch.metrics.exposition import OPENMETRICS_TYPE, TEXT_TYPE, Exposition
from claimwatch.monitor.monitor import Monitor
from claimwatch.web.findings import FindingsRoutes, require_sync
from claimwatch.web.streaming import Readers, Reply, accepts


def _takes_gzip(request: web.Request) -> bool:
    return accepts(request.headers.get("Accept-Encoding", ""), "gzip")


def exporter_app(
    monitor: Monitor,
    exposition: Exposition,
    *,
    page: bool = True,
    prices: Prices | None = None,
    prefix: str = "",
) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(request: web.Request) -> web.Response:
        require_sync(monitor)
        return await healthz(request)

    def metrics(request: web.Request) -> Reply:
        require_sync(monitor)  # an empty page would resolve every alert
        open_metrics = accepts(request.headers.get("Accept", ""), "application/openmetrics-text")
        compressed = _takes_gzip(request)
        pieces = exposition.render(open_metrics=open_metrics, compressed=compressed)
        response = web.StreamResponse(
            headers={
                "Content-Type": OPENMETRICS_TYPE if open_metrics else TEXT_TYPE,
                "Vary": "Accept, Accept-Encoding",
                **({"Content-Encoding": "gzip"} if compressed else {}),
            }
        )
        response.content_length = sum(map(len, pieces))
        return response, pieces

    app, readers = web.Application(), Readers()
    # Prometheus asks for gzip. With places of its own, it never queues behind readers of the large replies.
    plain, gzipped = readers.limit(metrics), Readers().limit(metrics)

    async def scrape(request: web.Request) -> web.StreamResponse:
        return await (gzipped if _takes_gzip(request) else plain)(request)

    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    if prefix:  # the page links to it
        app.add_routes([web.get(f"{prefix}/metrics", scrape)])
    if page:
        app.add_routes(FindingsRoutes(monitor, exposition.books, prices, prefix).routes(readers))
    return app
