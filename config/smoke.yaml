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

variants:
  deeponet: &short {steps: 200}
  stacked: *short
  pod: *short
  gated: *short
  modified: *short
  textbook_antiderivative: *short
  textbook_poisson: *short
