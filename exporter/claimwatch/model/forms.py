"""The forms that text in a policy or a declaration must have. The chart's checks follow from them."""

import re
from typing import NamedTuple

from claimwatch.model.text import DNS_NAME


class Form(NamedTuple):
    pattern: str  # in the syntax that Python and Go share
    longest: int
    expected: str

    def require(self, key: str, *texts: str) -> None:
        for text in texts:
            if len(text) > self.longest or not re.fullmatch(self.pattern, text):
                raise ValueError(f"`{key}` has {text[:60]!r}, which is not {self.expected}")


LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_KEY = Form(f"({DNS_NAME}/)?{LABEL_WORD}", 317, "a label's key, such as example.com/team")
