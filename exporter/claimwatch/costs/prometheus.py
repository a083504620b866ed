"""Asking Prometheus for the kubelet's statistics."""

import asyncio
import math
import os
import ssl
from dataclasses import dataclass

import aiohttp
import msgspec
from yarl import URL

from claimwatch.cluster.api.proxies import proxy_for
from claimwatch.costs.fullness import ByClaim, Statistics, queries
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import excerpt, listed
from claimwatch.model.units import format_bytes, format_duration

MAX_REPLY_BYTES = 2**27


class _Row(msgspec.Struct, gc=False):
    metric: dict[str, str]
    value: tuple[float, float]


class _Data(msgspec.Struct):
    result: list[_Row]


class _Reply(msgspec.Struct):
    status: str
    data: _Data | None = None
    error: str = ""


def parse_address(text: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("it is not an address such as http://localhost:9090")
    return url


@dataclass(frozen=True)
class Prometheus:
    url: URL
    timeout: float
    token: str = ""
    cluster: str | None = None

    def _failure(self, what: str) -> ClaimwatchError:
        return ClaimwatchError(f"Prometheus at {self.url.with_user(None).with_query(None)} {what}")

    async def statistics(self) -> ByClaim:
        if self.token and (self.url.user or not self.token.isprintable()):
            raise self._failure("needs a token of one line, or a password in its address, and not both")
        # A JSON string is a PromQL string too.
        matcher = "" if self.cluster is None else f"cluster={msgspec.json.encode(self.cluster).decode()}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            async with (
                asyncio.timeout(self.timeout),
                aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout()) as session,
            ):
                full, capacity, peak = [await self._ask(session, query) for query in queries(matcher)]
        except TimeoutError as error:
            took = format_duration(math.ceil(self.timeout))
            raise self._failure(f"did not answer in {took}; raise --prometheus-timeout") from error
        except ssl.SSLCertVerificationError as error:
            raise self._failure(
                "has a certificate that is not trusted; name its CA in SSL_CERT_FILE"
            ) from error
        except (aiohttp.ClientError, OSError) as error:
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number) if number > 1 else getattr(error, "strerror", type(error).__name__)
            raise self._failure(f"cannot be reached: {reason}; check --prometheus") from error
        return {
            claim: Statistics(share, capacity[claim], peak[claim])
            for claim, share in full.items()
            if claim in capacity and claim in peak
        }

    async def _ask(self, session: aiohttp.ClientSession, query: str) -> dict[tuple[str, str], float]:
        url = (self.url / "api/v1/query").with_query({**self.url.query, "query": query})
        body = bytearray()
        async with session.get(url, proxy=proxy_for(str(self.url)), allow_redirects=False) as response:
            async for piece in response.content.iter_any():
                body += piece
                if len(body) > MAX_REPLY_BYTES:
                    raise self._failure(f"sent more than the limit of {format_bytes(MAX_REPLY_BYTES)}")
        rows = [row for row in self._rows(response.status, body) if math.isfinite(row.value[1])]
        if len(clusters := {row.metric.get("cluster", "") for row in rows}) > 1:
            names = listed("cluster", sorted(map(repr, clusters)))
            raise self._failure(f"has claims of {names}; choose one with --prometheus-cluster")
        return {
            (row.metric.get("namespace", ""), row.metric.get("persistentvolumeclaim", "")): row.value[1]
            for row in rows
        }

    def _rows(self, status: int, body: bytearray) -> list[_Row]:
        if status in (401, 403):
            raise self._failure(f"refused the request ({status}); give a token with --prometheus-token-file")
        try:
            reply = msgspec.json.decode(body, type=_Reply, strict=False)
        except (ValueError, RecursionError) as error:
            problem = (
                f"answered {status} with no query result; check that it is up, and the path in --prometheus"
            )
            raise self._failure(problem) from error
        if reply.status != "success" or reply.data is None:
            raise self._failure(f"refused the query ({status}): {excerpt(reply.error)}")
        return reply.data.result
