# Figures and the report.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - jinja2=3.1
  - matplotlib-base=3.11
  - netcdf4=1.7
  - numpy=2.4
  - pydantic=2.14
  - scipy=1.17
  - xarray=2026.9
