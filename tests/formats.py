"""Saves the same runs in every format. Each writer returns the settings that read them back."""

import h5py
import numpy as np
import pandas as pd
import scipy.io
import torch
import zarr

from making import waves

DATA = waves(12).assign_coords(run=[f"run{k}" for k in range(1, 13)])
ARRAYS = {name: DATA[name].values for name in ("f", "u", "s", "x")}
DIMS = {"dims": {"f": ["run", "s"], "u": ["run", "x"]}}


def netcdf(folder):
    DATA.to_netcdf(folder / "a.nc")
    return {"files": folder / "a.nc"}


def zarr_named(folder):
    DATA.drop_vars("run").to_zarr(folder / "a.zarr", consolidated=False)
    return {"files": folder / "a.zarr"}


def zarr_bare(folder):
    zarr.save_group(folder / "a.zarr", **ARRAYS)
    return {"files": folder / "a.zarr"} | DIMS


def npz_big_endian_with_samples_last(folder):
    np.savez(folder / "a.npz", **{name: each.T.astype(">f8") for name, each in ARRAYS.items()})
    return {"files": folder / "a.npz", "dims": {"f": ["s", "run"], "u": ["x", "run"]}}


def npy_for_each_variable(folder):
    np.save(folder / "f.npy", ARRAYS["f"])
    np.save(folder / "u.npy", ARRAYS["u"][..., None])
    return {"files": folder / "*.npy", "axes": {"s": {"last": 1}, "x": {"step": 2 / 29}}} | DIMS


def npy_for_each_variable_and_run(folder):
    for k in range(12):
        np.save(folder / f"in_{k + 1}.npy", ARRAYS["f"][k])
        np.save(folder / f"out_{k + 1}.npy", ARRAYS["u"][k])
    files = {"f": str(folder / "in_*.npy"), "u": str(folder / "out_*.npy")}
    return {"files": files, "axes": {"s": {"last": 1}, "x": {"last": 2}}} | DIMS


def npz_for_each_run(folder):
    for k in range(12):
        np.savez(folder / f"run{k + 1}.npz", **ARRAYS | {"f": ARRAYS["f"][k], "u": ARRAYS["u"][k]})
    return {"files": folder / "*.npz"} | DIMS


def pytorch(folder):
    torch.save({"data": {name: torch.tensor(each) for name, each in ARRAYS.items()}, "note": "text"}, folder / "a.pt")
    return {"files": folder / "a.pt"} | DIMS


def matlab_5(folder):
    scipy.io.savemat(folder / "a.mat", ARRAYS)
    return {"files": folder / "a.mat"} | DIMS


def matlab_73(folder):
    with h5py.File(folder / "a.mat", "w", userblock_size=512) as file:
        for name, each in ARRAYS.items():
            file.create_dataset(name, data=np.atleast_2d(each).T).attrs["MATLAB_class"] = np.bytes_("double")
    with (folder / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return {"files": folder / "a.mat"} | DIMS


def hdf5(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.update({f"{'fields' if each.ndim > 1 else 'grid'}/{name}": each for name, each in ARRAYS.items()})
    return {"files": folder / "a.h5"} | DIMS


def hdf5_with_a_group_for_each_run(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        for k in range(12):
            file.create_group(f"runs/run{k + 1}").update(ARRAYS | {"f": ARRAYS["f"][k], "u": ARRAYS["u"][k]})
    return {"files": folder / "a.h5"} | DIMS


def wide_table():
    columns = {
        f"{name}_{place!r}": DATA[name].values[:, k]
        for name, dim in ("fs", "ux")
        for k, place in enumerate(DATA[dim].values.tolist())
    }
    return pd.DataFrame({"run": DATA.run.values} | columns)


def csv_wide(folder):
    wide_table().to_csv(folder / "a.csv", index=False)
    return {"files": folder / "a.csv"} | DIMS


def csv_long(folder):
    for name in "fu":
        table = DATA[name].to_dataframe().reset_index()
        table.iloc[[*range(0, len(table), 2), *range(len(table) - 1, 0, -2)]].to_csv(
            folder / f"{name}.csv", index=False
        )
    return {"files": folder / "*.csv"} | DIMS


def csv_without_header(folder):
    for name, each in ARRAYS.items():
        np.savetxt(folder / f"{name}.txt", each)
    return {"files": folder / "*.txt"} | DIMS


WRITERS = [
    netcdf,
    zarr_named,
    zarr_bare,
    npz_big_endian_with_samples_last,
    npy_for_each_variable,
    npy_for_each_variable_and_run,
    npz_for_each_run,
    pytorch,
    matlab_5,
    matlab_73,
    hdf5,
    hdf5_with_a_group_for_each_run,
    csv_wide,
    csv_long,
    csv_without_header,
]
