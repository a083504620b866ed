"""A page of pods in protobuf, as the shapes that its JSON would give."""

import re
from datetime import UTC, datetime
from typing import Any

from claimwatch.cluster.api.protobuf import parse, text
from claimwatch.model.pods import PodShape, PodSpec, PodStatus
from claimwatch.model.shapes import ClaimName, Meta, Named, OwnerReference, Part, PodVolume, UndatedCondition

# The reply's type, then its list's metadata: an empty link, the version and the next page's token.
LEADING_TOKEN = re.compile(
    rb"k8s\0\n\r\n\x02v1\x12\x07PodList\x12LENGTH\nLENGTH\n\0\x12LENGTH\d+\x1aLENGTH([\w-]+)[\x12\x20]".replace(
        b"LENGTH", rb"[\x80-\xff]*[\0-\x7f]"
    )
)


def pod_page(body: bytearray) -> tuple[str, str, list[PodShape | None]]:
    """Its version, the next page's token and its pods. One that names no claim is None."""
    page = parse("PodList", body)
    return text(page.metadata.resource_version), text(page.metadata.next), list(map(_pod, page.items))


def _pod(pod: Any) -> PodShape | None:
    spec, volumes = pod.spec, []
    for volume in spec.volumes:
        source = volume.source
        if source.HasField("claim"):
            volumes.append(PodVolume(text(volume.name), ClaimName(text(source.claim.name))))
        elif source.HasField("ephemeral"):
            volumes.append(PodVolume(text(volume.name), ephemeral=Part()))
    if not volumes:
        return None
    status, node = pod.status, text(spec.node_name)
    return PodShape(
        metadata=_meta(pod.metadata),
        spec=PodSpec(
            volumes=tuple(volumes),
            node_name=node,
            scheduling_gates=tuple([Named(text(gate.name)) for gate in spec.gates]),
        ),
        status=PodStatus(
            phase=text(status.phase),
            conditions=() if node else tuple(map(_condition, status.conditions)),  # they would be trimmed
        ),
    )


def _meta(meta: Any) -> Meta:
    return Meta(
        name=text(meta.name),
        namespace=text(meta.namespace),
        uid=text(meta.uid),
        resource_version=text(meta.resource_version),
        creation_timestamp=_time(meta.created),
        deletion_timestamp=_time(meta.deleted),
        deletion_grace_period_seconds=meta.grace_period if meta.HasField("grace_period") else None,
        annotations={text(annotation.name): "" for annotation in meta.annotations},  # no value is kept
        finalizers=tuple(map(text, meta.finalizers)),
        owner_references=tuple(map(_owner, meta.owners)),
    )


def _owner(owner: Any) -> OwnerReference:
    return OwnerReference(
        api_version=text(owner.api_version), kind=text(owner.kind), name=text(owner.name), uid=text(owner.uid)
    )


def _condition(condition: Any) -> UndatedCondition:
    return UndatedCondition(text(condition.type), text(condition.reason), text(condition.message))


def _time(time: Any) -> datetime | None:
    return datetime.fromtimestamp(time.seconds, UTC) if time.HasField("seconds") else None
