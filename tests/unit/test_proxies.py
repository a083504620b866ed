import os

import pytest

from claimwatch.cluster.api.proxies import proxy_for

PROXY = "http://proxy.example.com:3128"


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    return os.environ


@pytest.mark.parametrize(
    ("server", "exempting", "other"),
    [
        ("api.example.com:6443", ".example.com", ".example.org"),
        ("api.example.com:6443", "api.example.com:6443", "api.example.com:443"),
        ("api.example.com", "*", "192.0.2.0/24"),
        ("192.0.2.1:443", "localhost, 192.0.2.0/24", "localhost, 198.51.100.0/24"),
        ("[2001:db8::1]:443", "2001:db8::1", "2001:db8::2"),
        ("[2001:db8::1]:443", "2001:db8::/32", "192.0.2.0/24"),
    ],
)
def test_no_proxy_exempts_names_addresses_and_ranges(environment, server, exempting, other):
    environment.update(HTTPS_PROXY=PROXY, NO_PROXY=exempting)
    assert proxy_for(f"https://{server}") is None
    environment.update(NO_PROXY=other)
    assert proxy_for(f"https://{server}") == PROXY


def test_a_proxy_without_a_scheme_speaks_http(environment):
    environment.update(HTTPS_PROXY=PROXY.removeprefix("http://"))
    assert proxy_for("https://api.example.com") == PROXY


def test_the_proxy_for_plain_http_is_not_used_for_https(environment):
    environment.update(HTTP_PROXY=PROXY)
    assert (proxy_for("https://api.example.com"), proxy_for("http://api.example.com")) == (None, PROXY)
