# 10,000 Monte Carlo draws for results/reactor/best.
vary:
  damkohler: {uniform: [0.02, 1.5]}
  wall: {uniform: [0.98, 1.02], length: 0.3}
  c0: {uniform: [0.35, 0.45], length: 0.3}
  feed: {uniform: [0.35, 0.45], length: 0.6}
draws: 10000
quantities:
  hot_spot: {max: T}
  outlet: {mean: c, where: {x: 1, t: 2}}
exceed: {hot_spot: 1.1, T: 1.1}
