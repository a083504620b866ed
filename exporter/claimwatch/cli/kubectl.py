"""The two programs that kubectl looks for on PATH: the plugin, and its completion."""

import sys

from click.shell_completion import ShellComplete

from claimwatch.cli.main import main

_NAME = "kubectl claimwatch"
_OFFER_FILES, _OFFER_NO_FILES = 0, 4  # cobra's directives


def plugin() -> None:
    main(prog_name=_NAME)


def complete() -> None:
    *words, begun = sys.argv[1:] or [""]
    offers = ShellComplete(main, {}, _NAME, "").get_completions(words, begun)
    for offer in offers:
        if offer.type == "plain":
            print(offer.value)
    print(f":{_OFFER_FILES if any(offer.type != 'plain' for offer in offers) else _OFFER_NO_FILES}")
