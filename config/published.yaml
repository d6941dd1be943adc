# The table in docs/results.md: the default run, and every network again without its priors.
studies:
  antiderivative:
    variants:
      [linear, kernel, deeponet, gated, modified, pod, stacked,
       deeponet_plain, gated_plain, modified_plain, pod_plain, stacked_plain, textbook_antiderivative]
  derivative:
    variants: &all
      [linear, kernel, deeponet, gated, modified, pod, stacked,
       deeponet_plain, gated_plain, modified_plain, pod_plain, stacked_plain]
  poisson:
    variants:
      [linear, kernel, deeponet, gated, modified, pod, stacked,
       deeponet_plain, gated_plain, modified_plain, pod_plain, stacked_plain, textbook_poisson]
  heat:
    variants: *all
  burgers:
    variants: *all

variants:
  gated_plain: {model: gated, skip: false, augment: false}
  modified_plain: {model: modified, skip: false, augment: false}
  pod_plain: {model: pod, skip: false, augment: false}
  stacked_plain: {model: stacked, skip: false, augment: false}
