"""What every call goes through: its queue, its deadline, its status and its record."""

import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc

from frigid.errors import CancelledError, FrigidError, InputError
from frigid.service import messages
from frigid.service.gate import Cancel, QueueFullError

log = logging.getLogger("frigid.service")

Observer = Callable[[str, str, float], None]  # is told each call's method, status and seconds

_MARGIN_SECONDS, _MARGIN_SHARE = 0.3, 0.15  # before a deadline, for finishing what was begun
_LONGEST_MESSAGE = 600  # It travels in a header, which has a size limit.


@dataclass(frozen=True)
class Call:
    context: grpc.ServicerContext
    cancel: Cancel = field(default_factory=Cancel)

    def time_limit(self, asked: float | None) -> float | None:
        """For a search that starts now."""
        if (left := self.context.time_remaining()) is None or left > 1e9:  # how gRPC says "never"
            return asked
        limit = max(left - max(_MARGIN_SECONDS, _MARGIN_SHARE * left), 1e-9)
        return limit if asked is None else min(asked, limit)


@contextmanager
def handling(
    method: str, context: grpc.ServicerContext, observe: Observer | None
) -> Iterator[Call]:
    call, start, extra = Call(context), time.monotonic(), {}
    code, details = grpc.StatusCode.OK, ""
    context.add_callback(call.cancel.set)  # It is called when the call ends, for whatever reason.
    if not context.is_active():
        call.cancel.set()
    try:
        yield call
    except (CancelledError, GeneratorExit):  # The second ends a stream that is no longer read.
        is_late = context.time_remaining() == 0
        code = grpc.StatusCode.DEADLINE_EXCEEDED if is_late else grpc.StatusCode.CANCELLED
    except QueueFullError as error:
        code, details = grpc.StatusCode.RESOURCE_EXHAUSTED, str(error)
    except InputError as error:
        code, details = grpc.StatusCode.INVALID_ARGUMENT, messages.encode_refusal(error)
    except Exception as error:
        known = isinstance(error, FrigidError)
        code, details = grpc.StatusCode.INTERNAL, str(error) if known else repr(error)
        # An error's text may quote the spectrum, so the log gets only its kind and place.
        frames = traceback.extract_tb(error.__traceback__)
        extra = {"error": type(error).__name__, "at": [f"{f.name}:{f.lineno}" for f in frames]}
    seconds = time.monotonic() - start
    about = {"method": method, "code": code.name, "seconds": round(seconds, 4)}
    log.info("call", extra={"fields": about | extra})
    if observe:
        observe(method, code.name, seconds)
    if code != grpc.StatusCode.OK:
        context.set_code(code)
        context.set_details(details[:_LONGEST_MESSAGE])
