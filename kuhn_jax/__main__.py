"""`python -m kuhn_jax` is the `kuhn-jax` command."""

from kuhn_jax.cli import main

if __name__ == "__main__":
    main()
