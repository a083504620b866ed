"""Refreshes a user's OIDC tokens and saves them, given a kubeconfig's path and the user's name.

Many issuers take a refresh token only once, so a new one that is not saved logs kubectl out.
Prints the ID token, or with status 1 why there is none.
"""

import base64
import contextlib
import fcntl
import importlib
import os
import signal
import ssl
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import yaml

from claimwatch.cluster.api.go_yaml import GoLoader
from claimwatch.cluster.api.kubeconfig import Origin, read_user
from claimwatch.cluster.api.oidc import usable_until
from claimwatch.cluster.api.proxies import proxy_for
from claimwatch.cluster.api.tls import as_file
from claimwatch.cluster.documents import read_text
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.text import excerpt

ISSUER_TIMEOUT = 30
_LOCK_TRIES, _LOCK_PAUSE = 30, 0.1  # kubectl holds its lock only while it writes
# The package refreshes only when it is shown an expired token, and a kubeconfig may have none at all.
_EXPIRED = "e30." + base64.urlsafe_b64encode(b'{"exp":1}').decode() + ".e30"


def _give_up(*_: object) -> NoReturn:
    raise ClaimwatchError(f"no answer in {ISSUER_TIMEOUT} s")


@contextlib.contextmanager
def _authority(config: dict[str, str]) -> Iterator[str]:
    """Always a path: without one, the package would not check the issuer's certificate at all."""
    if data := config.get("idp-certificate-authority-data"):
        with as_file(base64.b64decode(data)) as path:
            yield path
    else:
        system = ssl.get_default_verify_paths().cafile or importlib.import_module("certifi").where()
        yield config.get("idp-certificate-authority") or system


def _use_only(proxy: str | None) -> None:
    """The package's HTTP clients have rules of their own for these variables."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    if proxy:
        os.environ["HTTPS_PROXY"] = proxy


def _exchange(config: dict[str, str]) -> dict[str, str]:
    """The new `id-token` and `refresh-token`."""
    try:
        loader = importlib.import_module("kubernetes.config").load_kube_config_from_dict
    except ImportError as error:
        raise ClaimwatchError(
            "refreshing it needs the extra `oidc`; run any kubectl command, "
            "or `pip install '.[oidc]'` in claimwatch's checkout"
        ) from error
    issuer = config["idp-issuer-url"].removesuffix("/")
    settings = {key: config.get(key, "") for key in ("client-id", "client-secret", "refresh-token")}
    settings |= {"idp-issuer-url": issuer, "id-token": _EXPIRED}
    only = {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": {"name": "oidc", "config": settings}}}],
    }
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(ISSUER_TIMEOUT)  # the package sets no timeout
    try:
        _use_only(proxy_for(issuer))
        with _authority(config) as settings["idp-certificate-authority"]:
            loader(only, persist_config=False)  # it puts the new tokens into `settings`
        reason = "it gave no new token"
    except Exception as error:  # of requests, urllib3 or oauthlib, or a KeyError for what a reply lacks
        reason = f"its reply has no {error}" if isinstance(error, KeyError) else str(error)
    finally:
        signal.alarm(0)
    if settings["id-token"] == _EXPIRED:
        for secret in filter(None, (settings["refresh-token"], settings["client-secret"])):
            reason = reason.replace(secret, "…")  # some issuers quote what they refuse
        raise ClaimwatchError(
            f"{issuer} did not refresh it: {excerpt(reason)}; check that it can be reached, or log in again"
        )
    return {key: settings[key] for key in ("id-token", "refresh-token")}


def _replace_tokens(node: yaml.Node, spent: str, tokens: dict[str, str]) -> None:
    """Wherever the spent token stands: a copy of it under another user is spent too."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _replace_tokens(item, spent, tokens)
    elif isinstance(node, yaml.MappingNode):
        for _, item in node.value:
            _replace_tokens(item, spent, tokens)
        if any((key.value, item.value) == ("refresh-token", spent) for key, item in node.value):
            kept = [(key, item) for key, item in node.value if key.value not in tokens]
            node.value = kept + [(_quoted(key), _quoted(token)) for key, token in tokens.items()]


def _quoted(text: str) -> yaml.ScalarNode:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style='"')


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = GoLoader.yaml_implicit_resolvers


def with_tokens(text: str, spent: str, tokens: dict[str, str]) -> str:
    """Works on YAML's nodes, so that every other value stays as it was typed."""
    documents = list(yaml.compose_all(text, GoLoader))
    for document in documents:
        _replace_tokens(document, spent, tokens)
    changed: str = yaml.serialize_all(documents, Dumper=_Dumper, width=sys.maxsize, allow_unicode=True)
    return changed


@contextlib.contextmanager
def _kubectls_lock(path: Path) -> Iterator[bool]:
    """Yields whether the lock was had."""
    lock = Path(f"{path}.lock")
    for _ in range(_LOCK_TRIES):
        with contextlib.suppress(FileExistsError):
            lock.touch(0, exist_ok=False)
            break
        time.sleep(_LOCK_PAUSE)
    else:
        yield False
        return
    try:
        yield True
    finally:
        lock.unlink(missing_ok=True)


def _overwrite(path: Path, content: bytes) -> None:
    """All or nothing, and with the same owner and mode."""
    with path.open("r+b") as old:  # a read-only file is not ours to replace
        status = os.fstat(old.fileno())
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as new:
            new.write(content)
            new.flush()
            os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fchmod(descriptor, status.st_mode)
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def refresh(origin: Origin) -> str:
    file = origin.path.resolve()
    if not file.is_file():
        raise ClaimwatchError(f"a new one cannot be saved in {origin.path}; pass the kubeconfig as a file")
    # One claimwatch at a time. kubectl's lock is not held that long: finding it, kubectl drops its tokens.
    fcntl.flock(os.open(file.parent, os.O_RDONLY), fcntl.LOCK_EX)
    provider = read_user(origin).auth_provider
    config = provider.config if provider else {}
    if time.time() < usable_until(config.get("id-token", "")):
        return config["id-token"]
    if not config.get("refresh-token"):
        raise ClaimwatchError("the kubeconfig has no refresh-token; log in again")
    with _kubectls_lock(origin.path) as locked:  # a rehearsal, before anything is spent
        if not locked:
            raise ClaimwatchError(f"{origin.path}.lock is in the way; delete it if no kubectl is running")
        _overwrite(file, file.read_bytes())
    tokens = _exchange(config)
    with _kubectls_lock(origin.path):  # by now a lock that was left behind is no reason to lose the login
        _overwrite(file, with_tokens(read_text(str(file)), config["refresh-token"], tokens).encode())
    return tokens["id-token"]


def main(path: str, user: str) -> int:
    try:
        print(refresh(Origin(Path(path), user)))
        return 0
    except OSError as error:
        fix = "run any kubectl command where the file can be written"
        print(f"a new one cannot be saved in {path}: {error.strerror}; {fix}")
    except ClaimwatchError as error:
        print(error)
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
