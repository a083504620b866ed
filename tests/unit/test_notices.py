"""A notice of removal is seen where people look: in `scan` and on the page."""

import pytest

from claimwatch.model import notices
from claimwatch.model.holds import KEEP_UNTIL, QUARANTINED
from claimwatch.model.units import parse_time
from claimwatch.report.page import findings_page
from claimwatch.report.problems import MonitorTracer
from claimwatch.report.selection import Filter
from tests.unit.world import DEADLINE, NOW_TEXT, Watched, cli


def views(world):
    watched = Watched(world.objects)
    page = findings_page(
        MonitorTracer(watched.monitor), watched.exposition.books.ledger(), Filter(), "state", 1, None
    )
    return cli("scan", "-f", "-", "--now", NOW_TEXT, stdin=world.json()).stdout, page


def home(world):
    """Parked, and not yet idle."""
    return world.claim("a/home", idle="10d", labels={"component": "singleuser-storage"})


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda world: world.claim("a/data", idle="40d"),
        home,
        lambda world: world.volume("old", "1Gi", "Released", policy="Retain"),
        lambda world: world.devworkspace("a/ide", "Stopped", "40d"),
    ],
    ids=["unused", "home", "volume", "workspace"],
)
def test_the_deadline_and_how_to_object_show_until_someone_objects(world, make, held):
    subject = world.give_notice(make(world))
    if held:
        subject["metadata"]["annotations"]["claimwatch.io/keep"] = "true"
    for text in views(world):
        assert (f"from {DEADLINE}, unless it gets claimwatch.io/keep=true" in text) != held
    assert deadlines(Watched(world.objects)) == [parse_time(DEADLINE)] * (not held)


def deadlines(watched):
    return [int(line.split()[-1]) for line in watched.lines("notice_")]


def test_the_metric_follows_a_notice_that_is_replaced_or_withdrawn_whatever_the_cap(world):
    claim = world.give_notice(world.claim("a/data", idle="40d"))
    watched, notes, later = (
        Watched(world.objects, max_series=0),
        claim["metadata"]["annotations"],
        "2031-01-01T00:00:00Z",
    )
    assert deadlines(watched) == [parse_time(DEADLINE)]
    notes[notices.NOTICE] = notes[notices.NOTICE].replace(DEADLINE, later)
    watched.put(claim)
    assert deadlines(watched.after()) == [parse_time(later)]
    del notes[notices.NOTICE]
    watched.put(claim)
    assert deadlines(watched.after()) == []


def test_a_home_with_no_notice_needs_no_attention(world):
    assert world.verdict(home(world)) == "parked/home"
    assert not any("pvc/home" in text for text in views(world))


@pytest.mark.parametrize("sign", [notices.RECLAIM, notices.REMOVED])
def test_a_marked_volume_is_listed_and_one_kept_for_undo_is_not(world, sign):
    signs = {QUARANTINED: "record", KEEP_UNTIL: DEADLINE, sign: "text"}
    world.volume("old", "1Gi", "Released", policy="Retain", annotations=signs)
    for text in views(world):
        assert (DEADLINE in text) == (sign == notices.RECLAIM)
    assert deadlines(Watched(world.objects)) == [parse_time(DEADLINE)] * (sign == notices.RECLAIM)


def test_folding_hides_no_lone_notice(world):
    for number in range(20):
        last = world.claim(f"a/spare-{number:02}")
    world.give_notice(last)
    assert DEADLINE in views(world)[0]
