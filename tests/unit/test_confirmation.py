"""A claim is not newly called unused until the watches have shown that they are alive."""

import asyncio

import pytest

from claimwatch.monitor.confirmation import BURST, Confirmation
from tests.unit.world import Watched


class Scene:
    def __init__(self):
        self.renewed = []
        self.caught_up = asyncio.Event()
        self.confirmation = Confirmation(self.renew)
        self.watched = Watched(confirmation=self.confirmation)

    async def renew(self, resources, namespaces):
        self.renewed.append((resources, namespaces))
        await self.caught_up.wait()

    async def verdict(self, claim):
        self.watched.after()
        for _ in range(10):
            await asyncio.sleep(0)
        return self.watched.finding(claim).verdict


@pytest.fixture
async def scene():
    scene = Scene()
    task = asyncio.create_task(scene.confirmation.run(scene.watched.monitor.recheck))
    yield scene
    task.cancel()


@pytest.mark.parametrize(
    ("pod_was_held_up", "verdict"), [(True, "in_use/pod"), (False, "unused/unreferenced")]
)
async def test_the_verdict_waits_for_the_renewed_watches(scene, world, pod_was_held_up, verdict):
    claim = world.claim("a/data")
    scene.watched.put(claim)
    assert await scene.verdict(claim) == "unknown/source_down"
    ((resources, namespaces),) = scene.renewed
    assert resources >= {"pods", "deployments.apps", "pipelineruns.tekton.dev"}
    assert namespaces == {"a"}
    if pod_was_held_up:
        scene.watched.put(world.pod("a/app", "data"))
    scene.caught_up.set()
    assert await scene.verdict(claim) == verdict


async def test_a_claim_in_use_renews_nothing(scene, world):
    scene.watched.put(world.pod("a/app", "data"))
    scene.watched.put(claim := world.claim("a/data"))
    assert (await scene.verdict(claim), scene.renewed) == ("in_use/pod", [])


async def test_steady_churn_neither_floods_the_server_nor_holds_verdicts_up(scene, world):
    scene.caught_up.set()
    for number in range(4 * BURST):
        scene.watched.put(claim := world.claim(f"a/data-{number}"))
        assert await scene.verdict(claim) == "unused/unreferenced"
    assert len(scene.renewed) == BURST
