# 30 games from pure chance to pure skill, ranked in landscape.png in the output folder.
# Where a game has variants, their range is its interval. The boards need OpenSpiel:
# pip install open_spiel
output: results/landscape
iterations: 200
analyses: [skill_luck]
save: [curves]

games:
  # Pure chance, or nearly
  - casino.py:coin_toss
  - casino.py:roulette
  - casino.py:craps
  - casino.py:chuck_a_luck
  - casino.py:war
  - casino.py:baccarat
  - casino.py:chemin_de_fer
  - parlour.py:small_snakes_and_ladders
  # Dice
  - {name: "casino.py:dice_blackjack", limit: [9, 11]}
  - {name: "casino.py:pig", rolls: [3, 5]}
  - {name: "parlour.py:small_yacht", sides: [3, 4]}
  - {name: "parlour.py:small_shut_the_box", tiles: [4, 5]}
  - {name: liars_dice, sides: [2, 3, 4]}
  # Cards
  - {name: "parlour.py:higher_or_lower", cards: [3, 13]}
  - {name: kuhn, cards: [3, 13]}
  - {name: akq, bet: [2.5, 10, 30]}
  - {name: von_neumann, bet: [2.5, 10, 30]}
  - {name: clairvoyance, nuts: [0.2, 0.5, 0.8]}
  - {name: jam_or_fold, stack: [2, 5, 20]}
  - {name: leduc, max_raises: [1, 2]}
  - {name: goofspiel, cards: [3, 4]}
  - openspiel:kuhn_poker(players=3)
  # Boards, at the sizes that their names give
  - parlour.py:small_battleship
  - openspiel:nim(pile_sizes=1;2;3)
  - openspiel:clobber(rows=2,columns=4)
  - openspiel:dots_and_boxes(num_rows=1,num_cols=2)
  - openspiel:y(board_size=3)
  - openspiel:hex(num_rows=2,num_cols=3)
  - openspiel:connect_four(rows=3,columns=3,x_in_row=3)
  - openspiel:tic_tac_toe
