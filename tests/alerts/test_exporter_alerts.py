import pytest

from tests.alerts.scenario import DAY, END, MINUTE, between, identity, outside, page, ticket

CLUSTER_SCOPED = ["persistentvolumes", "nodes", "storageclasses"]


def test_an_exporter_that_was_never_scraped_is_absent(scenario):
    scenario.remediator()
    scenario.stays_quiet(0, 9)
    scenario.fires(10, page("ExporterAbsent"))
    scenario.check()


def test_one_cluster_of_several_is_missed_until_it_is_back(scenario):
    scenario.exporter(cluster="east")
    scenario.exporter(cluster="west", up=outside(10, 39))
    scenario.stays_quiet(0, 19)
    scenario.fires_throughout(20, 39, page("ExporterAbsent", cluster="west"))
    scenario.stays_quiet(40, 60)
    scenario.check()


def test_a_retired_cluster_is_forgotten(scenario):
    scenario.settings = {"windows": {"forgetAfter": "1h"}}
    scenario.exporter(cluster="east")
    scenario.exporter(cluster="west", up=between(0, 9))
    scenario.fires(65, page("ExporterAbsent", cluster="west"))
    scenario.stays_quiet(71, 120)
    scenario.check()


def test_one_replica_is_enough_and_so_is_a_slow_rollout(scenario):
    scenario.exporter("a", between(0, 5))
    scenario.exporter("b", between(0, 29))
    scenario.exporter("c", between(38))
    scenario.stays_quiet()
    scenario.check()


def test_the_page_comes_before_the_other_alerts_lapse(scenario):
    scenario.exporter(up=between(0, 9)).reports("claim", "orphaned/run_finished", -DAY)
    orphaned = ticket("ClaimOrphaned", **identity("claim"), cause="run_finished")
    scenario.fires(20, page("ExporterAbsent"), orphaned)
    scenario.fires(26, page("ExporterAbsent"))
    scenario.check()


def syncs(exporter, until, resource="persistentvolumeclaims"):
    def last_sync(minute):
        return min(minute // 5 * 5, until) * MINUTE

    exporter.add("source_last_sync_timestamp_seconds", last_sync, resource=resource)


def test_stale_once_no_replica_hears_from_the_api_server(scenario):
    syncs(scenario.exporter("a", outside(50, 51)), until=5)
    syncs(scenario.exporter("b", outside(50, 51)), until=30)
    syncs(scenario.exporter(cluster="fine"), until=END)
    scenario.stays_quiet(0, 44)
    scenario.fires_throughout(45, 60, page("ExporterStale"))
    scenario.check()


def test_a_source_down_on_any_replica_is_a_ticket_despite_failed_scrapes(scenario):
    scenario.exporter("a").add("source_up", 1, resource="pods")
    blind = scenario.exporter("b", outside(12, 13) - {30}).add("source_up", 1, resource="jobs")
    blind.add("source_up", lambda minute: int(not 5 <= minute < 40), resource="pods")
    scenario.stays_quiet(0, 19)
    scenario.fires_throughout(20, 39, ticket("SourceDown", resource="pods"))
    scenario.stays_quiet(40, 60)
    scenario.check()


def test_a_source_that_blinks_or_a_replica_that_dies_blind_raises_nothing(scenario):
    scenario.exporter("a").add("source_up", lambda minute: int(minute % 10 > 2), resource="pods")
    scenario.exporter("b", between(0, 5)).add("source_up", 0, resource="jobs")
    scenario.stays_quiet()
    scenario.check()


@pytest.mark.parametrize("left_out", [False, True])
def test_a_namespace_only_install_never_pages(scenario, left_out):
    scenario.settings = {"selectors": {"sources": f'resource!~"{"|".join(CLUSTER_SCOPED)}"' * left_out}}
    exporter = scenario.exporter()
    syncs(exporter, until=END)
    for resource in CLUSTER_SCOPED:
        exporter.add("source_up", 0, resource=resource)
        syncs(exporter, until=0, resource=resource)
    tickets = [] if left_out else [ticket("SourceDown", resource=resource) for resource in CLUSTER_SCOPED]
    scenario.fires_throughout(15, 120, *tickets)
    scenario.check()


@pytest.mark.parametrize(
    ("metric", "labels", "alert"),
    [("series_dropped", {}, "SeriesCapped"), ("odd_objects", {"resource": "taskruns"}, "OddObjects")],
)
def test_objects_left_out_for_half_an_hour_are_a_ticket(scenario, metric, labels, alert):
    for pod in "ab":
        scenario.exporter(pod, outside(20, 21)).add(metric, lambda m: 3 * (5 <= m < 50), **labels)
    scenario.stays_quiet(0, 34)
    scenario.fires_throughout(35, 49, ticket(alert, **labels))
    scenario.stays_quiet(50, 90)
    scenario.check()


def test_a_scrape_that_overwrites_the_namespace_is_noticed(scenario):
    scenario.exporter(cluster="east").add("claims", 1, namespace="team-a")
    scenario.exporter(cluster="west").add("claims", 1, exported_namespace="team-a")
    scenario.stays_quiet(0, 29)
    scenario.fires(30, ticket("LabelsOverwritten", cluster="west"))
    scenario.check()
