"""Liar's dice."""

from kuhn_jax.core.narrator import Term
from kuhn_jax.core.shape import Numbers
from kuhn_jax.display.numbers import given
from kuhn_jax.games.narrators.hands import HandsNarrator
from kuhn_jax.games.public import HandsShape


class DiceNarrator(HandsNarrator):
    one_play = "game"
    title = "Liar's dice"

    def __init__(self, shape: HandsShape, numbers: Numbers, has_wild_face: bool) -> None:
        super().__init__(shape, numbers)
        self.has_wild_face = has_wild_face

    def rules(self) -> list[str]:
        sides = self.shape.hands
        stake = given(self.numbers["stake"])
        if self.has_wild_face:
            wild = f"A {sides} is wild: it counts as any face."
        else:
            wild = "No face is wild."
        return [
            f"Each of the two players rolls one die with {sides} sides, and hides it. {wild}",
            "Player 0 makes the first bid. A bid is a claim about both dice together: “1-2” "
            "claims that at least one die shows a 2, and “2-1” that both show a 1.",
            "The players take turns. Each makes a higher bid, or else says “liar”. A bid is "
            "higher if it claims more dice, or as many dice with a higher face.",
            "After “liar” the dice are shown. If the last bid is true, even if only just, its "
            "bidder wins. If it is false, the challenger wins. There are no ties.",
            f"The loser pays the winner the stake, which is {stake}.",
        ]

    def glossary(self) -> list[Term]:
        return [
            Term("Bid", "A claim, written as the number of dice and then their face."),
            Term("Liar", "The challenge to the last bid, which ends the game."),
        ]

    def hand(self, hand: int) -> str:
        face = self.face(hand)
        return f"an {face}" if face == "8" else f"a {face}"

    def moment(self, player: int, infoset: int, *, with_amounts: bool = True) -> str:
        bids = self.line(player, infoset).split()
        if not bids:
            return "making the first bid"
        noun = "bid" if len(bids) == 1 else "bids"
        return f"after the {noun} {', '.join(bids)}"
