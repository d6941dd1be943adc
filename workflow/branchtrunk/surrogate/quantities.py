"""A quantity of interest: one number from each sample's output."""

from contextlib import suppress

import numpy as np
import xarray as xr

from branchtrunk.config.sweep import Quantity
from branchtrunk.data.arrays import Variables, field_points
from branchtrunk.data.encoding import decoded
from branchtrunk.data.geometry.quadrature import point_shares
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field
from branchtrunk.data.units import in_units
from branchtrunk.errors import UserError, listing, suggestion
from branchtrunk.surrogate.namespace import Array, namespace
from branchtrunk.surrogate.stencils import SAME_POINT
from branchtrunk.surrogate.trained import Trained

# The nearest node of a mesh, and its mirror image, could lie anywhere along the other coordinates.
FEWEST_IN_SECTION = 3


def output_of(model: Trained, quantity: Quantity) -> Field:
    fields = {field.name: field for field in model.layout.outputs}
    if quantity.output not in fields:
        raise UserError(f"'{quantity.output}' is no output. {suggestion(quantity.output, fields)}")
    if quantity.part and not fields[quantity.output].is_complex:
        raise UserError(f"part: '{quantity.output}' is not complex. Leave `part` out.")
    return fields[quantity.output]


def weights_of(model: Trained, quantity: Quantity, inputs: Variables, sample_dim: str) -> np.ndarray:
    """`(sample or 1, component, point)`, 0 where the quantity does not look. `inputs` place what differs by sample."""
    field = output_of(model, quantity)
    own = {name: inputs[name] for block in field.blocks if block.per_sample for name in block.coordinates}
    sizes = {dim: size for each in own.values() for dim, size in each.sizes.items()}
    blocks = [
        each.model_copy(update={"shape": tuple(sizes[dim] for dim in each.dims)}) if each.per_sample else each
        for each in field.blocks
    ]
    cells = {name: inputs[name] for each in blocks for name in each.varying if name in inputs}
    placed, variables = field.model_copy(update={"blocks": tuple(blocks)}), model.geometry | own | cells
    points = field_points(placed, variables, sample_dim)
    points = points.reshape(-1, *points.shape[-2:]) if points.size else np.zeros((1, 1, 0))
    inside, distance = ~np.isnan(points).any(axis=2), np.zeros(points.shape[:2])
    components = np.ones(tuple(field.component_sizes.values()), dtype=bool)
    for name, wanted in quantity.where.items():
        if name in field.component_sizes:
            components &= _component(model, field, name, wanted)
            continue
        if name not in field.coordinates:
            choices = (*field.coordinates, *field.component_sizes)
            raise UserError(f"where: '{name}' is no coordinate of '{field.name}'. {suggestion(name, choices)}")
        x, period = points[..., field.coordinates.index(name)], field.periods[field.coordinates.index(name)]
        low, high = (_number(model, name, each) for each in (wanted if isinstance(wanted, tuple) else [wanted] * 2))
        slack = SAME_POINT * (np.nanmax(x) - np.nanmin(x))
        x = x - period * np.round((x - (low + high) / 2) / period) if period else x
        if not period and (high < np.nanmin(x) - slack or low > np.nanmax(x) + slack):
            raise UserError(
                f"where: {name} = {wanted} is beyond '{field.name}', at {np.nanmin(x):g} to {np.nanmax(x):g}."
            )
        [block] = (each for each in blocks if name in each.coordinates)
        if low != high:
            inside &= (x >= low - slack) & (x <= high + slack)
        elif not any(isinstance(quantity.where.get(each, ()), tuple) for each in {*block.coordinates} - {name}):
            distance += (x - low) ** 2
        else:
            section = abs(x - low) <= np.nanmin(abs(x - low), axis=1, keepdims=True) + slack
            if section.sum(axis=1).min() * block.size < FEWEST_IN_SECTION * placed.points:
                raise UserError(
                    f"where: the nodes of '{field.name}' form no section at {name} = {wanted}. "
                    f"Give a range, or a value for each of {listing(block.coordinates)}."
                )
            inside &= section
    distance = np.where(inside, distance, np.inf)
    chosen = inside & (distance <= distance.min(axis=1, keepdims=True) * (1 + 1e-9))
    if not chosen.any(axis=1).all():
        raise UserError(f"where: no point of '{field.name}' lies in {quantity.where}.")
    looked = chosen[:, None] & components.reshape(-1, 1) & ~np.isnan(model.scales[field.name].centre[:: field.parts])
    if not looked.any(axis=(1, 2)).all():
        raise UserError(f"where: '{field.name}' is not predicted at {quantity.where}: training had no values there.")
    shares = point_shares(placed, variables, sample_dim) if quantity.mean else 1.0
    return looked * (chosen * shares)[:, None]


def measure(quantity: Quantity, field: Field, values: Array, weights: Array) -> Array:
    """`(sample,)`, from `(sample, component, point)` in either library."""
    xp = namespace(values)
    if field.is_complex:
        # The derivative of a modulus would spread the NaN of a missing value.
        numbers = decoded(field, xp.where(xp.isnan(values), 0.0, values))
        part = (
            numbers.real if quantity.part == "real" else numbers.imag if quantity.part == "imaginary" else abs(numbers)
        )
        values = xp.where(xp.isnan(values[:, :: field.parts]), np.nan, part)
    counted = (weights > 0) & ~xp.isnan(values)
    if quantity.mean:
        return (xp.where(counted, values, 0.0) * weights).sum((1, 2)) / (counted * weights).sum((1, 2))
    sign = 1.0 if quantity.max else -1.0
    return sign * xp.amax(xp.where(counted, sign * values, -np.inf), (1, 2))


def _number(model: Trained, name: str, given: float | str) -> float:
    """In the units of the coordinate."""
    attrs = model.geometry[name].attrs
    with suppress(ValueError):
        if isinstance(given, str) and " since " in attrs.get("units", ""):
            return float(in_units(name, xr.Variable("_", [np.datetime64(given, "s")]), attrs).values.item())
        # YAML reads 1e-3 as text.
        return float(given)
    raise UserError(f"where: '{given}' is no value of '{name}'. Give a number, or on an axis of dates 2020-01-31.")


def _component(model: Trained, field: Field, dim: str, wanted: object) -> np.ndarray:
    name = model.layout.labels.get(dim)
    labels = [*map(str, label_text(model.geometry[name]) if name else range(field.component_sizes[dim]))]
    if (text := f"{wanted:g}" if isinstance(wanted, float) else str(wanted)) not in labels:
        raise UserError(f"where: '{field.name}' has no {dim} '{text}'. {suggestion(text, labels)}")
    return np.expand_dims(np.array(labels) == text, [k for k, each in enumerate(field.component_sizes) if each != dim])
