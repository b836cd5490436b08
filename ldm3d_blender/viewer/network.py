"""What sharing on the local network needs: this computer's address, and a certificate for it."""

import os
import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..errors import UserError
from ..files import staged

# Apple's systems refuse a certificate that lasts longer than 825 days.
LIFETIME = timedelta(days=800)
# Reserved for documentation, so it is reached by the default route and belongs to nobody.
ANYWHERE = ("192.0.2.1", 9)


def lan_address() -> str:
    """This computer's IPv4 address. Connecting a datagram socket only picks a route: nothing is sent."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(ANYWHERE)
            return str(probe.getsockname()[0])
    except OSError as error:
        raise UserError(
            "This computer is not on a network.", "Join the headset's Wi-Fi, or preview over USB."
        ) from error


def tls_context(address: str, folder: Path) -> ssl.SSLContext:
    """The certificate for each address is kept in `folder`, so that a headset warns about it only once."""
    path = folder / f"{address}.pem"
    if context := _load(path):
        return context
    with staged(path) as partial, open(partial, "wb", opener=_open_private) as file:
        file.write(_self_signed(address))
    return _serving(path)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _serving(path: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def _load(path: Path) -> ssl.SSLContext | None:
    """None for a certificate that is missing, damaged or about to expire."""
    try:
        expiry = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
        return _serving(path) if expiry > datetime.now(UTC) + timedelta(days=7) else None
    except (OSError, ValueError):
        return None


def _self_signed(address: str) -> bytes:
    """A certificate that can sign no others, and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "LDM3D for Blender preview")])
    # A headset's clock may be behind.
    start = datetime.now(UTC) - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + private
