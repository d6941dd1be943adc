# Generating and reading data, and the jobs that only move small files.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - netcdf4=1.7
  - numpy=2.4
  - pydantic=2.14
  - scikit-fem=12
  - scipy=1.17
  - xarray=2026.9
