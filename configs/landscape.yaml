# Games from pure chance to pure skill. The map is landscape.png in the output folder.
# The last entries need OpenSpiel: pip install open_spiel
output: results/landscape
iterations: 200
analyses: [skill_luck]
save: [curves]

games:
  - casino.py:coin_toss
  - casino.py:roulette
  - casino.py:craps
  - casino.py:dice_blackjack
  - casino.py:pig
  - name: kuhn
    cards: [3, 13]
  - name: akq
  - name: von_neumann
  - name: leduc
    max_raises: [1, 2]
  - name: liars_dice
    sides: [2, 4, 6]
  - openspiel:kuhn_poker(players=3)
  - openspiel:goofspiel(num_cards=4,imp_info=True)
  - openspiel:nim(pile_sizes=1;2;3)
  - openspiel:tic_tac_toe
