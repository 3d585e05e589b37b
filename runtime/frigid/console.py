"""How every command ends: a message and an exit status, not a traceback."""

import sys
from collections.abc import Callable

from frigid.errors import FrigidError


def run_command(command: Callable[[], None]) -> int:
    try:
        command()
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        return 1
    except (FrigidError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
