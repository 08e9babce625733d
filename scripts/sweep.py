"""Run a sweep: `python scripts/sweep.py --config FILE` is `kuhn-jax sweep --config FILE`."""

import sys

from kuhn_jax.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
