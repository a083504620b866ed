"""A throwaway certificate authority."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

LOOPBACK = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]


def write_key(path):
    key = ec.generate_private_key(ec.SECP256R1())
    encoding, layout = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(key.private_bytes(encoding, layout, serialization.NoEncryption()))
    return key


def with_quick_handshakes(context):
    """Some machines prefer P-384, with which a handshake costs several times the CPU."""
    context.set_ecdh_curve("prime256v1")
    return context


def server_context(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return with_quick_handshakes(context)


def _name(common_name, groups=()):
    parts = [(NameOID.COMMON_NAME, common_name), *((NameOID.ORGANIZATION_NAME, group) for group in groups)]
    return x509.Name([x509.NameAttribute(*part) for part in parts])


class Authority:
    def __init__(self, folder, parent=None):
        """With a `parent` it is an intermediate."""
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.certificate = self.folder / "ca.crt"
        self._name = _name("lab-intermediate" if parent else "lab-ca")
        self._key = write_key(self.folder / "ca.key")
        signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        extensions = [x509.BasicConstraints(ca=True, path_length=None), signs_certificates]
        (parent or self)._sign(self.certificate, self._name, self._key, extensions, timedelta(days=7))

    def issue(self, name, groups=(), lifetime=timedelta(days=7), hosts=LOOPBACK):
        """Paths of a certificate and its key, good for a client called `name` and for a server at `hosts`."""
        certificate, key_path = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        extensions = [x509.SubjectAlternativeName(hosts)] if hosts else []
        self._sign(certificate, _name(name, groups), write_key(key_path), extensions, lifetime)
        return certificate, key_path

    def client_context(self):
        return with_quick_handshakes(ssl.create_default_context(cafile=self.certificate))

    def _sign(self, path, subject, key, extensions, lifetime):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=7),
            not_valid_after=now + lifetime,
        )
        identifiers = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for extension in extensions + identifiers:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
