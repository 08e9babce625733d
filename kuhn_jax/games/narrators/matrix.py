"""Matrix games."""

from kuhn_jax.core.narrator import Narrator


class MatrixNarrator(Narrator):
    title = "A matrix game"
    is_simultaneous = True

    def rules(self) -> list[str]:
        rows, columns = self.numbers["payoffs"].shape
        return [
            f"Player 0 picks a row, out of {rows}. Player 1 picks a column, out of {columns}. "
            "Neither sees the other's choice beforehand. That row and column decide what each gets."
        ]

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        return "picking a column" if player else "picking a row"
