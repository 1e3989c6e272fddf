"""Runs a command, and turns expected failures into one line and an exit status."""

import importlib
import io
import sys
from collections.abc import Sequence

from textgan_tf import __version__
from textgan_tf.console import discard, say
from textgan_tf.errors import TextGANError

COMMANDS = ("train", "generate", "evaluate")


def run(command: str, arguments: Sequence[str], program: str = "python {}.py") -> int:
    """`program` is how the user calls a command, with {} for its name."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        importlib.import_module(f"textgan_tf.cli.{command}").main(arguments, program)
        sys.stdout.flush()
    except TextGANError as error:
        say(f"error: {' '.join(str(error).splitlines())}")
        return error.exit_status
    except BrokenPipeError:  # as after `| head`
        discard(sys.stdout)
    except OSError as error:
        say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0


def main() -> int:
    """The installed `textgan` command."""
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    if command in COMMANDS:
        return run(command, sys.argv[2:], "textgan {}")
    usage = f"usage: textgan {'|'.join(COMMANDS)} [options]; each takes --help"
    if command in ("-h", "--help", "--version"):
        print(__version__ if command == "--version" else usage)
        return 0
    say(usage)
    return 2
