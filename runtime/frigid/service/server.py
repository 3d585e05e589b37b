"""A gRPC shell around one `Elucidator`."""

import ipaddress
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict

import grpc

from frigid.elucidator import Elucidator
from frigid.errors import InputError, ServiceError
from frigid.options import Acquisition
from frigid.result import Result
from frigid.service import DEFAULT_ADDRESS, messages
from frigid.v1 import frigid_pb2 as pb
from frigid.v1 import frigid_pb2_grpc as rpc

_MOST_WAITING = 256  # Further calls are refused with RESOURCE_EXHAUSTED.
_DRAIN_SECONDS = 30


class Service(rpc.FrigidServicer):
    def __init__(self, model: Elucidator) -> None:
        self.model = model

    def Generate(  # noqa: N802
        self, request: pb.GenerateRequest, context: grpc.ServicerContext
    ) -> pb.GenerateResponse:
        return _answer(self.model.generate, request, context)

    def Formula(  # noqa: N802
        self, request: pb.GenerateRequest, context: grpc.ServicerContext
    ) -> pb.GenerateResponse:
        return _answer(self.model.formula, request, context)

    def Fingerprint(  # noqa: N802
        self, request: pb.FingerprintRequest, context: grpc.ServicerContext
    ) -> pb.FingerprintResponse:
        with _refusing_bad_input(context):
            probabilities = self.model.fingerprint(messages.decode_spectrum(request.spectrum))
            return pb.FingerprintResponse(probabilities=probabilities.tolist())

    def Simulate(  # noqa: N802
        self, request: pb.SimulateRequest, context: grpc.ServicerContext
    ) -> pb.SimulateResponse:
        with _refusing_bad_input(context):
            simulation = self.model.simulate(
                request.smiles,
                adduct=request.adduct or Acquisition.adduct,
                collision_energy=request.collision_energy,
                instrument=request.instrument,
            )
            return messages.encode(simulation, pb.SimulateResponse)


def _answer(
    verb: Callable[..., Result], request: pb.GenerateRequest, context: grpc.ServicerContext
) -> pb.GenerateResponse:
    with _refusing_bad_input(context):
        spectrum = messages.decode_spectrum(request.spectrum)
        options = asdict(messages.decode_options(request))
        return messages.encode(verb(spectrum, **options), pb.GenerateResponse)


@contextmanager
def _refusing_bad_input(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # The text travels in a header, which has a size limit.
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error)[:600])


@contextmanager
def serving(
    model: Elucidator, address: str = DEFAULT_ADDRESS, *, allow_remote: bool = False
) -> Iterator[str]:
    """Serve until the block ends. Yields the address, with the real port if 0 was given."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"cannot read the address {address!r}: write it like {DEFAULT_ADDRESS}")
    if not (allow_remote or _is_loopback(host)):
        raise InputError(
            f"{host} is not a loopback address, and the service has no encryption or login: "
            "use 127.0.0.1, or add --allow-remote on a network that you trust"
        )
    with ThreadPoolExecutor(model.threads, "frigid-call") as calls:
        # With port reuse, gRPC's default, a second server would silently take half of the calls.
        server = grpc.server(
            calls, options=[("grpc.so_reuseport", 0)], maximum_concurrent_rpcs=_MOST_WAITING
        )
        rpc.add_FrigidServicer_to_server(Service(model), server)  # type: ignore[no-untyped-call]
        try:
            bound = server.add_insecure_port(address)
        except RuntimeError:
            raise ServiceError(f"cannot listen on {address}: is it in use? Try another") from None
        server.start()
        try:
            yield f"{host}:{bound}"
        finally:
            server.stop(_DRAIN_SECONDS).wait()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
