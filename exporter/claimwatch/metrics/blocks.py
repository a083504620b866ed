"""The text of a scrape, in small blocks so that a change costs the compression of only one."""

from collections.abc import Hashable, Iterable, Iterator

from claimwatch.metrics.gzip_pieces import Joiner, Packer, Piece, gzip_member
from claimwatch.model.metrics import Metric

_BLOCK_ENTRIES = 32
_BLOCKS_A_TURN = 64


class _Block:
    __slots__ = ("entries", "piece")

    def __init__(self) -> None:
        self.entries: dict[Hashable, bytes] = {}
        self.piece: Piece | None = None


class Page:
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._packer = Packer()
        self._blocks: dict[Metric, dict[_Block, None]] = {metric: {} for metric in metrics}
        self._block_of: dict[Metric, dict[Hashable, _Block]] = {metric: {} for metric in self._blocks}
        self._headers = {metric: self._packer.pack(metric.header) for metric in self._blocks}
        self._joiners = {metric: Joiner() for metric in self._blocks}
        self._uncompressed: set[_Block] = set()

    @property
    def uncompressed_blocks(self) -> int:
        return len(self._uncompressed)

    def put(self, metric: Metric, key: Hashable, text: bytes) -> None:
        """Set the lines that `key` has in a metric. Empty text removes them."""
        block = self._block_of[metric].get(key)
        if (block.entries[key] if block else b"") == text:
            return
        if block:
            self._remove(metric, key, block)
        if text:
            # At the end, so that what changes often gathers in a few blocks and the others stay compressed.
            block = self._block_of[metric][key] = self._open_block(metric)
            block.entries[key] = text
            self._touch(block)

    def _touch(self, block: _Block) -> None:
        block.piece = None
        self._uncompressed.add(block)

    def _remove(self, metric: Metric, key: Hashable, block: _Block) -> None:
        del block.entries[key], self._block_of[metric][key]
        self._touch(block)
        if len(block.entries) <= _BLOCK_ENTRIES // 4 and block is not next(reversed(self._blocks[metric])):
            del self._blocks[metric][block]
            self._uncompressed.discard(block)
            for other, lines in block.entries.items():
                del self._block_of[metric][other]
                self.put(metric, other, lines)

    def _open_block(self, metric: Metric) -> _Block:
        blocks = self._blocks[metric]
        if not blocks or len(next(reversed(blocks)).entries) >= _BLOCK_ENTRIES:
            blocks[_Block()] = None
        return next(reversed(blocks))

    def _pack(self, block: _Block) -> Piece:
        self._uncompressed.discard(block)
        block.piece = self._packer.pack(b"".join(block.entries.values()))
        return block.piece

    def compress(self) -> Iterator[None]:
        """Compress the blocks that have changed, pausing every millisecond or so."""
        for count, block in enumerate(list(self._uncompressed), 1):
            if block.piece is None:  # a scrape may have come first
                self._pack(block)
            if count % _BLOCKS_A_TURN == 0:
                yield

    def text(self) -> list[bytes]:
        """In parts that the page shares, so that a slow reader costs no copy of it."""
        parts = []
        for metric, blocks in self._blocks.items():
            parts.append(metric.header)
            for block in blocks:
                parts += block.entries.values()
        return parts

    def gzip(self, tail: bytes) -> list[bytes]:
        """The text and then `tail`."""
        pieces = []
        for metric, blocks in self._blocks.items():
            pieces.append(self._headers[metric])
            pieces += self._joiners[metric].join([block.piece or self._pack(block) for block in blocks])
        return gzip_member([*pieces, self._packer.pack(tail)])
