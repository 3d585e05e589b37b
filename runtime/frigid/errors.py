"""Errors that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class FrigidError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(FrigidError, ValueError):
    """A spectrum, file or option is wrong, or lies outside what the bundle covers."""

    field = ""  # of a spectrum, if one alone is at fault


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.field = error.field or field
        raise


class BundleError(FrigidError, RuntimeError):
    """A bundle is missing, damaged or from a newer release."""


class BackendError(FrigidError, RuntimeError):
    """A back end is not installed, has no GPU or engines, or failed."""


class ServiceError(FrigidError, ConnectionError):
    """A server cannot be started or reached, or failed to answer."""


class CancelledError(FrigidError):
    """The caller's cancel token was set."""
