"""The files that encrypt a connection and prove who is at either end."""

import os
from dataclasses import dataclass
from pathlib import Path

import grpc

from frigid.errors import InputError

File = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Tls:
    """PEM files. A server with an `authority` admits only the clients that it has signed."""

    authority: File = None  # that signed the other end's certificate
    certificate: File = None  # this end's
    key: File = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise InputError("a TLS certificate and its key go together: give both")

    def for_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(
            *map(_read, (self.authority, self.key, self.certificate))
        )

    def for_server(self) -> grpc.ServerCredentials:
        key, certificate, authority = map(_read, (self.key, self.certificate, self.authority))
        if key is None or certificate is None:
            raise InputError(
                "to check its clients, a server needs a certificate and key of its own"
            )
        return grpc.ssl_server_credentials([(key, certificate)], authority, authority is not None)


def _read(file: File) -> bytes | None:
    if file is None:
        return None
    try:
        content = Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    if b"-----BEGIN " not in content:
        raise InputError(f"{file} is not in PEM format: convert it with openssl")
    return content
