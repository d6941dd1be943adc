# 1,000 designs for results/reactor/best.
vary:
  damkohler: {grid: {first: 0.05, last: 1.45, count: 40}}
  wall: {grid: {first: 0.985, last: 1.015, count: 25}}
  c0: 0.4
  feed: 0.4
quantities:
  hot_spot: {max: T}
  outlet: {mean: c, where: {x: 1, t: 2}}
