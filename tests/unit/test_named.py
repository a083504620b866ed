"""A claim that something names, or that a blocked pod means, is no waste in any command."""

import asyncio
import json

import msgspec
import pytest

from claimwatch.demo.builder import owner
from claimwatch.model.mentions import Mentions
from claimwatch.monitor.namings import LATEST, SOONEST, Searcher
from tests.unit.world import NOW_TEXT, Watched, World, cli, previewed, report

KIND = "example.com/v1/Backup"


def verdicts(text):
    found = report("-f", "-", stdin=text)["findings"]
    return {each["name"]: each["cause"] for each in found if each["kind"] == "PersistentVolumeClaim"}


def backed_up():
    world = World()
    world.claim("db/dump", "100Gi", idle="90d")
    world.claim("db/spare", "1Gi", idle="90d")
    world.add(KIND, "db/weekly", {"status": {"state": "Succeeded", "destination": "pvc/dump"}})
    return world


def test_every_command_and_a_dump_agree():
    text = backed_up().json()
    dump = cli("dump", "-f", "-", "--now", NOW_TEXT, stdin=text).stdout
    for each in (text, dump):
        assert verdicts(each) == {"dump": "named", "spare": "unreferenced"}
        explained = cli("explain", "pvc/dump", "-f", "-", stdin=each).stdout
        assert "parked/named" in explained and "weekly (Succeeded) has its name at status" in explained
        costs = cli("report", "-f", "-", "--now", NOW_TEXT, stdin=each).stdout
        assert "1 GiB of 101 GiB" in costs


def test_no_policy_takes_it(tmp_path):
    assert previewed(backed_up(), tmp_path) == {"spare": None}
    rule = {"action": "reclaim_claim", "verdicts": ["parked/named"], "namespaces": ["*"], "after": "1d"}
    (tmp_path / "policy.yaml").write_text(json.dumps({"rules": [rule | {"notice": "1d"}]}))
    result = cli("scan", "--demo", "--policy", tmp_path / "policy.yaml")
    assert result.exit_code and "parked/named" in result.output


def test_an_object_that_goes_with_the_claim_does_not_keep_it(world):
    world.add(KIND, "db/index", {"spec": {"of": "dump"}}, ownerReferences=owner(world.claim("db/dump")))
    assert verdicts(world.json()) == {"dump": "unreferenced"}


@pytest.mark.parametrize(
    ("missing", "cause"), [("uploads", "named"), ("uploads-2", "unreferenced"), ("cache", "unreferenced")]
)
def test_a_blocked_pod_keeps_only_the_claim_that_is_suggested_to_it(world, missing, cause):
    world.claim("a/uploads-1x" if cause == "named" else "a/uploads-1")
    pod = world.starting("a/web", missing, told=f'persistentvolumeclaim "{missing}" not found')
    assert world.finding().cause == cause
    assert ("similar name" in " ".join(world.finding(pod).evidence)) == (cause == "named")


def test_the_exporter_lets_it_go_once_the_pod_has_its_own(world):
    claim = world.claim("a/uploads-old")
    watched = Watched(world.objects)
    watched.put(world.starting("a/web", "uploads", told='persistentvolumeclaim "uploads" not found'))
    assert watched.after().finding(claim).verdict == "parked/named"
    watched.put(world.claim("a/uploads"))
    assert watched.after().finding(claim).verdict == "unused/unreferenced"


class Exporter:
    """Searches the world's Backups, at moments that the test gives."""

    def __init__(self, world):
        self.world, self.watched, self.searches, self.fails = world, Watched(world.objects), 0, False
        self._searcher = Searcher(self.watched.monitor, self._search)

    async def _search(self, claims):
        self.searches += 1
        mentions = Mentions(each[1:] for each in claims)
        mentions.unsearched.add("jobs.example.com")
        if self.fails:
            mentions.doubt("", "backups.example.com", "timed out")
        for each in () if self.fails else self.world.objects:
            if each["kind"] == "Backup":
                mentions.search("Backup", msgspec.Raw(json.dumps(each).encode()))
        return mentions

    def cause_at(self, seconds):
        asyncio.run(self._searcher.search_if_due(seconds))
        return self.watched.after().finding(self.world.one("PersistentVolumeClaim")).cause


def test_the_exporter_searches_seldom_and_a_failed_search_frees_nothing():
    exporter = Exporter(backed_up())
    assert exporter.cause_at(0) == "named"
    exporter.world.remove("Backup")
    assert (exporter.cause_at(LATEST - 1), exporter.searches) == ("named", 1)
    exporter.fails = True
    assert (exporter.cause_at(LATEST), exporter.searches) == ("named", 2)
    exporter.fails = False
    assert exporter.cause_at(LATEST + SOONEST) == "unreferenced"


def test_the_exporter_says_what_it_could_not_search(caplog):
    exporter = Exporter(backed_up())
    exporter.cause_at(0)
    watched = exporter.watched
    spare = watched.finding(exporter.world.one("PersistentVolumeClaim", "spare"))
    assert "jobs.example.com could not be searched" in " ".join(watched.monitor.finding(spare.ref).evidence)
    assert "jobs.example.com" in caplog.text and "rbac.searchGroups" in caplog.text


@pytest.mark.parametrize(("kind", "counts"), [("DataUpload", False), ("Database", True)])
def test_a_bare_completed_is_an_end_only_for_a_kind_that_is_named_like_a_run(kind, counts):
    mentions = Mentions([("team", "data")], thorough=True)
    spec = {"sourceNamespace": "team", "sourcePVC": "data"}
    found = {"metadata": {"name": "a", "namespace": "ops"}, "spec": spec, "status": {"phase": "Completed"}}
    mentions.search(kind, msgspec.Raw(msgspec.json.encode(found)))
    assert bool(mentions.hints.of("team", "data")) == counts
