"""A spot's routines as the compiler's loops. Their plain forms are in the package above.

walk           one player's pass, and how threads share it
learning       that pass as an iteration of CFR, with the `inlined_rule`
evaluating     that pass for values, regrets, best responses and slopes
card_removal   the values of a run-out's endings
ranking        both players' hands in order of strength, on each final board
symmetry       which run-outs repeat others
tables         what needs only a table: normalizing, plans, checks and mirror images
infosets       a vector of hands at one point, by action
hand_rows      rows of working memory, and moves between lanes
"""
