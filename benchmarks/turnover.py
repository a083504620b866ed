"""Short-lived pods and claims, in waves, each with a namespace and names that are never used again."""

from collections.abc import Iterator
from functools import lru_cache

from benchmarks import objects
from benchmarks.objects import Object

STEPS_OF_A_WAVE = 3


def namespace_of(wave: int) -> str:
    return f"wave-{wave}"


def changes(step: int, waves: int, size: int) -> Iterator[tuple[str, Object]]:
    """At each step one wave's claims appear, the one before gets its pods, and the one before that goes."""
    appearing, starting, going = step, step - 1, step - 2
    if appearing < waves:
        yield "ADDED", objects.namespace(namespace_of(appearing))
        yield from (("ADDED", claim) for claim in _claims(appearing, size))
    if 0 <= starting < waves:
        yield from (("ADDED", pod) for pod in _pods(starting, size))
    if going >= 0:
        everything = [*_pods(going, size), *_claims(going, size), objects.namespace(namespace_of(going))]
        yield from (("DELETED", item) for item in everything)


@lru_cache(STEPS_OF_A_WAVE)
def _claims(wave: int, size: int) -> list[Object]:
    return [objects.bound_claim(namespace_of(wave), f"scratch-{wave}-{n}") for n in range(size)]


@lru_cache(STEPS_OF_A_WAVE)
def _pods(wave: int, size: int) -> list[Object]:
    namespace = namespace_of(wave)
    return [objects.pod(namespace, f"job-{wave}-{n}", "worker-0", f"scratch-{wave}-{n}") for n in range(size)]
