"""The group that a data set's symmetries generate, as tables that act on values."""

from dataclasses import dataclass

import numpy as np

from branchtrunk.data.layout import Field, Layout, Symmetry


@dataclass(frozen=True)
class Action:
    """Element `g` maps a field's `values` to `sign[g] * values[..., source[g]]`."""

    source: np.ndarray
    """`(element, point)`"""
    sign: np.ndarray
    """`(element,)`"""

    def apply(self, values: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """One element for each sample of `values`, which is `(sample, component, point)`."""
        return self.sign[elements, None, None] * np.take_along_axis(values, self.source[elements, None], axis=2)

    def average(self, values: np.ndarray) -> np.ndarray:
        """The part of `(component, point)` that no element changes."""
        return (self.sign[:, None] * values[:, self.source]).mean(axis=1)


def group_actions(layout: Layout) -> dict[str, Action]:
    """The action on each field. The same element has the same number in all, and 0 is the identity."""
    edges = np.cumsum([0, *(field.points for field in layout.fields)])
    # An element is one signed permutation of all the fields' points, counted from 1 so that each has a sign.
    generators = [
        np.concatenate(
            [
                (_source(field, symmetry) + start + 1) * (-1 if field.name in symmetry.negate else 1)
                for field, start in zip(layout.fields, edges, strict=False)
            ]
        )
        for symmetry in layout.symmetries
    ]
    elements = [np.arange(1, edges[-1] + 1)]
    seen = {elements[0].tobytes()}
    for element in elements:
        for generator in generators:
            product = np.sign(generator) * element[np.abs(generator) - 1]
            if product.tobytes() not in seen:
                seen.add(product.tobytes())
                elements.append(product)
    table = np.stack(elements)
    return {
        field.name: Action(np.abs(table[:, start:end]) - start - 1, np.sign(table[:, start]).astype(float))
        for field, start, end in zip(layout.fields, edges, edges[1:], strict=False)
    }


def _source(field: Field, symmetry: Symmetry) -> np.ndarray:
    index = np.arange(field.points).reshape([block.size for block in field.blocks])
    for axis, block in enumerate(field.blocks):
        if block.dims[0] in symmetry.reflect:
            # A periodic axis stops one point short of its period, so its first point is its own mirror image.
            index = np.roll(np.flip(index, axis), 1 if block.period else 0, axis)
        if block.dims[0] in symmetry.shift:
            index = np.roll(index, 1, axis)
    return index.ravel()
