# The five questions of docs/questions.md.
studies:
  # a. Does DeepONet need more data than FNO? Neither has its priors.
  data_pendulum: &data
    data: {problem: pendulum, final_time: 3}
    variants: [kernel, deeponet_plain, fno_plain]
    seeds: [0, 1, 2]
    sweep: {labelled: [40, 200, 1000]}
  data_burgers:
    <<: *data
    data: {problem: burgers}
  data_darcy:
    <<: *data
    data: {problem: darcy}
  # b. Which basis?
  basis:
    data: {problem: burgers}
    variants: [fourier, pod, deeponet]
    sweep: {basis: [4, 8, 16, 32, 64]}
    plots: [basis]
  # c. Do gates help, and does a trunk for each output?
  gating:
    data: {problem: reactor}
    variants: [deeponet, gated, shared_trunk]
    seeds: [0, 1]
    sweep: {steps: [400, 1200, 3600]}
  # d. What do N queries cost?
  cost:
    data: {problem: diffusion_reaction}
    variants: [deeponet, pi_deeponet]
    pinn: {instances: 2}
    plots: [costs]
  cost_cheap:
    data: {problem: antiderivative}
    variants: [deeponet]
    plots: [costs]
  cost_darcy:
    data: {problem: darcy}
    variants: [fno]
    plots: [costs]
  # e. How does the error grow off the training distribution?
  shorter: &off
    data: {problem: pendulum, final_time: 3}
    variants: [linear, kernel, deeponet]
    sweep: {data.test_with.length_scale: [0.2, 0.15, 0.1, 0.05]}
  larger:
    <<: *off
    sweep: {data.test_with.amplitude: [1, 1.5, 2, 3]}
variants:
  fourier: {model: pod, modes: fourier}
