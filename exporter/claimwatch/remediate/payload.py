"""Alertmanager's webhook payload. An alert is trusted for nothing but which object it means."""

import re

import msgspec

from claimwatch.remediate.hints import Hint
from claimwatch.remediate.names import is_object_name

MAX_BODY_BYTES = 8 * 2**20
MAX_ALERTS = 10_000

_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KIND_BY_LABEL = {"persistentvolumeclaim": "PersistentVolumeClaim", "workspace": "DevWorkspace"}


class BadPayload(ValueError):
    pass


class _Labels(msgspec.Struct):
    namespace: str = ""
    uid: str = ""
    persistentvolumeclaim: str = ""
    workspace: str = ""


class _Alert(msgspec.Struct):
    status: str
    labels: _Labels


class _Payload(msgspec.Struct):
    # Decoded one at a time, so that a bad alert does not sink its group.
    alerts: list[msgspec.Raw]
    version: str = "4"


class Group(msgspec.Struct):
    firing: list[Hint] = []
    resolved: list[Hint] = []
    problems: list[str] = []


def read_group(body: bytes) -> Group:
    try:
        payload = msgspec.json.decode(body, type=_Payload)
    except (ValueError, RecursionError) as error:
        raise BadPayload(f"not an Alertmanager payload: {error}") from error
    if payload.version != "4":
        raise BadPayload("only version 4 of Alertmanager's payload is understood")
    if len(payload.alerts) > MAX_ALERTS:
        raise BadPayload(f"more than {MAX_ALERTS} alerts in one group: set max_alerts on the receiver")
    group = Group()
    for index, raw in enumerate(payload.alerts):
        try:
            alert = msgspec.json.decode(raw, type=_Alert)
            if alert.status not in ("firing", "resolved"):
                raise ValueError("status is neither firing nor resolved")
            (group.firing if alert.status == "firing" else group.resolved).append(_hint(alert.labels))
        except (ValueError, RecursionError) as error:
            group.problems.append(f"alert {index}: {error}")
    return group


def _hint(labels: _Labels) -> Hint:
    named = [label for label in _KIND_BY_LABEL if getattr(labels, label)]
    if len(named) != 1:
        raise ValueError("needs exactly one of the labels persistentvolumeclaim and workspace")
    for label in ("namespace", named[0], "uid"):
        value = getattr(labels, label)
        if not (_UID.fullmatch(value) if label == "uid" else is_object_name(value)):
            raise ValueError(f"label {label} is {'not valid in Kubernetes' if value else 'missing'}")
    return Hint(_KIND_BY_LABEL[named[0]], labels.namespace, getattr(labels, named[0]), labels.uid)
