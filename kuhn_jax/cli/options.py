"""Options that several commands share, and JAX's settings for a command."""

import os
import warnings
from pathlib import Path
from typing import Annotated

import typer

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
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
PlotFile = Annotated[
    Path | None, typer.Option("--plot", help="Where to save the figure (.png, .svg or .pdf).")
]


def start_jax(dtype: str = "float32") -> None:
    """Set the precision, and keep compiled programs between commands."""
    import jax

    from kuhn_jax.core.checks import one_of

    jax.config.update("jax_enable_x64", one_of("dtype", dtype, ("float32", "float64")) == "float64")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kuhn_jax"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # without a cache, commands are only slower
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # An entry that a kill cut short, or that another process is writing, is just compiled again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
