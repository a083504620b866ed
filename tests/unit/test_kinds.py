"""Kinds of one name in different groups stay apart."""

import json

import pytest

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.model.records import Index, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import ClaimName, Shape
from claimwatch.model.verdicts import Cause
from claimwatch.platforms import PLATFORMS
from tests.unit.world import Watched, cli, report

OTHER = "jobs.batch.example.com"


@pytest.fixture(params=["key", "plural"], autouse=True)
def other_jobs(request, monkeypatch):
    """A platform whose kind is also called Job. Its index names it by key or by plural."""

    class Job(Record, frozen=True, kw_only=True):
        claim: str

        def links(self):
            yield by_claim, self.namespace, self.claim

    class JobShape(Shape):
        spec: ClaimName

        def record(self):
            return Job(**self.metadata.identity(), claim=self.spec.claim_name)

    jobs = Resource(plural="jobs", kind="Job", group="batch.example.com", shape=JobShape, custom=True)
    by_claim = Index(getattr(jobs, request.param))

    class Jobs(Platform):
        name, resources = "other", (jobs,)

        def opinion(self, claim, view):
            named = view.linked(by_claim, claim.namespace, claim.name)
            return Opinion(parked(Cause.RUN_ACTIVE, "another group's Job")) if named else None

    monkeypatch.setattr("claimwatch.platforms.PLATFORMS", (*PLATFORMS, Jobs()))


def test_each_keeps_its_claim_and_its_name_through_a_dump(world):
    world.claim("a/ours"), world.claim("a/theirs")
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "ours"}}]
    world.add("batch/v1/Job", "a/same", {"spec": {"template": {"spec": {"volumes": volumes}}}})
    world.add("batch.example.com/v1/Job", "a/same", {"spec": {"claimName": "theirs"}})
    dump = cli("dump", "-f", "-", stdin=world.json()).stdout
    assert {"jobs", OTHER} <= json.loads(dump)["claimwatch"]["sources"].keys()
    for text in (world.json(), dump):
        claims = (f for f in report("-f", "-", stdin=text)["findings"] if f["namespace"])
        assert {f["name"]: f["cause"] for f in claims} == {"ours": "template", "theirs": "run_active"}


@pytest.mark.parametrize(("down", "up"), [("jobs", OTHER), (OTHER, "jobs")])
def test_each_is_a_source_of_its_own(world, down, up):
    claim = world.claim("a/data")
    watched = Watched(world.objects)
    assert watched.finding(claim).state == "unused"
    watched.set_up(down, False)
    assert watched.after().finding(claim).state == "unknown"
    values = {line.split('"')[1]: float(line.split()[-1]) for line in watched.lines("source_up")}
    assert (values[down], values[up]) == (0, 1)
