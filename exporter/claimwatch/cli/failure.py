"""Ending with one line and status 2. Left to Python or click it would be 1, which means --fail-on matched."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import printable

COULD_NOT_RUN = 2
_INTERRUPTED = 130
_OUT_OF_MEMORY = b"error: out of memory; raise the limit, or read less with -n or smaller files\n"
# How a lack of memory shows when a library is loaded, or a thread is given its stack.
_NO_ROOM = ("failed to map segment", "Cannot allocate memory", "can't start new thread")


def replace_closed_streams() -> None:
    """Using a closed input or output then fails like any other I/O, and no socket takes its number."""
    for name, flags, mode in (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode, errors="backslashreplace"))


def _discard(descriptor: int) -> None:
    """Python flushes once more as it exits, and would change the status if that failed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def say(line: str) -> None:
    """On standard error, which is looked up each time because a progress display takes it over."""
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        _discard(2)


def exit_if_out_of_memory(error: BaseException | None) -> None:
    """At once, since cleaning up needs memory too."""
    while error:
        if isinstance(error, BaseExceptionGroup):
            for each in error.exceptions:
                exit_if_out_of_memory(each)
        if isinstance(error, MemoryError) or (
            isinstance(error, ImportError | RuntimeError | OSError) and any(map(str(error).count, _NO_ROOM))
        ):
            with contextlib.suppress(OSError):
                os.write(2, _OUT_OF_MEMORY)
            os._exit(COULD_NOT_RUN)
        error = error.__context__


@contextlib.contextmanager
def failing_in_one_line() -> Iterator[None]:
    try:
        try:
            yield
        except Exception as error:
            exit_if_out_of_memory(error)
            raise
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except ClaimwatchError as error:
        say(f"error: {printable(str(error))}")
        sys.exit(COULD_NOT_RUN)
    except OSError as error:
        if error.errno == errno.EBADF:
            say("error: standard output is closed; redirect it to a file, or to /dev/null")
        elif error.errno != errno.EPIPE:  # as under `| head`
            say(f"error: {printable(str(error))}")
        _discard(1)
        _discard(2)
        sys.exit(COULD_NOT_RUN)
