"""Choosing a cluster and a user as kubectl does."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import field
from yarl import URL

from claimwatch.cluster.api.go_yaml import GoLoader
from claimwatch.cluster.decode import without_nulls
from claimwatch.cluster.documents import parse_yaml, read_text
from claimwatch.model.errors import ClaimwatchError

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Entry(msgspec.Struct, rename="kebab"):
    pass


def _one_of(entry: _Entry, *names: str) -> None:
    """kubectl refuses to guess between these."""
    if len(given := [name.replace("_", "-") for name in names if getattr(entry, name)]) > 1:
        raise ValueError(f"it may not have both {given[0]} and {given[1]}")


class Cluster(_Entry):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    plugin_config: Any = None  # from its extensions

    def __post_init__(self) -> None:
        _one_of(self, "certificate_authority", "certificate_authority_data")
        if self.url.startswith("https:"):
            _one_of(self, "certificate_authority", "certificate_authority_data", "insecure_skip_tls_verify")

    @property
    def url(self) -> str:
        """Without any password, which would reach the logs. To kubectl a bare HOST:PORT is plain HTTP."""
        try:
            url = URL(self.server if "://" in self.server else f"http://{self.server}")
        except ValueError:
            url = URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("server is not an address such as https://HOST:PORT")
        return str(url.with_user(None).with_query(None).with_fragment(None)).rstrip("/")


class _Variable(_Entry):
    name: str
    value: str = ""


class Exec(msgspec.Struct, rename="camel"):
    command: str
    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""
    provide_cluster_info: bool = False

    def __post_init__(self) -> None:
        if self.api_version.endswith("/v1") and not self.interactive_mode:
            raise ValueError("a plugin of version v1 needs an interactiveMode")


class _AuthProvider(_Entry):
    name: str
    config: dict[str, str] = {}

    def __post_init__(self) -> None:
        if self.name != "oidc":
            raise ValueError(f"the auth-provider {self.name!r} must give way to an exec plugin")
        if not (self.config.get("idp-issuer-url") and self.config.get("client-id")):
            raise ValueError("the auth-provider needs an idp-issuer-url and a client-id")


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
    as_user_extra: dict[str, list[str]] = {}

    def __post_init__(self) -> None:
        _one_of(self, "token", "username")
        _one_of(self, "exec", "auth_provider")
        _one_of(self, "client_certificate", "client_certificate_data")
        if self.client_certificate or self.client_certificate_data:
            _one_of(self, "client_key", "client_key_data")
        if (self.as_uid or self.as_groups or self.as_user_extra) and not self.as_user:
            raise ValueError("as-uid, as-groups and as-user-extra need `as`")


class _Context(_Entry):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(_Entry):
    """Its content is checked only if it is chosen."""

    name: str = ""
    cluster: dict[str, Any] | None = None
    user: dict[str, Any] | None = None
    context: dict[str, Any] | None = None


class _Extension(_Entry):
    name: str | None = None
    extension: Any = None


class _File(_Entry):
    current_context: str | None = None
    clusters: list[_Named] | None = None
    users: list[_Named] | None = None
    contexts: list[_Named] | None = None


class Origin(NamedTuple):
    """Where an entry is written."""

    path: Path
    name: str


@dataclass(frozen=True, repr=False)
class Target:
    cluster: Cluster
    user: User
    context: str | None = None
    namespace: str = ""  # the context's
    user_origin: Origin | None = None


def _convert(value: Any, type_: Any, path: Path) -> Any:
    try:
        return msgspec.convert(value, type_)
    except msgspec.ValidationError as error:
        raise ClaimwatchError(
            f"{path} is not a valid kubeconfig: {error}; see `kubectl config view`"
        ) from error


def _read(path: Path) -> _File:
    documents = parse_yaml(read_text(str(path)), str(path), GoLoader, last_key_wins=True)
    config: _File = _convert(documents[0] if documents else {}, _File, path)
    return config


def _tidied(entry: dict[str, Any] | None) -> dict[str, Any]:
    """Go's base64 skips line breaks."""
    return {
        key: re.sub("[\r\n]", "", value) if isinstance(value, str) and str(key).endswith("-data") else value
        for key, value in without_nulls(entry or {}).items()
    }


def _beside(config: Path, path: str) -> str:
    return str(config.absolute().parent / path) if path else ""


def _find(files: dict[Path, _File], section: str, name: str) -> tuple[Path, _Named]:
    """The first file to define a name wins."""
    entries = [(path, entry) for path, file in files.items() for entry in getattr(file, section) or ()]
    kind = section.removesuffix("s")
    if found := [(path, entry) for path, entry in entries if entry.name == name]:
        if len(found) > 1 and found[0][0] == found[1][0]:
            raise ClaimwatchError(f"{found[0][0]} defines the {kind} {name!r} twice; remove or rename one")
        return found[0]
    known = ", ".join(entry.name for _, entry in entries[:20]) or "none"
    raise ClaimwatchError(f"the kubeconfig has no {kind} {name!r}; it has: {known}")


def _cluster(path: Path, entry: _Named) -> Cluster:
    cluster: Cluster = _convert(_tidied(entry.cluster), Cluster, path)
    cluster.certificate_authority = _beside(path, cluster.certificate_authority)
    extensions = _convert((entry.cluster or {}).get("extensions") or [], list[_Extension], path)
    cluster.plugin_config = {each.name: each.extension for each in extensions}.get(_PLUGIN_EXTENSION)
    return cluster


def _user(path: Path, entry: _Named) -> User:
    user: User = _convert(_tidied(entry.user), User, path)
    user.token_file = _beside(path, user.token_file)
    user.client_certificate = _beside(path, user.client_certificate)
    user.client_key = _beside(path, user.client_key)
    if user.exec and os.sep in user.exec.command:
        user.exec.command = _beside(path, user.exec.command)
    return user


def read_user(origin: Origin) -> User:
    return _user(*_find({origin.path: _read(origin.path)}, "users", origin.name))


def _from_files(files: dict[Path, _File], context_name: str) -> Target:
    path, entry = _find(files, "contexts", context_name)
    context: _Context = _convert(_tidied(entry.context), _Context, path)
    cluster = _cluster(*_find(files, "clusters", context.cluster))
    is_plain = cluster.url.startswith("http:")
    defined = {entry.name for file in files.values() for entry in file.users or ()}
    if not context.user or (is_plain and context.user not in defined):
        return Target(cluster, User(), context_name, context.namespace)
    path, entry = _find(files, "users", context.user)
    user = _user(path, entry)
    if is_plain:  # anyone on the way could read a credential, so kubectl sends none
        user = User(**{name: getattr(user, name) for name in User.__struct_fields__ if name[:3] == "as_"})
    return Target(cluster, user, context_name, context.namespace, Origin(path, context.user))


def _in_cluster() -> Target | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    if not host or not (_SERVICE_ACCOUNT / "token").exists():
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    try:
        cluster = Cluster(server, certificate_authority=str(_SERVICE_ACCOUNT / "ca.crt"))
    except ValueError as error:
        raise ClaimwatchError(f"{server} is not an address; check KUBERNETES_SERVICE_HOST") from error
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
    # Someone who has named a file or a context does not mean the pod's own cluster.
    if not kubeconfig and not any(file.contexts for file in files.values()) and (target := _in_cluster()):
        return target
    if files:
        raise ClaimwatchError("the kubeconfig has no current context; choose one with --context")
    raise ClaimwatchError(f"no kubeconfig at {search}; pass --kubeconfig, read a file with -f, or try --demo")
