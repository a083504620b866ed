"""One resource of the replay server: its pages, compressed ahead of time, and its watches."""

import asyncio
import struct
import zlib
from collections import deque
from functools import reduce
from itertools import count

import msgspec

from benchmarks.objects import Object
from claimwatch.cluster.watch.pages import PAGE_SIZE

GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
HISTORY = 20_000
EXPIRED = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410}
_versions = count(1)


def _deflate(data: bytes, ending: int) -> bytes:
    compressor = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    return compressor.compress(data) + compressor.flush(ending)


def _field_names(value: object) -> Object:
    """What the API server records of a value under managedFields."""
    if isinstance(value, dict):
        return {f"f:{key}": _field_names(inner) for key, inner in value.items()}
    if isinstance(value, list):
        keyed = [each for each in value if isinstance(each, dict) and ("name" in each or "type" in each)]
        keys = (each.get("name") or each["type"] for each in keyed)
        return {
            f'k:{{"name":"{key}"}}': {".": {}} | _field_names(each)
            for key, each in zip(keys, keyed, strict=True)
        }
    return {}


def _selected(item: Object, selector: str) -> bool:
    for term in filter(None, selector.split(",")):
        path, _, wanted = term.partition("=")
        actual = reduce(lambda inner, key: inner.get(key, {}), path.rstrip("!").split("."), item)
        if (actual == wanted.lstrip("=")) == path.endswith("!"):
            return False
    return True


def _line(change: str, item: Object) -> bytes:
    return msgspec.json.encode({"type": change, "object": item}) + b"\n"


class Page:
    """The items of a list reply. Only the few bytes before them differ from one request to the next."""

    def __init__(self, items: list[bytes]) -> None:
        self._text = b'"items":[' + b",".join(items) + b"]}"
        self._deflated = _deflate(self._text, zlib.Z_FINISH)

    def gzip(self, heading: Object) -> bytes:
        head = msgspec.json.encode(heading)[:-1] + b","
        trailer = struct.pack("<II", zlib.crc32(self._text, zlib.crc32(head)), len(head) + len(self._text))
        return b"".join([GZIP_HEADER, _deflate(head, zlib.Z_SYNC_FLUSH), self._deflated, trailer])


class Store:
    def __init__(self, api_version: str, kind: str) -> None:
        self.api_version, self.kind = api_version, kind
        self.changeable: dict[tuple[str, str], Object] = {}
        self.watches: dict[asyncio.Queue[bytes | None], str] = {}
        self._version = self._oldest_version = next(_versions)
        self._pages: list[Page] = []
        self._unpaged: list[bytes] = []
        self._last_pages: dict[tuple[int, str], Page] = {}
        self._history: deque[tuple[int, Object, bytes]] = deque(maxlen=HISTORY)
        self._managed_fields: msgspec.Raw | None = None

    def load(self, item: Object, *, changeable: bool) -> None:
        self._stamp(item)
        self._oldest_version = self._version
        if changeable:
            self.changeable[self._key(item)] = item
            return
        self._unpaged.append(msgspec.json.encode(item))
        if len(self._unpaged) == PAGE_SIZE:
            self._pages.append(Page(self._unpaged))
            self._unpaged = []

    def change(self, change: str, item: Object) -> None:
        if change == "DELETED":
            del self.changeable[self._key(item)]
        else:
            self.changeable[self._key(item)] = item
        self.announce(change, item)

    def announce(self, change: str, item: Object) -> None:
        """To the watches only."""
        self._stamp(item)
        line = _line(change, item)
        if len(self._history) == HISTORY:
            self._oldest_version = self._history[0][0]
        self._history.append((self._version, item, line))
        for queue, selector in self.watches.items():
            if _selected(item, selector):
                queue.put_nowait(line)

    def page(self, token: str, selector: str) -> bytes:
        """Whatever can change goes on the last page, which is fixed when the first is asked for."""
        version, number = map(int, token.split("-")) if token else (self._version, 0)
        if not token:
            changeable = [msgspec.json.encode(i) for i in self.changeable.values() if _selected(i, selector)]
            self._last_pages[version, selector] = Page(self._unpaged + changeable)
        metadata = {"resourceVersion": str(version)}
        if number < len(self._pages):
            page, metadata["continue"] = self._pages[number], f"{version}-{number + 1}"
        else:
            page = self._last_pages[version, selector]
        return page.gzip({"kind": f"{self.kind}List", "apiVersion": self.api_version, "metadata": metadata})

    def watch(self, after: int, selector: str) -> asyncio.Queue[bytes | None]:
        """Lines to send; None ends the watch."""
        queue: asyncio.Queue[bytes | None] = asyncio.Queue()
        if after < self._oldest_version:
            self._end_as_expired(queue)
            return queue
        for version, item, line in self._history:
            if version > after and _selected(item, selector):
                queue.put_nowait(line)
        self.watches[queue] = selector
        return queue

    def metadata(self) -> Object:
        return {"resourceVersion": str(self._version)}

    def bookmark(self) -> bytes:
        metadata = self.metadata()
        return _line("BOOKMARK", {"kind": self.kind, "apiVersion": self.api_version, "metadata": metadata})

    def expire(self) -> None:
        self._version = self._oldest_version = next(_versions)
        for queue in self.watches:
            self._end_as_expired(queue)
        self.watches.clear()

    @staticmethod
    def _end_as_expired(queue: asyncio.Queue[bytes | None]) -> None:
        queue.put_nowait(_line("ERROR", EXPIRED | {"message": "too old resource version"}))
        queue.put_nowait(None)

    @staticmethod
    def _key(item: Object) -> tuple[str, str]:
        return item["metadata"].get("namespace", ""), item["metadata"]["name"]

    def _stamp(self, item: Object) -> None:
        # The first object's field names serve for its whole kind: nobody reads them, they are only bulk.
        if self._managed_fields is None:
            entry = {"manager": "controller", "operation": "Update", "fieldsType": "FieldsV1"}
            self._managed_fields = msgspec.Raw(
                msgspec.json.encode([entry | {"fieldsV1": _field_names(item)}])
            )
        self._version = next(_versions)
        item["metadata"] |= {"resourceVersion": str(self._version), "managedFields": self._managed_fields}
