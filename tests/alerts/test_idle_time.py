"""The recording rule that carries an idle time across a restart of the exporter."""

import pytest

from tests.alerts.scenario import DAY, MINUTE, between, identity, ticket

UNUSED = "unused/unreferenced"
LONG_AGO = -8 * DAY


def expect_since(scenario, minute, value, kind="claim"):
    recorded = f"claimwatch:{kind}_since_timestamp_seconds"
    scenario.expect(minute, f"sum({recorded})", *([] if value is None else [({}, value)]))


def restarted(scenario, pod, up, verdict=UNUSED, kind="claim", **options):
    """An exporter that finds the object already in its state, and so knows only its own start."""
    return scenario.exporter(pod, up).reports(kind, verdict, min(up) * MINUTE, clock="startup", **options)


@pytest.fixture
def first(scenario):
    """An exporter that saw the claim fall idle long ago, and runs until minute 9."""
    return scenario.exporter("first", between(0, 9))


@pytest.mark.parametrize(
    ("kind", "verdict", "alert"),
    [("claim", UNUSED, "ClaimUnused"), ("volume", "released/retained", "VolumeReleased")],
)
def test_the_time_survives_one_restart_after_another(scenario, first, kind, verdict, alert):
    first.reports(kind, verdict, LONG_AGO, clock="observed")
    restarted(scenario, "second", between(18, 59), verdict, kind)
    restarted(scenario, "third", between(63), verdict, kind)
    expect_since(scenario, 120, LONG_AGO, kind)
    scenario.fires_throughout(0, 120, ticket(alert, **identity(kind), cause=verdict.partition("/")[2]))
    scenario.check()


@pytest.mark.parametrize(("back", "since"), [(23, LONG_AGO), (26, 26 * MINUTE)])
def test_it_is_carried_across_a_short_gap_only(scenario, first, back, since):
    first.reports("claim", UNUSED, LONG_AGO, clock="observed")
    restarted(scenario, "second", between(back))
    expect_since(scenario, 40, since)
    scenario.check()


def test_a_use_seen_just_before_the_restart_is_not_carried_over(scenario, first):
    first.reports("claim", UNUSED, LONG_AGO, between(0, 7), clock="observed")
    restarted(scenario, "second", between(11))
    expect_since(scenario, 12, 11 * MINUTE)
    scenario.stays_quiet(8, 30)
    scenario.check()


@pytest.mark.parametrize("clock", ["observed", "object"])
def test_a_known_time_replaces_the_carried_one(scenario, first, clock):
    """The pod came and went between two scrapes, so the series never broke."""
    first.reports("claim", UNUSED, LONG_AGO, clock="observed")
    second = restarted(scenario, "second", between(11), during=between(11, 19))
    second.reports("claim", UNUSED, 1190, between(20), clock=clock)
    restarted(scenario, "third", between(15))
    expect_since(scenario, 19, LONG_AGO)
    expect_since(scenario, 20, 1190)
    scenario.check()


def test_of_two_known_times_the_later_wins(scenario):
    scenario.exporter("a").reports("claim", UNUSED, LONG_AGO, clock="object")
    scenario.exporter("b").reports("claim", UNUSED, -DAY, clock="observed")
    expect_since(scenario, 5, -DAY)
    scenario.check()


def test_a_namesake_inherits_nothing(scenario, first):
    first.reports("claim", UNUSED, LONG_AGO, clock="observed")
    restarted(scenario, "second", between(11), uid="another")
    expect_since(scenario, 12, 11 * MINUTE)
    scenario.check()


def test_another_state_inherits_nothing(scenario, first):
    first.reports("claim", "pending/provisioning", LONG_AGO)
    restarted(scenario, "second", between(11))
    expect_since(scenario, 12, 11 * MINUTE)
    scenario.check()


def test_another_cluster_lends_nothing(scenario):
    scenario.exporter(cluster="east").reports("claim", UNUSED, LONG_AGO, clock="observed")
    scenario.exporter(cluster="west").reports("claim", UNUSED, 0, clock="startup")
    scenario.fires(10, ticket("ClaimUnused", **identity("claim"), cause="unreferenced", cluster="east"))
    scenario.check()


@pytest.mark.parametrize(("back", "during", "after"), [(34, LONG_AGO, LONG_AGO), (40, None, 11 * MINUTE)])
def test_it_is_carried_across_a_short_unknown_spell_only(scenario, first, back, during, after):
    first.reports("claim", UNUSED, LONG_AGO, clock="observed")
    second = restarted(scenario, "second", between(11), during=between(11, 19) | between(back))
    second.reports("claim", "unknown/source_down", 20 * MINUTE, between(20, back - 1), clock="observed")
    expect_since(scenario, back - 1, during)
    expect_since(scenario, back + 1, after)
    scenario.check()


def test_a_parked_claims_long_wait_survives_a_restart(scenario, first):
    first.reports("claim", "parked/home", -31 * DAY, clock="observed")
    restarted(scenario, "second", between(18), "parked/home")
    scenario.fires_throughout(0, 60, ticket("ClaimIdle", **identity("claim"), cause="home"))
    scenario.check()
