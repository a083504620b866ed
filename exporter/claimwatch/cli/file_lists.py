"""`-f *.yaml`, which the shell turns into one flag and many paths."""

import os
from typing import Any

import click

_FLAGS = ("-f", "--file")
_JOINT = "\0"  # no argument can hold it


def join_lists(command: click.Command, words: list[str]) -> list[str]:
    """Click gives a flag one value, so the paths that follow `-f PATH` are joined to it."""
    if not any(isinstance(each.type, FileList) for each in command.params):
        return words
    takes_words = any(isinstance(each, click.Argument) for each in command.params)

    def is_listed(word: str) -> bool:
        # In `explain -f cluster.json pvc data`, pvc is a kind even beside a folder of that name.
        may_be_a_kind = takes_words and word.isalpha()
        return not word.startswith("-") and not may_be_a_kind and os.path.lexists(word)

    joined: list[str] = []
    for word in words:
        if len(joined) > 1 and joined[-2] in _FLAGS and is_listed(word):
            joined[-1] += _JOINT + word
        else:
            joined.append(word)
    return joined


class FileList(click.Path):
    """The paths of one `-f`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return tuple(value.split(_JOINT)) if isinstance(value, str) else value
