import datetime
import ipaddress
import tempfile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from frigid import Client, InputError, ServiceError, Tls
from frigid.service.server import serving


def self_signed(folder, name):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, files = serialization.Encoding.PEM, (folder / f"{name}.pem", folder / f"{name}.key")
    files[0].write_bytes(certificate.public_bytes(pem))
    files[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return files


def is_admitted(address, tls):
    with Client(address, tls=tls) as client:
        try:
            return bool(client.info())
        except ServiceError:
            return False


@pytest.mark.parametrize("is_mutual", [False, True])
def test_tls_admits_only_whom_it_should(starter, tmp_path, is_mutual):
    server, known, stranger = (
        self_signed(tmp_path, name) for name in ("server", "known", "stranger")
    )
    with serving(
        starter, "127.0.0.1:0", tls=Tls(known[0] if is_mutual else None, *server)
    ) as address:
        assert is_admitted(address, Tls(server[0], *known))
        assert is_admitted(address, Tls(server[0])) != is_mutual
        assert is_admitted(address, Tls(server[0], *stranger)) != is_mutual
        assert not is_admitted(address, Tls(stranger[0], *known))
        assert not is_admitted(address, None)


def test_encryption_alone_does_not_open_the_network(starter, tmp_path, monkeypatch):
    monkeypatch.delattr("grpc.server")  # Were the check to fail, still nothing would listen.
    tls = Tls(None, *self_signed(tmp_path, "server"))
    with pytest.raises(InputError, match="allow-remote"), serving(starter, "0.0.0.0:0", tls=tls):
        pass


def test_a_unix_socket_is_served_and_not_taken_over(starter):
    with (
        tempfile.TemporaryDirectory() as short,
        serving(starter, f"unix:{short}/frigid") as address,
    ):
        with pytest.raises(ServiceError, match="in use"), serving(starter, address):
            pass
        assert is_admitted(address, None)
