# Training and evaluation on the CPU.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - netcdf4=1.7
  - numpy=2.4
  - pydantic=2.14
  - scipy=1.17
  - xarray=2026.9
  - pytorch=2.13=cpu*
  - safetensors=0.8
