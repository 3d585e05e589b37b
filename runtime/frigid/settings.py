"""The base of everything that is stored as JSON or TOML."""

import msgspec


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Typed and immutable. Decoding names any key that is unknown, missing or of the wrong type."""
