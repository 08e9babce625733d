"""Matrix games."""

from kuhn_jax.core.narrator import Narrator


class MatrixNarrator(Narrator):
    title = "A matrix game"
    is_simultaneous = True

    def rules(self) -> list[str]:
        rows, columns = self.numbers["payoffs"].shape
        if self.shape.zero_sum:
            result = "Player 1 then pays player 0 the number in that row and column."
        else:
            result = "Each then gets their own number in that row and column."
        return [
            f"Player 0 picks a row, out of {rows}. Player 1 picks a column, out of {columns}. "
            f"Neither sees the other's choice beforehand. {result}"
        ]

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        return "picking a column" if player else "picking a row"
