"""How a metric is declared, and how its samples are written."""

from dataclasses import dataclass
from functools import cached_property

from claimwatch.model.text import printable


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
        if not joined.isprintable() or '"' in joined or "\\" in joined:
            values = tuple(printable(each).replace("\\", r"\\").replace('"', r"\"") for each in values)
        return (self._template % (*values, value)).encode()


Sample = tuple[Metric, tuple[str, ...], float]


def metric(name: str, labels: str, help_: str) -> Metric:
    type_ = "counter" if name.endswith("_total") else "gauge"
    return Metric(f"claimwatch_{name}", tuple(labels.split()), help_, type_)
