# One hold'em spot, for `kuhn-jax solve`, `explain` and `exploit`.
board: Ah Td 7c 4d 2s
oop_range: 99-22,AJs-A2s,KTs+,QTs+,JTs-54s,J9s,AJo-A9o,KJo:0.5,QJo:0.5
ip_range: 77+,A8s+,A5s-A3s,K9s+,Q9s+,JTs,T9s,98s,ATo+,KQo,KJo:0.5
pot: 100
stack: 400
bet_sizes: [33%, 75%]
raise_sizes: [2.5x]
raises: 1
all_in: false
