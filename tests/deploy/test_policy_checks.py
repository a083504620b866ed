"""The chart refuses the policies that the remediator refuses, and no others."""

import re
import shutil
import textwrap

import yaml

from claimwatch.model.errors import ClaimwatchError
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.policy.rules import parse_policy
from deploy.generate import CHART, EXAMPLES, PLACEHOLDER_IMAGE, helm
from tests.deploy.chart import Release
from tests.remediate.test_policy import BAD_POLICIES, BAD_RULES, GOOD_RULES, ONE_RULE, SAMPLE, written

# A failure ends a rendering, so this asks what checks.yaml asks, of every policy in one run of Helm.
PROBE = """
{{- range .Files.Get "policies.yaml" | fromYamlArray }}
{{- $root := dict "Values" (deepCopy $.Values) "Files" $.Files "Chart" $.Chart "Release" $.Release }}
{{- $_ := set $root.Values.remediator "policy" . }}
{{- $objects := include (print $.Template.BasePath "/remediator.yaml") $root }}
---
kind: Probe
problems: {{ include "claimwatch.policyProblems" $root | toJson }}
file: {{ get (splitList "\\n---" $objects | first | fromYaml).data "policy.yaml" | toJson }}
{{- end }}
"""


def through_helm(folder, policies):
    """The chart's objections to each policy, and the file that it would write."""
    chart = shutil.copytree(CHART, folder / "chart")
    (chart / "templates/probe.yaml").write_text(PROBE)
    (chart / "policies.yaml").write_text("".join(f"-\n{textwrap.indent(text, '  ')}\n" for text in policies))
    options = [f"--values={EXAMPLES / 'remediator.yaml'}", f"--set=image.repository={PLACEHOLDER_IMAGE}"]
    return Release(helm("template", chart, *options)).all("Probe")


def reading(text):
    """None if the remediator refuses it."""
    try:
        return parse_policy(text, "p", ACTIONS)
    except ClaimwatchError:
        return None


def test_the_chart_and_the_remediator_agree(tmp_path):
    def text_of(overrides):
        return yaml.safe_dump({"rules": [written(**overrides)]})

    good = [*map(text_of, GOOD_RULES), SAMPLE.read_text(), "{}", f"{ONE_RULE} [a]\n  snapshot_class:"]
    bad = [(text_of(overrides), named) for overrides, named in BAD_RULES] + BAD_POLICIES
    results = through_helm(tmp_path, good + [text for text, _ in bad])

    for text, result in zip(good, results[: len(good)], strict=True):
        assert result["problems"] == "", text
        assert reading(result["file"]) == reading(text) is not None, text
    for (text, named), result in zip(bad, results[len(good) :], strict=True):
        assert reading(result["file"]) is None, text
        assert result["problems"].startswith("\nremediator.policy"), text
        for key in re.findall(r"`(\w+)`|\]\.([\w.]+)", named):
            assert "".join(key) in result["problems"], text
