"""The ID token of a user with `auth-provider: oidc`."""

import asyncio
import base64
import subprocess
import sys

import msgspec

from claimwatch.cluster.api.kubeconfig import Origin
from claimwatch.model.errors import ClaimwatchError

EXPIRY_MARGIN = 10  # kubectl's


class _Claims(msgspec.Struct):
    exp: float = 0


def usable_until(token: str) -> float:
    if not token:
        return 0
    try:
        _, claims, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp - EXPIRY_MARGIN
    except (ValueError, RecursionError) as error:
        raise ClaimwatchError("the kubeconfig's id-token is not a JWT; log in again") from error


async def refreshed_token(origin: Origin) -> str:
    """Runs oidc_refresh.py in a process of its own.

    The `kubernetes` package blocks, and would keep its memory for good. And in a session of its own the
    process outlives Ctrl-C, so that it never spends a refresh token without saving the next.
    """
    command = [sys.executable, "-P", "-m", f"{__package__}.oidc_refresh", str(origin.path), origin.name]
    # Not asyncio's subprocess, which is killed when its loop closes.
    done = await asyncio.to_thread(
        subprocess.run, command, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True
    )
    said = done.stdout.decode().strip()
    if done.returncode:
        said = said or f"its refresh ended with status {done.returncode}; run any kubectl command"
        raise ClaimwatchError(f"the OIDC token has expired, and {said}")
    return said
