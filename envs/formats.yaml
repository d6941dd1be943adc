# Reading the formats that need a library of their own.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - netcdf4=1.7
  - numpy=2.4
  - pydantic=2.14
  - scipy=1.17
  - xarray=2026.9
  - h5py=3
  - meshio=5.3
  - pymatreader=1
  - pytorch=2.13=cpu*
  - zarr=3
