"""Options that several commands share, and JAX's settings for a command."""

import os
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

_ITERATIONS_OF_A_LONG_SOLVE = 100_000

GameName = Annotated[
    str,
    typer.Argument(
        metavar="GAME",
        help=(
            'Such as kuhn, "kuhn(cards=5, bet=2)", spot.yaml, game.efg, '
            "openspiel:leduc_poker, file.py:function, or a saved solution.npz."
        ),
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Device = Annotated[
    str | None, typer.Option(help="cpu or gpu; by default, whichever should finish first.")
]
Dtype = Annotated[str, typer.Option(help="float32 or float64.")]
PreciseDtype = Annotated[
    str | None, typer.Option(help="float32 or float64; by default float64, except in hold'em.")
]
Engine = Annotated[
    str | None, typer.Option(help="fused or xla; by default, whichever should finish first.")
]
LockFile = Annotated[
    Path | None,
    typer.Option(
        "--lock", help="Fix some infosets: rows of a policy table, or a mapping in YAML or JSON."
    ),
]
NodeLine = Annotated[
    str | None,
    typer.Option(
        "--node",
        help="""In hold'em, the moves and cards so far, such as "check bet_1 call 2s check".""",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
PlotFile = Annotated[
    Path | None, typer.Option("--plot", help="Where to save the figure (.png, .svg or .pdf).")
]


def load_game(name: str, lock: Path | None = None) -> Any:
    """The game with its lock. If it is a saved solution, that serves as its equilibrium."""
    from kuhn_jax.cli.opening import open_game

    return open_game(name, lock).with_saved_equilibrium()


def leave_cards_alone_if_small(game: Any) -> None:
    """Keep to the CPU if even a long solve of the game would end sooner there."""
    from kuhn_jax.engine.placement import Work, belongs_on_cpu

    if belongs_on_cpu([Work(game.shape, 1, _ITERATIONS_OF_A_LONG_SOLVE)]):
        leave_cards_alone()


def leave_cards_alone() -> None:
    """CUDA is then never started, which saves its time and memory, and works if it is broken."""
    import jax

    jax.config.update("jax_platforms", "cpu")


def start_jax(dtype: str = "float32", device: str | None = None) -> None:
    """Set the precision and the device, and keep compiled programs between commands."""
    import jax

    from kuhn_jax.compiler.cache import cache_folder
    from kuhn_jax.core.checks import one_of
    from kuhn_jax.engine.devices import devices_of

    jax.config.update("jax_enable_x64", one_of("dtype", dtype, ("float32", "float64")) == "float64")
    # JAX would otherwise take three quarters of a card's memory for its first array.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device == "cpu":
        leave_cards_alone()
    elif device is not None:
        jax.config.update("jax_default_device", devices_of(device)[0])
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = cache_folder()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return  # Without a cache, commands are only slower.
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # JAX compiles afresh when it cannot read or write an entry, so that only costs time.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
