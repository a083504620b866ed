"""Proving who we are, with credentials that are read again as they rotate or expire."""

import asyncio
import base64
import contextlib
import math
import ssl
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from claimwatch.cluster.api.kubeconfig import Target, User, find_target
from claimwatch.cluster.api.oidc import EXPIRY_MARGIN, refreshed_token, usable_until
from claimwatch.cluster.api.plugins import run_plugin
from claimwatch.cluster.api.tls import Material, tls_context
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.units import format_bytes, seconds

REREAD_AFTER = 60  # the kubelet replaces a token with a fifth of its life left, which is two minutes at least
MAX_FILE_BYTES = 16 * 2**20
# Twenty watches share one failure, and do not each run the plugin or ask the issuer.
_FIRST_PAUSE, _LONGEST_PAUSE = 1, 30


class Proof(NamedTuple):
    headers: tuple[tuple[str, str], ...]
    tls: ssl.SSLContext


def _content(data: bytes, path: str) -> bytes:
    if data or not path:
        return data
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise ClaimwatchError(f"cannot read {path}: {reason}; correct the kubeconfig") from error
    if not 0 < len(data) <= MAX_FILE_BYTES:
        problem = f"larger than the limit of {format_bytes(MAX_FILE_BYTES)}" if data else "empty"
        raise ClaimwatchError(f"{path} is {problem}; correct the kubeconfig")
    return data


def _written_token(user: User) -> str:
    """The token file outranks the token, for as long as it can be read."""
    try:
        return _content(b"", user.token_file).decode(errors="replace").strip() or user.token
    except ClaimwatchError:
        if user.token:
            return user.token
        raise


def _headers(user: User, token: str) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if token:
        headers.append(("Authorization", f"Bearer {token}"))
    elif user.username:
        pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        headers.append(("Authorization", f"Basic {pair}"))
    if not all(value.isprintable() for _, value in headers):
        raise ClaimwatchError("the token holds a line break or control character; correct the kubeconfig")
    return tuple(header for header in headers if header[1])


class Credentials:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self.target = find_target(kubeconfig, context)
        self._kubeconfig = kubeconfig
        self._lock = asyncio.Lock()
        self._outcome: Proof | ClaimwatchError | None = None
        self._good_until = -math.inf
        self._pause = _FIRST_PAUSE
        self._tls: dict[Material, ssl.SSLContext] = {}

    async def proof(self) -> Proof:
        async with self._lock:
            if self._outcome is None or time.time() >= self._good_until:
                try:
                    self._outcome, self._good_until = await self._obtain(self._reread())
                    self._pause = _FIRST_PAUSE
                except ClaimwatchError as error:
                    self._outcome, self._good_until = error, time.time() + self._pause
                    self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            if isinstance(self._outcome, ClaimwatchError):
                raise ClaimwatchError(str(self._outcome))
            return self._outcome

    def refused(self, proof: Proof) -> None:
        """The server answered 401, so the next request reads the credentials again."""
        if self._outcome is proof:
            self._outcome = None

    def _reread(self) -> Target:
        """The same context, as it now stands. A new login counts; a switch to another cluster does not."""
        with contextlib.suppress(ClaimwatchError):
            fresh = find_target(self._kubeconfig, self.target.context)
            if fresh.cluster.server == self.target.cluster.server:
                self.target = fresh
        return self.target

    async def _obtain(self, target: Target) -> tuple[Proof, float]:
        cluster, user, good_until = target.cluster, target.user, time.time() + REREAD_AFTER
        authority = _content(cluster.certificate_authority_data, cluster.certificate_authority)
        token = _written_token(user)
        certificate = _content(user.client_certificate_data, user.client_certificate)
        key = _content(user.client_key_data, user.client_key) if certificate else b""
        if user.auth_provider and target.user_origin and not (token or user.username):
            token = user.auth_provider.config.get("id-token", "")
            if time.time() >= usable_until(token):
                token = await refreshed_token(target.user_origin)
            good_until = min(good_until, usable_until(token))
        if user.exec and not (token or user.username or certificate):
            status = await run_plugin(user.exec, cluster, authority)
            token = status.token or ""
            certificate = (status.client_certificate_data or "").encode()
            key = (status.client_key_data or "").encode()
            good_until = (seconds(status.expiration_timestamp) or math.inf) - EXPIRY_MARGIN
        # Connections are pooled by context, so an unchanged one is kept.
        material = Material(authority, certificate, key, cluster.insecure_skip_tls_verify)
        if material not in self._tls:
            self._tls = {material: tls_context(material)}
        return Proof(_headers(user, token), self._tls[material]), max(good_until, time.time() + _FIRST_PAUSE)
