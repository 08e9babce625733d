"""Refusing, before any work, a history tree that this process has no room for."""

from kuhn_jax import machine
from kuhn_jax.core.tree import TooLargeError

_FEW_HISTORIES = 100_000
# Measured while solving Kuhn poker for five and for six. Most of it is XLA's, as it compiles.
_BYTES_PER_HISTORY_AND_PLAYER = 150


def check_memory(histories: int, players: int) -> None:
    if histories > _FEW_HISTORIES:
        needed = histories * players * _BYTES_PER_HISTORY_AND_PLAYER
        room = machine.room_in_bytes()
        if needed > room:
            raise TooLargeError(
                f"the game is too large for this machine: its {histories:,} histories need about "
                f"{needed / 1e9:.1f} GB of memory, and {max(room, 0) / 1e9:.1f} GB are within reach"
            )
