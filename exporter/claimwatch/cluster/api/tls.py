"""Trusting the servers that kubectl trusts, and showing them a client certificate."""

import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from claimwatch.model.errors import ClaimwatchError


class Material(NamedTuple):
    authority: bytes
    certificate: bytes
    key: bytes
    insecure: bool


@contextlib.contextmanager
def as_file(content: bytes) -> Iterator[str]:
    """A path for what OpenSSL takes only from a file. On Linux it needs no writable file system."""
    in_memory = hasattr(os, "memfd_create")
    with os.fdopen(os.memfd_create("pem"), "wb") if in_memory else tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}" if in_memory else file.name


def tls_context(material: Material) -> ssl.SSLContext:
    # With the line break, an authority that holds no text is an error, and not the system's authorities.
    authority = material.authority.decode("ascii", "ignore") + "\n" if material.authority else None
    try:
        context = ssl.create_default_context(cadata=authority)
    except OSError as error:
        raise ClaimwatchError(
            "the kubeconfig's certificate authority is not a certificate in PEM form; fetch it again"
        ) from error
    # Python 3.13 turns the strict checks on, and the CAs of many older clusters fail them.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # Go trusts whatever it is given, be that an intermediate or the server's own certificate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    if material.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if material.certificate or material.key:
        try:
            with as_file(material.certificate) as certificate, as_file(material.key) as key:
                context.load_cert_chain(certificate, key, password="")  # with none, OpenSSL would prompt
        except OSError as error:
            raise ClaimwatchError(
                f"the client certificate and key are not a matching, unencrypted pair in PEM form ({error}); "
                "fetch them again"
            ) from error
    return context
