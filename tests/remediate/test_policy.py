"""Reading a policy, and its preview in `scan`."""

import json
import re
from pathlib import Path

import pytest
import yaml

from claimwatch.model.errors import ClaimwatchError
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.policy.rules import Policy, load_policy, parse_policy
from claimwatch.remediate.refusals import Reason
from tests.lab import claimwatch
from tests.remediate import policies

SAMPLE = Path(__file__).parent / "data/policy.yaml"
CASES = Path(__file__).parents[1] / "cases"
MANUAL = (Path(__file__).parents[2] / "docs/remediation.md").read_text()


def rule(base=policies.orphans, **overrides):
    fields = {
        key: value for key, value in base(**{"namespaces": ["a"]} | overrides).items() if value is not None
    }
    return parse_policy(yaml.safe_dump({"rules": [fields]}), "p.yaml", ACTIONS).rules[0]


def test_the_defaults_are_the_cautious_ones():
    assert parse_policy("rules: []", "p", ACTIONS) == Policy(mode="dry-run")
    least = rule(name=None, after=None)
    assert (least.name, least.after, least.notice, least.keep_for) == ("rule-1", 86400, 0, 7 * 86400)
    assert (least.budget.per_hour, least.budget.bytes_per_hour, least.halt_above) == (20, 2 * 2**40, 0.5)
    assert not least.allow_managed and not least.discard_data


@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        ({"keepfor": "7d"}, "unknown key `keepfor` - at `rules[0]`"),
        ({"budget": {"per_day": 1}}, "unknown key `per_day` - at `rules[0].budget`"),
        ({"action": None}, "missing key `action`"),
        ({"action": "delete"}, "rules[0].action"),
        ({"verdicts": []}, "rules[0].verdicts"),
        ({"verdicts": "orphaned/*"}, "rules[0].verdicts"),
        *(
            ({"verdicts": [verdict], "notice": "1d"}, "`verdicts` cannot name")
            for verdict in (
                "parked/held",
                "in_use/pod",
                "unknown/*",
                "unused/pod_finished",
                "stale",
                "*",
                "terminating/*",
            )
        ),
        ({"verdicts": ["unused/dangling"]}, "needs a `notice`"),
        ({"action": "prune_workspace", "verdicts": ["stale"], "notice": "0s"}, "needs a `notice`"),
        ({"namespaces": None}, "`namespaces` or `namespace_selector`"),
        ({"namespaces": None, "namespace_selector": {}}, "`namespaces` or `namespace_selector`"),
        ({"namespaces": ["a, b"]}, "`namespaces` has 'a, b'"),
        ({"selector": "app=a"}, "rules[0].selector"),
        ({"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "rules[0].selector"),
        ({"after": 24}, "rules[0].after"),
        ({"after": "-1h"}, "rules[0].after"),
        ({"notice": "999y"}, "rules[0].notice"),
        ({"keep_for": "0s"}, "`keep_for`"),
        ({"budget": {"per_hour": 0}}, "rules[0].budget.per_hour"),
        ({"budget": {"bytes_per_hour": "2TB"}}, "rules[0].budget.bytes_per_hour"),
        ({"budget": {"bytes_per_hour": "500m"}}, "less than any disk"),
        ({"halt_above": 0.5}, "rules[0].halt_above"),
        ({"halt_above": "150%"}, "rules[0].halt_above"),
        ({"name": "my rule"}, "`name`"),
        ({"discard_data": True}, "prune_workspace only"),
        ({"base": policies.stale, "discard_data": True, "snapshot_class": "a"}, "choose one"),
    ],
)
def test_a_bad_rule_is_refused_by_the_name_of_its_key(overrides, named):
    with pytest.raises(ClaimwatchError, match=re.escape(named)):
        rule(**overrides)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "one YAML document"),
        ("mode: dry-run\n---\nmode: enforce", "one YAML document"),
        ("mode: dry-run\nmode: enforce", "'mode' is repeated"),
        ("mode: true", "`mode`"),
        (yaml.safe_dump({"rules": [policies.orphans(namespaces=["a"])] * 2}), "`name` orphans is used twice"),
    ],
)
def test_a_bad_file_is_refused(text, named):
    with pytest.raises(ClaimwatchError, match=re.escape(named)):
        parse_policy(text, "p.yaml", ACTIONS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "p").write_text(SAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert [(each.name, each.after) for each in load_policy(tmp_path / "p", ACTIONS).rules] == [
        ("ci", 86400),
        ("idle", 60 * 86400),
    ]


def test_no_wildcard_takes_in_what_may_be_the_only_copy():
    wide = rule(policies.unused)
    assert wide.names("unused/dangling")
    assert not wide.names("unused/not_backed_up") and not wide.names("unused/pod_finished")
    assert rule(policies.unused, verdicts=["unused/not_backed_up"]).names("unused/not_backed_up")


@pytest.mark.parametrize(
    ("operator", "values", "matches"),
    [("In", ["x"], "x"), ("NotIn", ["x"], "y-"), ("Exists", [], "xy"), ("DoesNotExist", [], "-")],
)
def test_selectors_mean_what_they_do_in_kubernetes(operator, values, matches):
    selector = rule(
        selector={"matchExpressions": [{"key": "k", "operator": operator, "values": values}]}
    ).selector
    assert "".join(v for v in "xy-" if selector.matches({} if v == "-" else {"k": v})) == matches


def test_the_manuals_policies_are_valid_and_it_explains_every_reason():
    examples = [block for block in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL) if "rules:" in block]
    assert examples and all(parse_policy(text, "manual", ACTIONS).rules for text in examples)
    assert [reason for reason in Reason if f"`{reason}`" not in MANUAL] == []


def scan(case, *options):
    result = claimwatch.run("scan", "-f", CASES / case, "--now=2026-06-01T12:00:00Z", "--policy", *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_preview_shows_what_would_go():
    ci, idle = json.loads(scan("tekton-run-finished.yaml", SAMPLE, "-o", "json"))["policy"]["rules"]
    assert [entry["name"] for entry in ci["would_go"]] == ["pvc-43c42bac67"]
    assert (ci["bytes"], ci["refused"], ci["would_halt"], idle["would_go"]) == (10 * 2**30, [], False, [])
    assert "team-a/stale: stale, 0 B, after a notice of 7d" in scan("devworkspace-idle.yaml", SAMPLE)


def test_the_preview_shows_each_refusal(tmp_path):
    (tmp_path / "p").write_text(SAMPLE.read_text().replace("24h", "30d"))
    table = scan("tekton-run-finished.yaml", tmp_path / "p")
    assert "ci (reclaim_claim): 0 objects would go (0 B), 1 refused" in table
    assert "team-a/pvc-43c42bac67: too_early" in table
