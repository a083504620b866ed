import os

import pytest

from claimwatch.cluster.api.proxies import proxy_for
from claimwatch.model.errors import ClaimwatchError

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
        ("api.corp.example", "*.corp.example", "*corp.example"),
        ("corp.example", "corp.example", ".corp.example"),
        ("corp.example", " CORP.example ,", "*.corp.example"),
        ("api.corp.example", "corp.example", "orp.example"),
        ("api.corp.example", "*.corp.example:443", "*.corp.example:6443"),
        ("api.corp.example", "other.example,*", "other.example corp.example"),
        ("api.bücher.example", "xn--bcher-kva.example", "bucher.example"),
        ("api.xn--bcher-kva.example", "bücher.example", ":443"),
        ("192.0.2.1:6443", "192.0.2.1:6443", "192.0.2.1:443"),
        ("192.0.2.1", "192.0.2.77/24", "0.2.1"),
        ("192.0.2.1", "0.0.0.0/0", "192.0.2.0/255.255.255.0"),
        ("[::ffff:192.0.2.1]", "192.0.2.1", "192.0.2.0/33"),
        ("[2001:db8::1]", "[2001:db8:0::1]:443", "[2001:db8::1]:6443"),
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


@pytest.mark.parametrize(
    ("loopback", "other"),
    [("localhost:6443", "localhost.example"), ("127.8.0.1", "128.0.0.1"), ("[::1]:6443", "[::2]:6443")],
)
def test_loopback_is_exempt_but_not_from_the_kubeconfigs_proxy(environment, loopback, other):
    environment.update(HTTPS_PROXY=PROXY)
    assert (proxy_for(f"https://{loopback}"), proxy_for(f"https://{other}")) == (None, PROXY)
    environment.update(NO_PROXY="*")
    assert proxy_for(f"https://{loopback}", PROXY) == PROXY


def test_capitals_win_unless_they_are_empty(environment):
    environment.update(HTTPS_PROXY=PROXY, https_proxy="http://other.example", NO_PROXY="a", no_proxy="*")
    assert proxy_for("https://api.example.com") == PROXY
    environment.update(NO_PROXY="")
    assert proxy_for("https://api.example.com") is None


@pytest.mark.parametrize(
    ("proxy", "words"), [("socks5://me:CANARY@proxy:1080", "SOCKS"), ("me:CANARY@proxy:port", "HOST:PORT")]
)
def test_an_unusable_proxy_is_named_without_its_password(environment, proxy, words):
    environment.update(HTTPS_PROXY=proxy)
    with pytest.raises(ClaimwatchError, match=f"HTTPS_PROXY .*{words}") as raised:
        proxy_for("https://api.example.com")
    assert "CANARY" not in str(raised.value)


def test_a_proxy_without_a_scheme_speaks_http(environment):
    environment.update(HTTPS_PROXY=PROXY.removeprefix("http://"))
    assert proxy_for("https://api.example.com") == PROXY


def test_the_proxy_for_plain_http_is_not_used_for_https(environment):
    environment.update(HTTP_PROXY=PROXY)
    assert (proxy_for("https://api.example.com"), proxy_for("http://api.example.com")) == (None, PROXY)
