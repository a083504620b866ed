"""The payload's limits, and the queue behind the webhook."""

import json
import uuid

import pytest

from claimwatch.remediate.server.webhook import MAX_ALERTS, BadPayload, read_group
from claimwatch.remediate.undo_record import Target
from claimwatch.remediate.worker import RETRY_FOR, AlertQueue
from tests.remediate.process import group

A, B, C = (Target("PersistentVolumeClaim", "team", name, str(uuid.UUID(int=1))) for name in "abc")


def waiting(queue, now):
    return queue.in_order(now, key=lambda target: target.name)


def test_a_group_that_does_not_fit_is_refused_whole_and_a_repeat_takes_no_room():
    queue = AlertQueue(capacity=2)
    assert queue.offer([A], 0) and not queue.offer([B, C], 0)
    assert queue.offer([A, B, B], 0)
    assert waiting(queue, 0) == [A, B]


def test_work_that_is_put_off_returns_unless_its_alert_resolved_or_went_quiet():
    queue = AlertQueue()
    queue.offer([A, B, C], 0)
    for target, until in ((A, 60), (B, 60), (C, RETRY_FOR + 1)):
        queue.done(target, until)
    queue.withdraw([B])
    assert waiting(queue, 59) == []
    assert waiting(queue, 60) == waiting(queue, RETRY_FOR + 1) == [A]


def test_an_alert_must_name_exactly_one_object():
    labels = {"namespace": A.namespace, "uid": A.uid}
    named = [
        {},
        {"persistentvolumeclaim": "a"},
        {"persistentvolumeclaim": "a", "workspace": "a"},
        {"workspace": 1},
    ]
    read = read_group(
        json.dumps(group(*({"status": "firing", "labels": labels | each} for each in named))).encode()
    )
    assert read.firing == [A]
    assert [problem[:7] for problem in read.problems] == ["alert 0", "alert 2", "alert 3"]


def test_too_many_alerts_are_refused():
    with pytest.raises(BadPayload, match="max_alerts"):
        read_group(json.dumps(group(*[{}] * (MAX_ALERTS + 1))).encode())
