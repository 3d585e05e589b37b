"""Errors that a user can mend. Each message names the cause and the remedy."""


class FrigidError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(FrigidError, ValueError):
    """A spectrum, file or option is wrong, or lies outside what the bundle covers."""


class BundleError(FrigidError, RuntimeError):
    """A bundle is missing, damaged or from a newer release."""


class ServiceError(FrigidError, ConnectionError):
    """A server cannot be started or reached, or failed to answer."""
