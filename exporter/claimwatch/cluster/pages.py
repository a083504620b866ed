"""The pages of one list, each fetched while the one before it is worked on."""

import asyncio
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


class _PageMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    continue_: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct, Generic[Item]):
    metadata: _PageMeta
    items: list[Item] | None


@cache
def _page_decoder(item: type[Any]) -> msgspec.json.Decoder[Page[Any]]:
    return msgspec.json.Decoder(Page[item])  # type: ignore[valid-type]


def _decode_page(resource: Resource[Record], body: bytes) -> Page[Any]:
    try:
        return decode_envelope(_page_decoder(resource.shape), body)
    except msgspec.ValidationError:  # some object is odd, so each is decoded by itself
        return decode_envelope(_page_decoder(msgspec.Raw), body)


def accept(resource: Resource[Record], suffix: str = "") -> str:
    partial = f"application/json;as=PartialObjectMetadata{suffix};g=meta.k8s.io;v=v1,"
    return f"{partial if resource.metadata_only else ''}application/json"


async def _fetch(client: ApiClient, resource: Resource[Record], stream: Stream, token: str) -> Page[Any]:
    query = {"limit": str(PAGE_SIZE), "fieldSelector": stream.selector, "continue": token}
    async with client.stream(
        "GET",
        resource.path(stream.namespace),
        query={key: value for key, value in query.items() if value},
        accept=accept(resource, "List"),
    ) as response:
        return _decode_page(resource, await response.read())


async def pages(client: ApiClient, resource: Resource[Record], stream: Stream) -> AsyncGenerator[Page[Any]]:
    """Close the generator to call off the page that is under way."""
    coming = asyncio.create_task(_fetch(client, resource, stream, ""))
    try:
        while token := (page := await coming).metadata.continue_:
            coming = asyncio.create_task(_fetch(client, resource, stream, token))
            await asyncio.sleep(0)  # sends the request
            yield page
            del page  # or it would be held while the next is decoded
        yield page
    finally:
        coming.cancel()
