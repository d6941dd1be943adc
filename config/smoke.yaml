# Every problem and every model, tiny. It checks the pipeline, and its errors mean nothing.
studies:
  antiderivative:
    data: {samples: &few {train: 48, validation: 12, calibration: 4, test: 8}}
    variants: [linear, stacked, textbook_antiderivative]
  derivative:
    data: {samples: *few}
    variants: [kernel, gated]
  poisson:
    data: {samples: *few}
    variants: [linear, textbook_poisson]
  heat:
    data: {samples: *few, points: 24, times: 12}
    variants: [kernel, modified]
  burgers:
    data: {samples: *few, points: 32}
    variants: [deeponet, pod]
    seeds: [0, 1]
  pendulum:
    data: {samples: *few, times: 24}
    variants: [rnn]
  diffusion_reaction:
    data: {samples: *few, points: 16, times: 8}
    variants: [set]
  advection:
    data: {samples: *few, points: 16, times: 8}
    variants: [pi_deeponet, pino]
  burgers_spacetime:
    data: {samples: *few, points: 17, times: 8}
    variants: [fno]
  darcy:
    data: {samples: *few, points: 15, solver_points: 57}
    variants: [cnn]
    shards: 2
  navier_stokes:
    data: {samples: *few, points: 16, final_time: 0.5}
    variants: [shared_trunk]
  reactor:
    data: {samples: *few, points: 12, times: 12}
    variants: [mionet, deepmm]

  aquifer:
    data: {samples: {train: 16, validation: 4, calibration: 0, test: 4}}
    variants: [gno, gnot]
  shallow_water:
    data: {samples: *few, latitudes: 8}
    variants: [sfno]
variants:
  gno: &tiny {steps: 30, anchors: 32}
  gnot: *tiny
  deeponet: &short {steps: 200}
  stacked: *short
  pod: *short
  gated: *short
  modified: *short
  fno: *short
  sfno: *short
  pi_deeponet: *short
  pino: *short
  deepmm: *short
  cnn: *short
  rnn: *short
  set: *short
  mionet: *short
  shared_trunk: *short
  textbook_antiderivative: *short
  textbook_poisson: *short
