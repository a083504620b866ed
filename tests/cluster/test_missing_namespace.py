"""A list in a namespace that does not exist is empty, which must not pass for healthy."""

import pytest

from tests.cluster.support import assert_one_clear_line, read_rules, reader_token
from tests.lab import claimwatch, objects

GET_NAMESPACES = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}


@pytest.fixture
def scan(cluster, api, namespace):
    def as_reader(rules, everywhere=True):
        kubeconfig = cluster.write_kubeconfig({"token": reader_token(api, namespace, rules, everywhere)})
        return lambda name: claimwatch.run("scan", "--kubeconfig", kubeconfig, "-n", name, "--fail-on=lost")

    return as_reader


@pytest.mark.parametrize(
    "rules", [read_rules(), [*read_rules(without="namespaces"), GET_NAMESPACES]], ids=["list", "get"]
)
def test_an_account_that_may_read_namespaces(scan, namespace, rules):
    run = scan(rules)
    assert_one_clear_line(run("shopp"), "namespace shopp does not exist")
    assert run(namespace).returncode == 0


def test_an_account_that_may_not_needs_to_see_something_in_it(api, scan, namespace):
    run = scan(read_rules(without="namespaces"))
    assert_one_clear_line(run("shopp"), "namespace shopp is empty or does not exist")
    api.create(objects.claim("data", namespace))
    assert run(namespace).returncode == 0


def test_a_right_in_one_namespace_shows_that_it_exists(scan, namespace):
    run = scan(read_rules(without="namespaces"), everywhere=False)
    assert_one_clear_line(run("shopp"), "forbidden")
    assert run(namespace).returncode == 0
