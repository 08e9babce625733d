"""The `kuhn-jax` command. Commands import the library only once they run, so `--help` is quick.

`app.py` lists the commands, `commands/` has their options, and `views/` has what they print.
A hold'em spot has its own solving and views, in `holdem/`. The other modules serve all commands.
"""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 2 for bad input, and 1 for a failure of the run or the disk."""
    from kuhn_jax.cli.app import app
    from kuhn_jax.cli.terminal import complain
    from kuhn_jax.core.errors import InputError, NoEquilibriumError

    def warn(message: Warning | str, *rest: object, **more: object) -> None:
        complain(f"warning: {message}")

    # Importing and tracing make many objects that live on, and scanning them is a fifth of a
    # short command's time, the scan at exit included.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = warn
    try:
        app(arguments, prog_name="kuhn-jax")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (NoEquilibriumError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(1)
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(2)
    except Exception as error:
        from kuhn_jax.engine.devices import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        complain(f"error: out of memory. {error}")
        sys.exit(1)
