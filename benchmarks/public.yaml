# Five public data sets, with default settings. docs/results.md says where they come from.
# Run it from a folder that has them under data/.
studies:
  elastic_block:
    data:
      files: data/elastic_block/elastic_block.nc
      sample_dim: run
      inputs: [parameters]
      outputs: [u1, u2]
  graetz:
    data:
      files: data/graetz/*.npy
      dims: {params: [sample, parameter], points: [sample, node, axis], snapshots: [sample, node]}
      variables: {x: "points[..., 0]", y: "points[..., 1]"}
      inputs: [params]
      outputs: [snapshots]
    variants: &moving [linear, kernel, deeponet, gated, modified, pod, stacked, gno, gnot]
  holed_poisson:
    data:
      files: data/holed_poisson/holed_poisson.pt
      dims: {mu: [sample, parameter], x: [node, sample], y: [node, sample], u: [node, sample]}
      inputs: [mu]
      outputs: [u]
    variants: *moving
  darcy:
    data:
      files: data/darcy/darcy_train_16.pt
      test_files: data/darcy/darcy_test_16.pt
      variables: {a: x, u: y}
      dims: {a: [sample, i, j], u: [sample, i, j]}
      # Every eighth point of a grid of 128, from the first.
      axes: {i: {step: 0.0625}, j: {step: 0.0625}}
      inputs: [a]
      outputs: [u]
  advection:
    data:
      files:
        u0: data/advection/advection_input_training.pt
        u1: data/advection/advection_output_training.pt
      test_files:
        u0: data/advection/advection_input_testing.pt
        u1: data/advection/advection_output_testing.pt
      dims: {u0: [sample, x], u1: [sample, x]}
      axes: {x: {first: 0, last: 2}}
      inputs: [u0]
      outputs: [u1]
