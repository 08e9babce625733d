"""The `kuhn-jax` command. Commands import the library only once they run, so `--help` is quick."""

import os
import sys
import warnings
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, and 1 for a failure of the run or the disk."""
    from kuhn_jax.cli.app import app
    from kuhn_jax.cli.terminal import complain

    warnings.showwarning = lambda message, *rest, **more: complain(f"warning: {message}")
    try:
        app(arguments, prog_name="kuhn-jax")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ValueError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(2 if isinstance(error, ValueError) else 1)
