"""The pages of one list, each asked for while the one before it is still on its way."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.decode import decode_envelope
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
def _page_decoder(item: Any) -> msgspec.json.Decoder[Page[Any]]:
    return msgspec.json.Decoder(Page[item])


def _decode_page(item: Any, body: bytearray) -> Page[Any]:
    try:
        return decode_envelope(_page_decoder(item), body)
    except msgspec.ValidationError:  # some object is odd, so each is decoded by itself
        return decode_envelope(_page_decoder(msgspec.Raw), body)


def accept(resource: Resource[Record], suffix: str = "") -> str:
    partial = f"application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,"
    return f"{partial if resource.metadata_only else ''}application/json"


async def current_version(
    client: ApiClient, resource: Resource[Record], namespace: str, read_timeout: float
) -> str:
    """From a list of one name in one namespace, which the server answers by looking up a single key."""
    path, query = resource.path(namespace or "default"), {"fieldSelector": "metadata.name=claimwatch-probe"}
    async with client.stream("GET", path, query=query, read_timeout=read_timeout) as response:
        return decode_envelope(_page_decoder(msgspec.Raw), await response.read()).metadata.resource_version


async def pages(
    client: ApiClient, path: Sequence[str], item: type[Any], query: Mapping[str, str], accepted: str
) -> AsyncGenerator[Page[Any]]:
    """Two are under way at most. Close the generator to call them off.

    If some item of a page is not of the type `item`, all of that page's are left raw.
    """

    async def read(token: str, next_token: asyncio.Future[str]) -> Page[Any]:
        asked = {"limit": str(PAGE_SIZE), **query, "continue": token}
        asked = {key: value for key, value in asked.items() if value}
        async with client.stream("GET", path, query=asked, accept=accepted) as response:
            body = bytearray()
            async for piece in response.content.iter_any():
                if not body and (leading := _LEADING_TOKEN.match(piece)):
                    next_token.set_result(leading[1].decode())
                body += piece
            return _decode_page(item, body)

    current = following = _Fetch(read, "")
    try:
        while token := await current.next_token():
            following = _Fetch(read, token)
            yield await current.page
            current = following
        yield await current.page
    finally:
        current.page.cancel()
        following.page.cancel()


class _Fetch:
    """One page's request, which begins at once."""

    def __init__(
        self, read: Callable[[str, asyncio.Future[str]], Coroutine[Any, Any, Page[Any]]], token: str
    ) -> None:
        self._next_token: asyncio.Future[str] = asyncio.Future()
        self.page = asyncio.create_task(read(token, self._next_token))

    async def next_token(self) -> str:
        """As soon as it is known. Empty for the last page."""
        await asyncio.wait((self._next_token, self.page), return_when=asyncio.FIRST_COMPLETED)
        return self.page.result().metadata.continue_ if self.page.done() else self._next_token.result()
