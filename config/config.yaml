# The default run. docs/config.md describes every key.
run: [antiderivative, derivative, poisson, heat, burgers, diffusion_reaction, darcy]

# Every other problem has a study of its name too, with the variants that suit it.
studies:
  antiderivative:
    data: {problem: antiderivative}
    variants: [linear, kernel, deeponet, gated, modified, pod, stacked, pi_deeponet, deeponet_plain, textbook_antiderivative]
  derivative:
    data: {problem: derivative}
    variants: [linear, kernel, deeponet, gated, modified, pod, stacked]
  poisson:
    data: {problem: poisson}
    variants: [linear, kernel, deeponet, gated, modified, pod, stacked, pi_deeponet, deeponet_plain, textbook_poisson]
  heat:
    data: {problem: heat}
    variants: [linear, kernel, deeponet, gated, modified, pod, stacked]
  burgers:
    data: {problem: burgers}
    variants: [linear, kernel, deeponet, gated, modified, pod, stacked, fno, deeponet_plain]
  diffusion_reaction:
    data: {problem: diffusion_reaction}
    variants: [linear, kernel, deeponet, pod, pi_deeponet]
  darcy:
    data: {problem: darcy}
    variants: [linear, kernel, pod, cnn, fno]
  aquifer:
    data: {problem: aquifer}
    variants: [linear, kernel, deeponet, gno, gnot]
  shallow_water:
    data: {problem: shallow_water}
    variants: [linear, kernel, deeponet, sfno, sfno_plain, fno, fno_small]
  # The error against the number of labelled functions, with and without physics.
  labels:
    data: {problem: diffusion_reaction}
    variants: [linear, kernel, labels_10, labels_100, deeponet, pi_deeponet, pi_labels_10, pi_labels_100, pi_labels_1000]

variants:
  # Without the priors that published runs lack.
  deeponet_plain: {model: deeponet, skip: false, augment: false}
  cnn_plain: {model: deeponet, branch: cnn, skip: false, augment: false}
  fno_plain: {model: fno, augment: false}
  pi_deeponet_plain: {model: pi_deeponet, skip: false, augment: false, hard: false}

  # For long training on a fine 1-D grid.
  fno_waves: {model: fno, modes: 24, weight_decay: 0.01, learning_rate: 1e-2}
  # The weights, layers and steps that `sfno` has, and the wavenumbers, on shallow_water.
  fno_small: {model: fno, width: 13, depth: 2, modes: 22, inner: 64, steps: 1500, batch: 4}
  sfno_plain: {model: sfno, winds: false, slopes: 0, augment: false}
  set: {model: deeponet, branch: set}
  shared_trunk: {model: deeponet, trunk: shared}

  labels_10: {model: deeponet, labelled: 10}
  labels_100: {model: deeponet, labelled: 100}
  pi_labels_10: {model: pi_deeponet, labelled: 10}
  pi_labels_100: {model: pi_deeponet, labelled: 100}
  pi_labels_1000: {model: pi_deeponet, labelled: 1000}

  # Two well-known tutorial set-ups.
  textbook_antiderivative:
    <<: &textbook
      model: deeponet
      conditioning: false
      skip: false
      augment: false
      activation: tanh
      depth: 2
      trunk_depth: 2
      loss: mse
      optimiser: adam
      learning_rate: 1e-3
      schedule: constant
      keep: last
    width: 80
    basis: 40
    bounded_trunk: true
    labels: 30
    pairs: 4096
    steps: 8000
  textbook_poisson:
    <<: *textbook
    width: 128
    basis: 64
    batch: 2000
    steps: 1000
