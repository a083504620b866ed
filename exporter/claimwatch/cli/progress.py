"""A count of what has been read so far, on a terminal only."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress(verb: str) -> Iterator[Callable[[str, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    # Imported here, since a server has no terminal and would pay for it in memory.
    from rich.console import Console

    counts: dict[str, int] = {}
    status = Console(stderr=True).status(f"{verb}…")

    def report(resource: str, count: int) -> None:
        status.start()  # not before, or it would draw over a credential plugin's prompt
        counts[resource] = count
        largest = sorted(counts.items(), key=lambda pair: -pair[1])[:3]
        status.update(f"{verb}: " + ", ".join(f"{number:,} {name}" for name, number in largest))

    try:
        yield report
    finally:
        status.stop()
