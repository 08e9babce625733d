"""Options that several commands share, and JAX's settings for a command."""

import contextlib
import re
import warnings
from pathlib import Path
from typing import Annotated

import typer

_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '(\w+)'")

GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME",
        help=(
            'Such as kuhn, "kuhn(cards=5, bet=2)", game.efg, openspiel:leduc_poker or '
            "file.py:function."
        ),
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Dtype = Annotated[str, typer.Option(help="float32 or float64.")]
Engine = Annotated[
    str | None, typer.Option(help="fused or xla; by default, whichever should finish first.")
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
PlotFile = Annotated[
    Path | None, typer.Option("--plot", help="Where to save the figure (.png, .svg or .pdf).")
]


def start_jax(dtype: str = "float32", device: str | None = None) -> None:
    """Set the precision, and keep compiled programs between commands."""
    import jax

    from kuhn_jax.core.checks import one_of
    from kuhn_jax.engine.fused.cache import cache_folder

    jax.config.update("jax_enable_x64", one_of("dtype", dtype, ("float32", "float64")) == "float64")
    if device == "cpu":  # so that a broken CUDA installation is never started
        jax.config.update("jax_platforms", "cpu")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        try:
            (folder := cache_folder()).mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # without a cache, commands are only slower
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")
    warnings.filterwarnings("always", _UNREADABLE.pattern)


def mend_cache(warning: str) -> bool:
    """Whether JAX warns of a damaged entry. It never writes over one, so make room for the new.

    The warning names the function and not the entry, so all of that function's entries go.
    """
    if not (found := _UNREADABLE.match(warning)):
        return False
    from kuhn_jax.engine.fused.cache import cache_folder

    for entry in cache_folder().glob(f"{found[1]}-*-cache"):
        with contextlib.suppress(OSError):
            entry.unlink()
    return True
