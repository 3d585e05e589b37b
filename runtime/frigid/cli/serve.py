"""Answer gRPC calls to frigid.v1.Frigid until interrupted."""

import signal
import sys
import threading
from argparse import ArgumentParser, Namespace

from frigid.cli import common
from frigid.service import DEFAULT_ADDRESS
from frigid.service.server import serving


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--address", default=DEFAULT_ADDRESS, metavar="HOST:PORT", help=common.DEFAULT
    )
    parser.add_argument(
        "--allow-remote", action="store_true", help="listen beyond loopback, unencrypted and open"
    )
    common.add_model_arguments(parser)


def run(arguments: Namespace) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with (
        common.open_model(arguments) as model,
        serving(model, arguments.address, allow_remote=arguments.allow_remote) as address,
    ):
        print(f"Serving frigid.v1.Frigid on {address}", file=sys.stderr, flush=True)
        while not stop.wait(1):  # On Windows, a wait without end cannot be interrupted.
            pass
