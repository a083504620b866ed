"""The pages of one list, each asked for while the one before it is still on its way."""

import asyncio
import re
from collections.abc import AsyncGenerator
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from claimwatch.cluster.client import ApiClient
from claimwatch.cluster.decode import decode_envelope
from claimwatch.cluster.store import Stream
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


class _Fetch:
    """One page's request, which begins at once."""

    def __init__(self, client: ApiClient, resource: Resource[Record], stream: Stream, token: str) -> None:
        self._next_token: asyncio.Future[str] = asyncio.Future()
        self.page = asyncio.create_task(self._read(client, resource, stream, token))

    async def next_token(self) -> str:
        """As soon as it is known. Empty for the last page."""
        await asyncio.wait((self._next_token, self.page), return_when=asyncio.FIRST_COMPLETED)
        return self.page.result().metadata.continue_ if self.page.done() else self._next_token.result()

    async def _read(
        self, client: ApiClient, resource: Resource[Record], stream: Stream, token: str
    ) -> Page[Any]:
        query = {"limit": str(PAGE_SIZE), "fieldSelector": stream.selector, "continue": token}
        async with client.stream(
            "GET",
            resource.path(stream.namespace),
            query={key: value for key, value in query.items() if value},
            accept=accept(resource, "List"),
        ) as response:
            body = bytearray()
            async for piece in response.content.iter_any():
                if not body and (leading := _LEADING_TOKEN.match(piece)):
                    self._next_token.set_result(leading[1].decode())
                body += piece
            return _decode_page(resource, body)


async def pages(client: ApiClient, resource: Resource[Record], stream: Stream) -> AsyncGenerator[Page[Any]]:
    """Two are under way at most. Close the generator to call them off."""
    current = following = _Fetch(client, resource, stream, "")
    try:
        while token := await current.next_token():
            following = _Fetch(client, resource, stream, token)
            yield await current.page
            current = following
        yield await current.page
    finally:
        current.page.cancel()
        following.page.cancel()
