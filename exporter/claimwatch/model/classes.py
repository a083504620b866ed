"""StorageClasses."""

from claimwatch.model.records import Deletable
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape

_DEFAULT_MARKS = frozenset(
    {"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"}
)


class StorageClass(Deletable, frozen=True, gc=False, kw_only=True):
    provisioner: str
    binds_late: bool
    is_default: bool
    expands: bool

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")


class ClassShape(Shape):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allow_volume_expansion: bool = False

    def record(self) -> StorageClass:
        return StorageClass(
            **self.metadata.lifecycle(),
            provisioner=self.provisioner,
            binds_late=self.volume_binding_mode == "WaitForFirstConsumer",
            is_default=any(self.metadata.annotations.get(mark) == "true" for mark in _DEFAULT_MARKS),
            expands=self.allow_volume_expansion,
        )


CLASSES: Resource[StorageClass] = Resource(
    plural="storageclasses",
    kind="StorageClass",
    group="storage.k8s.io",
    shape=ClassShape,
    namespaced=False,
    annotations=_DEFAULT_MARKS,
)
