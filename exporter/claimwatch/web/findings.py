"""The routes that show findings: the page, each object's page and the JSON."""

from collections.abc import Collection
from functools import partial

from aiohttp import web

from claimwatch.diagnose.subjects import subject_of
from claimwatch.model.verdicts import Cause, Ref, State
from claimwatch.monitor.monitor import Monitor
from claimwatch.report import page
from claimwatch.report.formats import json_report
from claimwatch.report.selection import ORDERS, Filter
from claimwatch.web.streaming import Readers, Reply

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_YES, _NO = ("true", "1"), ("false", "0")


def require_sync(monitor: Monitor) -> None:
    if not monitor.ready:
        raise web.HTTPServiceUnavailable(
            text="the first sync has not finished\n", headers={"Retry-After": "5"}
        )


def _one_of(request: web.Request, name: str, allowed: Collection[str]) -> str:
    value = request.query.get(name, "")
    if value and value not in allowed:
        raise web.HTTPBadRequest(text=f"{name} must be one of: {', '.join(allowed)}\n")
    return value


def _filter(request: web.Request) -> Filter:
    return Filter(
        state=_one_of(request, "state", list(State)),
        cause=_one_of(request, "cause", list(Cause)),
        all=_one_of(request, "all", _YES + _NO) in _YES,
        **{name: request.query.get(name, "").strip() for name in ("namespace", "kind", "storageclass", "q")},
    )


def _html(text: str, status: int = 200) -> Reply:
    body = text.encode()
    headers = {**_HEADERS, "Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))}
    return web.StreamResponse(status=status, headers=headers), [body]


class FindingsRoutes:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def routes(self, readers: Readers) -> list[web.RouteDef]:
        routes = [
            web.get("/", readers.limit(self._list)),
            web.get("/api/v1/findings", readers.limit(self._json)),
        ]
        paths: dict[str, list[str]] = {}
        for key, resource in self._monitor.diagnoser.subjects.items():
            scope = "/{namespace}" if resource.namespaced else ""
            paths.setdefault(f"/{subject_of(resource).route}{scope}/{{name}}", []).append(key)
        routes += [web.get(path, readers.limit(partial(self._object, keys))) for path, keys in paths.items()]
        return routes

    def _list(self, request: web.Request) -> Reply:
        require_sync(self._monitor)
        number = request.query.get("page", "1")
        if not number.isdecimal() or len(number) > 9 or not int(number):
            raise web.HTTPBadRequest(text="page must be a whole number from 1\n")
        order = _one_of(request, "sort", ORDERS) or "state"
        return _html(page.findings_page(self._monitor, _filter(request), order, int(number)))

    def _json(self, request: web.Request) -> Reply:
        require_sync(self._monitor)
        monitor, wanted = self._monitor, _filter(request)
        chosen = sorted(
            wanted.apply(monitor.findings.values()), key=ORDERS[_one_of(request, "sort", ORDERS) or "state"]
        )
        # Evidence is worked out while the reply is sent, by when a finding may have changed.
        findings = wanted.apply(filter(None, (monitor.finding(each.ref) for each in chosen)))
        pieces = map(str.encode, json_report(findings, monitor.store.sources(), monitor.now))
        response = web.StreamResponse(headers={**_HEADERS, "Content-Type": "application/json"})
        return response, pieces

    def _object(self, keys: list[str], request: web.Request) -> Reply:
        require_sync(self._monitor)
        namespace, name = request.match_info.get("namespace", ""), request.match_info["name"]
        root = "../../" if namespace else "../"
        platform, kind = request.query.get("platform"), request.query.get("kind")
        for key in keys:
            finding = self._monitor.finding(Ref(key, namespace, name))
            if finding and platform in (None, "", finding.platform) and kind in (None, "", finding.kind):
                return _html(page.object_page(self._monitor, finding, root))
        return _html(page.missing_page(self._monitor, f"{namespace}/{name}".lstrip("/"), root), 404)
