"""What a command is busy with, and how far it has got, on a terminal only."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress(verb: str, *, may_prompt: bool = False) -> Iterator[Callable[[str, int], None] | None]:
    """With `may_prompt` it waits for the first count, so as not to draw over a credential plugin's prompt."""
    if not sys.stderr.isatty():
        yield None
        return
    # Imported here, since a server has no terminal and would pay for it in memory.
    from rich.console import Console

    counts: dict[str, int] = {}
    status = Console(stderr=True).status(f"{verb}…")

    def report(resource: str, count: int) -> None:
        status.start()
        counts[resource] = count
        largest = sorted(counts.items(), key=lambda pair: -pair[1])[:3]
        status.update(f"{verb}: " + ", ".join(f"{number:,} {name}" for name, number in largest))

    try:
        if not may_prompt:
            status.start()
        yield report
    finally:
        status.stop()


@contextlib.contextmanager
def progress_bar(verb: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes how many more are done."""
    if not (total and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(verb, total=total)
        yield lambda count: bar.advance(task, count)
