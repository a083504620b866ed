"""Nodes, of which only the existence matters."""

from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape


class NodeShape(Shape):
    def record(self) -> Record:
        return Record(**self.metadata.identity())


NODES: Resource[Record] = Resource(
    plural="nodes", kind="Node", shape=NodeShape, namespaced=False, metadata_only=True
)
