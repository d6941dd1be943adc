# The part of full.yaml that two cores reach in minutes: one seed of one variant, with less effort where it is costly.
studies:
  burgers: {variants: [stacked], effort: 10}
  burgers_256:
    data: {problem: burgers, points: 256}
    variants: [fno, fno_waves]
    effort: 8
  darcy: {variants: [fno], effort: 4}
  burgers_256_graph:
    data: {problem: burgers, points: 256}
    variants: [gno]
  darcy_85:
    data: {problem: darcy, points: 85}
    variants: [fno, gno, gnot]
  navier_stokes: {variants: [fno], effort: 2}
  burgers_spacetime: {variants: [pi_deeponet, pino], effort: 3}
