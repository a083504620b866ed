"""Choosing a cluster and a user as kubectl does."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from claimwatch.cluster.decode import without_nulls
from claimwatch.cluster.documents import parse_yaml, read_text
from claimwatch.model.errors import ClaimwatchError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class _Entry(msgspec.Struct, rename="kebab", omit_defaults=True):
    pass


class Cluster(_Entry):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[dict[str, Any]] = []


class _Variable(_Entry):
    name: str
    value: str = ""


class Exec(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class _AuthProvider(_Entry):
    config: dict[str, str] = {}


class User(_Entry):
    token: str = ""
    token_file: str = field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    exec: Exec | None = None
    auth_provider: _AuthProvider | None = None
    as_user: str = field(name="as", default="")
    as_uid: str = ""
    as_groups: list[str] = []


class _Context(_Entry):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(_Entry):
    name: str = ""
    cluster: dict[str, Any] = {}
    user: dict[str, Any] = {}
    context: _Context = field(default_factory=_Context)


class _File(_Entry):
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


@dataclass(frozen=True, repr=False)
class Target:
    cluster: Cluster
    user: User
    context: str | None = None
    namespace: str = ""  # the context's


def _convert(value: Any, type_: type[Any], path: Path) -> Any:
    try:
        return msgspec.convert(without_nulls(value), type_, strict=False)
    except msgspec.ValidationError as error:
        raise ClaimwatchError(
            f"{path} is not a valid kubeconfig: {error}; see `kubectl config view`"
        ) from error


def _read(path: Path) -> _File:
    documents = parse_yaml(read_text(str(path)), str(path))
    config: _File = _convert(documents[0] if documents else {}, _File, path)
    return config


def _beside(config: Path, path: str) -> str:
    return str(config.absolute().parent / path) if path else ""


def _find(files: dict[Path, _File], section: str, name: str) -> tuple[Path, _Named]:
    """The first file to define a name wins."""
    entries = [(path, entry) for path, file in files.items() for entry in getattr(file, section)]
    for path, entry in entries:
        if entry.name == name:
            return path, entry
    known = ", ".join(entry.name for _, entry in entries[:20]) or "none"
    raise ClaimwatchError(f"the kubeconfig has no {section.removesuffix('s')} {name!r}; it has: {known}")


def _from_files(files: dict[Path, _File], context_name: str) -> Target:
    context = _find(files, "contexts", context_name)[1].context
    path, entry = _find(files, "clusters", context.cluster)
    cluster: Cluster = _convert(entry.cluster, Cluster, path)
    cluster.certificate_authority = _beside(path, cluster.certificate_authority)
    if not context.user:
        return Target(cluster, User(), context_name, context.namespace)
    path, entry = _find(files, "users", context.user)
    user: User = _convert(entry.user, User, path)
    user.token_file = _beside(path, user.token_file)
    user.client_certificate = _beside(path, user.client_certificate)
    user.client_key = _beside(path, user.client_key)
    if user.exec and os.sep in user.exec.command:
        user.exec.command = _beside(path, user.exec.command)
    return Target(cluster, user, context_name, context.namespace)


def _in_cluster() -> Target | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    if not host or not (_SERVICE_ACCOUNT / "token").exists():
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Cluster(server, certificate_authority=str(_SERVICE_ACCOUNT / "ca.crt"))
    return Target(cluster, User(token_file=str(_SERVICE_ACCOUNT / "token")))


def find_target(kubeconfig: str | None, context: str | None) -> Target:
    """From --kubeconfig, else KUBECONFIG, else ~/.kube/config, else the pod's own ServiceAccount."""
    # Unlike Path.home(), this does not fail under a UID that has no home.
    search = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    found = [Path(each) for each in search.split(os.pathsep) if each and os.access(each, os.F_OK)]
    files = {path: _read(path) for path in ([Path(kubeconfig)] if kubeconfig else found)}
    context = context or next((file.current_context for file in files.values() if file.current_context), None)
    if context:
        return _from_files(files, context)
    if files:
        raise ClaimwatchError("the kubeconfig has no current context; choose one with --context")
    if target := _in_cluster():
        return target
    raise ClaimwatchError(f"no kubeconfig at {search}; pass --kubeconfig, read a file with -f, or try --demo")
