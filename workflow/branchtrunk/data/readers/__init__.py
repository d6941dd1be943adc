"""One reader for each format. Each has `read(path, request)`, which returns an `xarray.Dataset`."""
