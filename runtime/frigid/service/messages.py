"""Our values to protocol buffers and back. Fields have the same names on both sides."""

from dataclasses import asdict, fields
from typing import Any

from google.protobuf.message import Message

from frigid.options import Options
from frigid.result import Candidate, Result, Status
from frigid.spectrum import Spectrum
from frigid.v1 import frigid_pb2 as pb


def encode_spectrum(spectrum: Spectrum) -> pb.Spectrum:
    return pb.Spectrum(**vars(spectrum))


def decode_spectrum(message: pb.Spectrum) -> Spectrum:
    return Spectrum(**_values(message, Spectrum))


def decode_options(request: pb.GenerateRequest) -> Options:
    return Options(**_values(request, Options))


def encode_result(result: Result) -> pb.GenerateResponse:
    return pb.GenerateResponse(**asdict(result))


def decode_result(response: pb.GenerateResponse) -> Result:
    candidates = tuple(Candidate(**_values(c, Candidate)) for c in response.candidates)
    typed: dict[str, Any] = {"status": Status(response.status), "candidates": candidates}
    return Result(**_values(response, Result) | typed)


def _values(message: Message, kind: type[Any]) -> dict[str, Any]:
    """Leaves out the optional fields that were not set, so that they take our defaults."""
    described = message.DESCRIPTOR.fields_by_name
    return {
        field.name: getattr(message, field.name)
        for field in fields(kind)
        if not described[field.name].has_presence or message.HasField(field.name)
    }
