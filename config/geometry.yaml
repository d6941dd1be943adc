# The table of meshes and the globe in docs/results.md.
studies:
  aquifer: {}
  shallow_water: {}
  aquifer_longer:
    data: {problem: aquifer}
    variants: [gno]
    effort: 3
  aquifer_plain:
    data: {problem: aquifer}
    variants: [gno_plain]
  darcy: {variants: [linear, kernel, deeponet, fno, gno, gnot]}
  burgers: {variants: [linear, kernel, deeponet, fno, gno, gnot]}
variants:
  gno_plain: {model: gno, augment: false}
