# Every study at its published size, with three seeds, with and without the priors. It is meant for a GPU.
effort: 10

studies:
  antiderivative:
    variants: &deeponets
      [linear, kernel, deeponet, pod, gated, stacked, modified, pi_deeponet, deeponet_plain, pi_deeponet_plain]
    seeds: &three [0, 1, 2]
  derivative: {variants: *deeponets, seeds: *three}
  poisson: {variants: *deeponets, seeds: *three}
  heat: {variants: *deeponets, seeds: *three}
  burgers:
    variants: [linear, kernel, deeponet, pod, gated, stacked, fno, deeponet_plain, fno_plain]
    seeds: *three
  burgers_256:
    data: {problem: burgers, points: 256}
    variants: [linear, kernel, pod, fno, fno_waves, gno, fno_plain]
    seeds: *three
  pendulum:
    variants: &series [linear, kernel, deeponet, pod, rnn, fno, deeponet_plain]
    seeds: *three
  pendulum_3:
    data: {problem: pendulum, final_time: 3}
    variants: *series
    seeds: *three
  diffusion_reaction:
    variants: &grids
      [linear, kernel, deeponet, pod, fno, pi_deeponet, pi_modified, pino, deeponet_plain, fno_plain, pi_deeponet_plain]
    seeds: *three
  advection: {variants: *grids, seeds: *three}
  burgers_spacetime: {variants: *grids, seeds: *three}
  darcy:
    variants: [linear, kernel, pod, cnn, fno, cnn_plain, fno_plain]
    seeds: *three
  darcy_85:
    data: {problem: darcy, points: 85}
    variants: [linear, kernel, pod, cnn, fno, fno_fine, gno, gnot, cnn_plain, fno_plain]
    seeds: *three
  navier_stokes:
    variants: [linear, kernel, deeponet, shared_trunk, pod, cnn, fno, fno_plain]
    seeds: *three
  reactor:
    variants: [linear, kernel, deeponet, shared_trunk, mionet, deepmm, pod, fno, pi_deeponet, deeponet_plain]
    seeds: *three

  aquifer:
    variants: [linear, kernel, deeponet, gno, gnot]
    seeds: *three
  shallow_water:
    data: {problem: shallow_water, latitudes: 128}
    variants: [linear, kernel, sfno, fno, sfno_plain]
    seeds: *three
variants:
  pi_modified: {model: modified, physics: true, batch: 64, points: 256}
  # With the Fourier layers on the data's own grid.
  fno_fine: {model: fno, inner: 85, modes: 24, stencil: true}
