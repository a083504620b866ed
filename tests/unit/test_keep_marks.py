"""Which labels and annotations ask to keep an object."""

import json

import pytest

from claimwatch.cluster.decode import decode
from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import KEEP, hold_on
from claimwatch.model.units import parse_time

NOW = parse_time("2027-01-01")


def claim_with(key, value):
    born = {"creationTimestamp": "2026-12-01T00:00:00Z"}
    claim = {"metadata": {"name": "data", "annotations": {key: value}} | born}
    return decode(CLAIMS, json.dumps(claim).encode()).record


@pytest.mark.parametrize(
    ("key", "holds", "does_not"),
    [
        ("keep", "1", "0"),
        ("example.com/vr-retained", "retained", "false"),
        ("do-not-delete", "", "false"),
        ("acme.io/DO_NOT_DELETE", "Yes", "No"),
        ("acme.io/legalHold", "case 12", "none"),
        ("legalhold", "true", "false"),
        ("keepme", "true", "false"),
        ("deletionprotection", "true", "false"),
        ("no-auto-delete", "true", "false"),
        ("cleanup-exempt", "true", "false"),
        ("description", "Audit data. Please do not\n  delete it.\n", "Do delete it."),
        ("deletion-protection", "enabled", "disabled"),
        ("retain-until", "2027-03-01", "2026-03-01"),
        ("legal-hold-since", "2026-03-01", "false"),
        ("claimwatch.io/hold", "true", "false"),
        ("claimwatch.io/keep-until", "2027-03-01", "2026-03-01"),
        ("janitor/ttl", "forever", "7d"),
        ("cleanup.kyverno.io/ttl", "5w", "4w"),
        ("janitor/expires", "2027-03-01T08:00:00.123456Z", "2026-03-01T08:00:00Z"),
        ("delete-after", "2027-03-01", "2026-03-01"),
        ("retention-ttl", "7d", "0"),
        ("delete-after", "2 years", "0"),
        ("delete-after", "2031-03-01, ask Dana (OPS-1234)", "ask Dana"),
        ("expires", "March 1, 2031", '{"checked": "2026-03-01"}'),
        ("autodelete", "false", "true"),
        ("keepuntil", "2027-03-01", "2026-03-01"),
        ("auto-cleanup", "false", "true"),
        ("trident.netapp.io/reclaimPolicy", "Retain", "Delete"),
        ("argocd.argoproj.io/sync-options", "Replace=true,Delete=confirm", "Replace=true"),
    ],
)
def test_a_mark_holds_by_its_words(key, holds, does_not):
    assert key in hold_on(claim_with(key, holds), NOW).reason
    assert hold_on(claim_with(key, does_not), NOW) is None


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("app", "keep"),
        ("threshold", "80"),
        ("keep-alive", "true"),
        ("protect.example.com/schedule", "daily"),
        ("volume.beta.kubernetes.io/storage-class", "retain"),
        ("claimwatch.io/keep-reason", "the audit"),
        ("pipelinesascode.tekton.dev/max-keep-runs", "5"),
    ],
)
def test_a_mark_that_only_resembles_one_does_not(key, value):
    assert hold_on(claim_with(key, value), NOW) is None


@pytest.mark.parametrize(("label", "until"), [("true", None), ("2027-02-01", parse_time("2027-03-02"))])
def test_the_longer_of_a_label_and_an_annotation_counts(label, until):
    metadata = {"name": "data", "labels": {KEEP: label}, "annotations": {KEEP: "2027-03-01"}}
    assert hold_on(decode(CLAIMS, json.dumps({"metadata": metadata}).encode()).record, NOW).until == until


def test_its_free_text_is_not_kept():
    assert claim_with("do-not-delete", "the password is hunter2").annotations == {"do-not-delete": "true"}
    assert claim_with("expires", "In 2031, hunter2").annotations == {"expires": "2031..."}
