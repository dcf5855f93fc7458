"""The options that `foldwise serve` and an exported package's server share."""

from argparse import ArgumentParser


def add_server_options(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--max-body", type=float, default=10, metavar="MB", help="the largest request (default: %(default)s)"
    )
