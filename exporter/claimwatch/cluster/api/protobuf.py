"""Kubernetes' protobuf encoding, for the few fields that are read from it."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"
_Field = descriptor_pb2.FieldDescriptorProto
# Text is taken as bytes, because the API server can store text that is not UTF-8.
_SCALARS = {"text": _Field.TYPE_BYTES, "number": _Field.TYPE_INT64}

# Each field's number and type, which Kubernetes never changes. A list repeats. Other fields are skipped.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "PodListReply": {"type": (1, "Type"), "content": (2, "PodList")},
    "StatusReply": {"type": (1, "Type"), "content": (2, "Status")},
    "Type": {"kind": (2, "text")},
    "Status": {"message": (3, "text")},
    "PodList": {"metadata": (1, "ListMeta"), "items": (2, ["Pod"])},
    "ListMeta": {"resource_version": (2, "text"), "next": (3, "text")},
    "Pod": {"metadata": (1, "Meta"), "spec": (2, "PodSpec"), "status": (3, "PodStatus")},
    "Meta": {
        "name": (1, "text"),
        "namespace": (3, "text"),
        "uid": (5, "text"),
        "resource_version": (6, "text"),
        "created": (8, "Time"),
        "deleted": (9, "Time"),
        "grace_period": (10, "number"),
        "annotations": (12, ["Named"]),
        "owners": (13, ["Owner"]),
        "finalizers": (14, ["text"]),
    },
    "Time": {"seconds": (1, "number")},
    "Named": {"name": (1, "text")},
    "Owner": {"kind": (1, "text"), "name": (3, "text"), "uid": (4, "text"), "api_version": (5, "text")},
    "PodSpec": {"volumes": (1, ["Volume"]), "node_name": (10, "text"), "gates": (38, ["Named"])},
    "Volume": {"name": (1, "text"), "source": (2, "VolumeSource")},
    "VolumeSource": {"claim": (10, "Named"), "ephemeral": (29, "Present")},
    "Present": {},
    "PodStatus": {"phase": (1, "text"), "conditions": (2, ["Condition"])},
    "Condition": {"type": (1, "text"), "reason": (5, "text"), "message": (6, "text")},
}


def _pool() -> descriptor_pool.DescriptorPool:
    schema = descriptor_pb2.FileDescriptorProto(name="kubernetes.proto")
    for name, fields in _MESSAGES.items():
        described = schema.message_type.add(name=name)
        for field, (number, held) in fields.items():
            kind, label = (
                (held[0], _Field.LABEL_REPEATED) if isinstance(held, list) else (held, _Field.LABEL_OPTIONAL)
            )
            described.field.add(
                name=field,
                number=number,
                label=label,
                type=_SCALARS.get(kind, _Field.TYPE_MESSAGE),
                type_name=None if kind in _SCALARS else kind,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return pool


_POOL = _pool()


def parse(kind: str, body: bytes | bytearray) -> Any:
    """Raises ValueError unless the body is a whole object of that kind."""
    reply: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"{kind}Reply"))()
    try:
        reply.ParseFromString(memoryview(body)[len(MAGIC) :])
    except message.DecodeError as error:
        raise ValueError(f"its {kind} is malformed") from error
    # No field is required, so nothing at all would pass for an empty list.
    if not (body.startswith(MAGIC) and text(reply.type.kind) == kind and reply.HasField("content")):
        raise ValueError(f"it sent no {kind}")
    return reply.content


def text(value: bytes) -> str:
    return value.decode(errors="replace")
