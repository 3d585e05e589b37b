"""The runtime in another process."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import grpc
import numpy as np

from frigid.arrays import Floats
from frigid.errors import InputError, ServiceError
from frigid.options import Acquisition, Options
from frigid.result import Result, Simulation
from frigid.service import DEFAULT_ADDRESS, messages
from frigid.spectrum import Spectrum
from frigid.v1 import frigid_pb2 as pb
from frigid.v1.frigid_pb2_grpc import FrigidStub
from frigid.verbs import Verbs

Response = TypeVar("Response")


class Client(Verbs):
    """Has the verbs of `Elucidator`, and gets the same answers from `frigid serve`."""

    _queries_at_once = 4

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self.address = address
        # By default gRPC would send spectra through any proxy that the environment names.
        self._channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self._stub = FrigidStub(self._channel)  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._channel.close()

    def _generate(self, spectrum: Spectrum, options: Options) -> Result:
        return self._ask(self._stub.Generate, spectrum, options)

    def _formula(self, spectrum: Spectrum, options: Options) -> Result:
        return self._ask(self._stub.Formula, spectrum, options)

    def _fingerprint(self, spectrum: Spectrum) -> Floats:
        request = pb.FingerprintRequest(spectrum=messages.encode_spectrum(spectrum))
        response: pb.FingerprintResponse = self._call(self._stub.Fingerprint, request)
        return np.array(response.probabilities, dtype=np.float32)

    def _simulate(self, smiles: str, acquisition: Acquisition) -> Simulation:
        request = pb.SimulateRequest(smiles=smiles, **vars(acquisition))
        return messages.decode(self._call(self._stub.Simulate, request), Simulation)

    def _ask(self, method: Any, spectrum: Spectrum, options: Options) -> Result:
        request = pb.GenerateRequest(spectrum=messages.encode_spectrum(spectrum), **asdict(options))
        return messages.decode(self._call(method, request), Result)

    def _call(self, method: Callable[[object], Response], request: object) -> Response:
        try:
            return method(request)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InputError(error.details()) from None
            if error.code() == grpc.StatusCode.UNKNOWN:  # The server failed on this one spectrum.
                raise RuntimeError(error.details()) from None
            raise ServiceError(
                f"no answer from {self.address} ({error.details()}): "
                "check that `frigid serve` is running there"
            ) from None
