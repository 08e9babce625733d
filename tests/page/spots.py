"""The spots of the viewer's tests, and two ways to run `kuhn-jax explore`."""

import contextlib
import signal
import subprocess
import sys
import warnings

import jax
import pytest

from kuhn_jax.cli import main

# OOP holds a set or nothing, and IP a bluff-catcher. A bet of the pot is all in.
POLAR = "oop_range: 'KK,33', ip_range: QQ, pot: 100, stack: 100, bet_sizes: [1]"
POLAR_RIVER = f"{{board: Ks9h7d4c2s, {POLAR}}}"
POLAR_TURN = f"{{board: Ks9h7d4c, {POLAR}}}"
POLAR_FLOP = f"{{board: Ks9h7d, {POLAR}}}"


def command(*arguments, status=0):
    """Run `kuhn-jax` in this process, and leave JAX's precision as it was."""
    was_x64 = jax.config.jax_enable_x64
    with warnings.catch_warnings(), pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    jax.config.update("jax_enable_x64", was_x64)
    assert ended.value.code == status


@contextlib.contextmanager
def serving(*arguments):
    """Gives the address that `explore` prints. Ctrl-C must then end it without a complaint."""
    process = subprocess.Popen(
        [sys.executable, "-m", "kuhn_jax", "explore", *map(str, arguments), "--no-open"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        addresses = (line.split()[1] for line in process.stdout if line.startswith("Page: "))
        yield next(addresses, None) or pytest.fail(process.stderr.read())
        process.send_signal(signal.SIGINT)
        _, complaints = process.communicate(timeout=60)
        assert process.returncode == 0 and "Traceback" not in complaints
    finally:
        process.kill()
