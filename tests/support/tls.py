"""HTTPS for a mock API."""

import ssl
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def secured(api, file):
    """Its new certificate is written to the file, for a client to trust."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(_certificate_for_localhost(file))
    api.server.socket = context.wrap_socket(api.server.socket, server_side=True)
    api.url = f"https://localhost:{api.server.server_port}"
    return api


def _certificate_for_localhost(file):
    """With the authority that signs it, which is as bare as `openssl req -x509` makes one."""
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    key, signer = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    # A store finds a trusted certificate by its name.
    name, issuer = (x509.Name.from_rfc4514_string(f"CN={uuid4()}") for _ in range(2))

    def certificate(subject, key, extension):
        draft = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        )
        return draft.add_extension(extension, False).sign(signer, hashes.SHA256()).public_bytes(pem)

    file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate(name, key, x509.SubjectAlternativeName([x509.DNSName("localhost")]))
        + certificate(issuer, signer, x509.BasicConstraints(ca=True, path_length=None))
    )
    return file
