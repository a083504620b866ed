"""The pages of one list, each asked for while the one before it is still on its way."""

import asyncio
import re
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from claimwatch.cluster.api import protobuf
from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.decode import decode_envelope
from claimwatch.cluster.store import Stream
from claimwatch.cluster.watch import protobuf_pods
from claimwatch.model.pods import PodShape
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource

PAGE_SIZE = 500
Item = TypeVar("Item")
# A built-in kind's page opens with the next one's token. The anchor keeps any object from supplying it.
_LEADING_TOKEN = re.compile(rb'\{"kind":"\w+","apiVersion":"[^"]+","metadata":\{[^{}]*?"continue":"([\w-]+)"')


class _PageMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    continue_: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct, Generic[Item]):
    metadata: _PageMeta
    items: list[Item] | None


@cache
def _page_decoder(item: type[Any]) -> msgspec.json.Decoder[Page[Any]]:
    return msgspec.json.Decoder(Page[item])  # type: ignore[valid-type]


def _decode_page(resource: Resource[Record], body: bytearray) -> Page[Any]:
    try:
        return decode_envelope(_page_decoder(resource.shape), body)
    except msgspec.ValidationError:  # some object is odd, so each is decoded by itself
        return decode_envelope(_page_decoder(msgspec.Raw), body)


def accept(resource: Resource[Record], suffix: str = "") -> str:
    partial = f"application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,"
    return f"{partial if resource.metadata_only else ''}application/json"


def page_accept(resource: Resource[Record], *, quickest: bool) -> str:
    """Pods are most of what is listed, and in protobuf they cost the server about a third less."""
    preferred = f"{protobuf.MEDIA_TYPE}," if quickest and resource.shape is PodShape else ""
    return preferred + accept(resource, "List")


def page_query(stream: Stream, token: str) -> dict[str, str]:
    query = {"limit": str(PAGE_SIZE), "fieldSelector": stream.selector, "continue": token}
    return {key: value for key, value in query.items() if value}


class _Fetch:
    """One page's request, which begins at once."""

    def __init__(
        self, client: ApiClient, resource: Resource[Record], stream: Stream, accepted: str, token: str
    ) -> None:
        self._next_token: asyncio.Future[str] = asyncio.Future()
        self.page = asyncio.create_task(self._read(client, resource, stream, accepted, token))

    async def next_token(self) -> str:
        """As soon as it is known. Empty for the last page."""
        await asyncio.wait((self._next_token, self.page), return_when=asyncio.FIRST_COMPLETED)
        return self.page.result().metadata.continue_ if self.page.done() else self._next_token.result()

    async def _read(
        self, client: ApiClient, resource: Resource[Record], stream: Stream, accepted: str, token: str
    ) -> Page[Any]:
        async with client.stream(
            "GET", resource.path(stream.namespace), query=page_query(stream, token), accept=accepted
        ) as response:
            is_protobuf = response.content_type == protobuf.MEDIA_TYPE
            leading_token = protobuf_pods.LEADING_TOKEN if is_protobuf else _LEADING_TOKEN
            body = bytearray()
            async for piece in response.content.iter_any():
                if not body and (leading := leading_token.match(piece)):
                    self._next_token.set_result(leading[1].decode())
                body += piece
            if not is_protobuf:
                return _decode_page(resource, body)
            version, following, pods = protobuf_pods.pod_page(body)
            return Page(_PageMeta(version, following), pods)


async def pages(
    client: ApiClient, resource: Resource[Record], stream: Stream, *, quickest: bool = False
) -> AsyncGenerator[Page[Any]]:
    """Two are under way at most. Close the generator to call them off.

    With `quickest`, an item that can bear on no verdict may be None.
    """
    accepted = page_accept(resource, quickest=quickest)
    current = following = _Fetch(client, resource, stream, accepted, "")
    try:
        while token := await current.next_token():
            following = _Fetch(client, resource, stream, accepted, token)
            yield await current.page
            current = following
        yield await current.page
    finally:
        current.page.cancel()
        following.page.cancel()
