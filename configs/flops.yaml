# An aggregate report: the big blind against the button in a four-bet pot, on eight flops.
# The report and boards.csv have a row for each flop, and the report has one for each kind of flop.
# Eight flops only show the way. A real study lists a hundred or more, up to all 1,755 that differ.
output: results/flops
games:
  - name: holdem
    board: [As8d3c, AhKh6c, Ks7d2c, QsJs9d, Th6h2h, 9c8c5d, 8s8d4c, 6d5s2c]
    oop_range: QQ-TT,AQs,AJs,KQs
    ip_range: KK+,AKs,A5s,AKo:0.5
    pot: 100
    stack: 150
    bet_sizes: {flop: [25%], turn: [50%], river: [a]}
    raise_sizes: [a]
solvers: [{name: dcfr, gamma: 3}]
iterations: 1000
target_exploitability: 0.3  # This is in chips, so it is 0.3% of the pot.
