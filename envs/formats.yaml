# Reading the formats that need a library of their own, and writing files for ParaView.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - netcdf4=1.7
  - numpy=2.4
  - pydantic=2.14
  - scipy=1.17
  - xarray=2026.9
  - cfgrib=0.9
  - flopy=3.11
  - h5py=3
  - meshio=5.3
  - pymatreader=1
  - pytorch=2.13=cpu*
  - pyvista=0.49
  - safetensors=0.8
  - vtk=9.7
  - zarr=3
  - pip
  # conda-forge lacks these, or has them only in versions that are too old or that conflict with the others.
  - pip:
      - pyarrow==27.*
      - python-calamine==0.12.*
      - pyvista-frd-reader==0.3.*
