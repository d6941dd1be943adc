"""The functions that a model expands a 1-D output in, for a picture."""

import torch
import xarray as xr

from branchtrunk.data.arrays import field_points
from branchtrunk.surrogate.trained import Trained

SHOWN = 5


def basis_functions(model: Trained) -> xr.Dataset | None:
    """The first few of the first output, if the model has any."""
    field, network = model.layout.outputs[0], model.network
    if not network.has_basis or len(field.coordinates) != 1 or field.on_cloud:
        return None
    points = field_points(field, model.geometry, "")
    with torch.no_grad():
        basis = model.basis(0, points)[:, :SHOWN]
    return xr.Dataset({"basis": (("point", "function"), basis.numpy())}, {"point": points[:, 0]})
