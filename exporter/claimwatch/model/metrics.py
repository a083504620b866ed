"""How a metric is declared, and how its samples are written."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from claimwatch.model.text import printable

LONGEST_LABEL = 317  # of a finalizer, which is the longest name that Kubernetes checks
_DIGEST_LENGTH = 16
_DIGEST_MARK = "…#"


def _label(text: str) -> str:
    """Bounded and escaped. Texts that would then read the same are told apart by a digest."""
    if len(text) > LONGEST_LABEL or not text.isprintable() or _DIGEST_MARK in text:
        ending = _DIGEST_MARK + hashlib.sha256(ascii(text).encode()).hexdigest()[:_DIGEST_LENGTH]
        text = printable(text[:LONGEST_LABEL])[: LONGEST_LABEL - len(ending)] + ending
    return text.replace("\\", r"\\").replace('"', r"\"")


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    labels: tuple[str, ...]
    help: str
    type: str = "gauge"

    @cached_property
    def header(self) -> bytes:
        return f"# HELP {self.name} {self.help}\n# TYPE {self.name} {self.type}\n".encode()

    @cached_property
    def _template(self) -> str:
        labels = ",".join(f'{label}="%s"' for label in self.labels)
        return f"{self.name}{{{labels}}} %d\n" if labels else f"{self.name} %d\n"

    def line(self, values: tuple[str, ...], value: float) -> bytes:
        """A sample, which reads the same in the text format and in OpenMetrics."""
        joined = "".join(values)
        plain = len(joined) <= LONGEST_LABEL and joined.isascii() and joined.isprintable()
        if not plain or '"' in joined or "\\" in joined:
            values = tuple(map(_label, values))
        return (self._template % (*values, value)).encode()


Sample = tuple[Metric, tuple[str, ...], float]


def metric(name: str, labels: str, help_: str) -> Metric:
    type_ = "counter" if name.endswith("_total") else "gauge"
    return Metric(f"claimwatch_{name}", tuple(labels.split()), help_, type_)
