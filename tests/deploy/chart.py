"""Renders and installs the chart."""

import json

import yaml

from deploy.generate import CHART, EXAMPLES, PLACEHOLDER_IMAGE, helm

REMEDIATOR = {"enabled": True, "existingSecret": "claimwatch-webhook"}


class Release:
    """The objects of one rendering."""

    def __init__(self, text):
        self.objects = [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]

    @property
    def kinds(self):
        return {obj["kind"] for obj in self.objects}

    def all(self, kind):
        return [obj for obj in self.objects if obj["kind"] == kind]

    def one(self, kind, component="exporter"):
        (found,) = [
            obj
            for obj in self.all(kind)
            if obj["metadata"]["labels"].get("app.kubernetes.io/component") == component
        ]
        return found

    def pod(self, component="exporter"):
        return self.one("Deployment", component)["spec"]["template"]

    def container(self, component="exporter"):
        (container,) = self.pod(component)["spec"]["containers"]
        return container


def _run(verb, name, namespace, example, values, *options):
    files = [f"--values={EXAMPLES / example}"] if example else []
    values = {"image": {"repository": PLACEHOLDER_IMAGE}} | values
    arguments = [name, CHART, f"--namespace={namespace}", *files, "--values=-", *options]
    return helm(verb, *arguments, stdin=json.dumps(values))


def render(example=None, name="claimwatch", namespace="claimwatch", **values):
    return Release(_run("template", name, namespace, example, values))


def install(kubeconfig, namespace, example=None, **values):
    """Installs or upgrades the release "claimwatch". Helm's closing message is kept as .notes."""
    access = f"--kubeconfig={kubeconfig}"
    output = _run("upgrade", "claimwatch", namespace, example, values, "--install", "--output=json", access)
    installed = json.loads(output)
    release = Release(installed["manifest"])
    release.notes = installed["info"]["notes"]
    return release


def selects(selector, obj):
    return selector.items() <= obj["metadata"]["labels"].items()
