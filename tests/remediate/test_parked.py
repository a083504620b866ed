"""A rule for a `parked` verdict sets aside that one reason to keep a claim, and no other."""

import pytest

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.units import parse_time
from tests.lab import objects
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP
from tests.remediate.test_policy import rule as parsed_rule

CAUSES = ("surplus_replica", "run_ended", "home")
OPERATORS = {"app.kubernetes.io/managed-by": "some-operator"}


def name_in_a_template(site, claim):
    template = {"spec": {"template": {"spec": objects.pod_spec([name_of(claim)])}}}
    spec = {"schedule": "@yearly", "suspend": True, "jobTemplate": template}
    site.api.create(objects.build("CronJob", name_of(claim), site.namespace, spec=spec))


@pytest.fixture
def spare(site, install):
    """Makes a claim that is parked for the given cause alone."""
    install("Workflow")
    site.stateful_set()
    ordinals = iter(range(1, 100))

    def make(cause, **extra):
        if cause == "home":
            return site.home(days_idle=2, **extra)
        claim = site.claim(f"data-db-{next(ordinals)}" if cause == "surplus_replica" else None, **extra)
        if cause == "run_ended":
            site.workflow(claim)
        return claim

    return make


@pytest.mark.parametrize("cause", CAUSES)
def test_only_by_name_and_with_a_notice(cause):
    named = [f"parked/{cause}"]
    assert parsed_rule(verdicts=named, notice="3d").names(named[0])
    with pytest.raises(ClaimwatchError, match="notice"):
        parsed_rule(verdicts=named)
    with pytest.raises(ClaimwatchError, match=r"parked/\*"):
        parsed_rule(verdicts=["parked/*"], notice="3d")


def test_each_goes_after_its_notice_and_is_purged_unless_it_is_wanted_again(site, spare):
    rule = policies.parked(*CAUSES)
    going, wanted = ([spare(cause) for cause in CAUSES] for _ in range(2))
    claims, files = going + wanted, [site.files(claim) for claim in wanted]
    assert planned(site, policies.orphans(), policies.unused()).steps == {}
    replica = site.replica(rule)
    assert replica.alert(*claims) == ["noticed/notice"] * 6 and all(map(site.is_untouched, claims))
    site.clock.advance("3d1m")
    assert replica.alert(*claims) == ["acted/removed"] * 6
    for claim in claims:
        site.wait_until_released(claim)

    _, retried, home = wanted
    scaled_up = {"spec": {"ordinals": {"start": 2}}}
    site.api.patch(site.api.get("StatefulSet", "db", site.namespace), scaled_up)
    site.workflow(retried, ended=False)
    site.home(name_of(home))
    site.clock.advance("7d1m")
    run = clean(site, rule)
    assert run.steps == dict.fromkeys(map(name_of, going[1:]), "purge")
    site.clock.advance("7d1m")  # the StatefulSet has changed, so its claims' windows began again
    assert clean(site, rule).steps == {name_of(going[0]): "purge"}
    for claim in going:
        site.wait_until_destroyed(claim)
    assert [site.files(claim) for claim in wanted] == files


@pytest.mark.parametrize(
    ("marks", "key"), [("annotations", "hub.jupyter.org/username"), ("labels", "com.coder.workspace.id")]
)
def test_a_home_that_is_made_again_under_another_name_keeps_its_old_files(site, marks, key):
    back, away, spare_of_away = (
        site.home(days_idle=2, **{marks: {key: each}}) for each in ("ann", "bo", "bo")
    )
    eventually(lambda: site.clock() > parse_time(spare_of_away["metadata"]["creationTimestamp"]) + 2)
    rule, files = policies.parked("home"), site.files(back)
    remove(site, back, away)
    for claim in (back, away):
        site.wait_until_released(claim)
    site.pod(site.home(**{marks: {key: "ann"}}), "Running")
    site.clock.advance("7d1m")
    assert clean(site, rule).left == {name_of(back): "namesake"}
    site.wait_until_destroyed(away)
    assert site.files(back) == files


def test_a_home_that_is_made_again_during_the_notice_keeps_its_old_files(site):
    key, rule = "hub.jupyter.org/username", policies.parked("home")
    back, away = (site.home(days_idle=2, annotations={key: each}) for each in ("ann", "bo"))
    files = site.files(back)
    clean(site, rule)
    site.pod(site.home(annotations={key: "ann"}), "Running")
    site.clock.advance("3d1m")
    clean(site, rule)
    for claim in (back, away):
        site.wait_until_released(claim)
    site.clock.advance("7d1m")
    assert clean(site, rule).left == {name_of(back): "namesake"}
    site.wait_until_destroyed(away)
    assert site.files(back) == files


def test_a_new_home_keeps_the_released_volume_of_its_users_old_one(site):
    back, away = (
        site.home(f"claim-{each}-40example-2ecom", storage_class=site.retaining) for each in ("ann", "bo")
    )
    site.drop(back), site.drop(away)
    site.home("claim-ann-example-com---1a2b3c4d", annotations={"hub.jupyter.org/username": "ann@example.com"})
    run, volumes = planned(site, policies.volumes()), [each["spec"]["volumeName"] for each in (back, away)]
    assert (run.left, run.steps) == ({volumes[0]: "namesake"}, {volumes[1]: "mark"})


def test_any_other_reason_still_keeps_it(site, spare):
    plain, named = ([spare(cause) for cause in CAUSES] for _ in range(2))
    for claim in named:
        name_in_a_template(site, claim)
    held = [spare(cause, annotations={KEEP: "true"}) for cause in CAUSES]
    managed = [spare(cause, labels=OPERATORS) for cause in ("surplus_replica", "run_ended")]
    twice = spare("surplus_replica")
    site.workflow(twice)

    run = planned(site, policies.parked(*CAUSES))
    assert run.steps == dict.fromkeys(map(name_of, plain), "notice")
    # The other two that are named are `parked/template`, which is no concern of this rule's.
    refused = {"in_use": [named[2], twice], "held": held, "managed": managed}
    assert run.left == {name_of(claim): reason for reason, claims in refused.items() for claim in claims}


def test_only_a_remediator_takes_a_home_whose_last_use_the_cluster_does_not_record(site):
    home, rule = site.home(), policies.parked("home", after="1d")
    assert clean(site, rule).left == {name_of(home): "use_unseen"}
    replica = site.replica(rule)
    assert replica.alert(home) == ["refused/too_early"]
    site.clock.advance("25h")
    assert replica.alert(home) == ["noticed/notice"]
