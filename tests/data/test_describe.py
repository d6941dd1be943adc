import numpy as np
import pytest

from branchtrunk.errors import UserError
from making import MIXTURE, cloud, ingested, mixture, ring, stretched_ring, waves


def test_grids_meshes_components_and_scalars_are_told_apart(tmp_path):
    layout = ingested(mixture(), tmp_path, **MIXTURE).layout
    found = {field.name: (field.components, [block.kind for block in field.blocks]) for field in layout.fields}
    assert found == {
        "f": (1, ["axis"]),
        "g": (1, ["axis"]),
        "c": (1, []),
        "flow": (2, ["axis", "mesh"]),
        "sheet": (1, ["axis", "axis"]),
        "total": (1, []),
    }


@pytest.mark.parametrize(
    ("data", "settings", "kind", "inputs"),
    [
        (ring(), {}, "mesh", ["a"]),
        (ring().reset_coords(), {}, "mesh", ["a"]),
        (ring().assign_coords(node=np.arange(96)), {}, "mesh", ["a"]),
        (stretched_ring(), {}, "moving", ["a", "x", "y"]),
        (cloud(), {}, "cloud", ["a"]),
        (cloud(), {"mesh": "moving"}, "moving", ["a", "x", "y"]),
    ],
)
def test_the_kind_of_mesh_follows_from_its_coordinates(tmp_path, data, settings, kind, inputs):
    layout = ingested(data, tmp_path, inputs="a", **settings).layout
    assert [(block.kind, block.coordinates) for block in layout.outputs[0].blocks] == [(kind, ("x", "y"))]
    assert [field.name for field in layout.inputs] == inputs


def test_coordinates_of_other_names_can_be_named(tmp_path):
    data = ring().reset_coords().rename(x="east", y="north")
    layout = ingested(data, tmp_path, inputs="a", coordinates=["east", "north"]).layout
    assert layout.outputs[0].coordinates == ("east", "north")


def test_a_long_dimension_without_coordinates_is_numbered(tmp_path):
    samples = ingested(waves().drop_vars("x"), tmp_path)
    assert samples.dataset["x"].values.tolist() == list(range(30))


def test_text_is_no_input(tmp_path):
    with pytest.raises(UserError, match="'name' holds"):
        ingested(waves().assign(name=("run", ["a"] * 60)), tmp_path, inputs="name")
