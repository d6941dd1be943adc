import meshio
import numpy as np
import pytest

import branchtrunk
from branchtrunk.errors import UserError

NAMES = '$PhysicalNames\n2\n1 5 "edge"\n2 6 "plate"\n$EndPhysicalNames\n'
MESHES = {
    "2.2": "$Nodes\n5\n30 0 0 0\n10 1 0 0\n20 1 1 0\n40 0 1 0\n50 2 0 0\n$EndNodes\n"
    "$Elements\n3\n9 1 2 5 1 30 10\n8 3 2 6 1 30 10 20 40\n7 2 2 6 1 10 50 20\n$EndElements\n",
    "4.1": "$Entities\n0 1 1 0\n1 0 0 0 1 0 0 1 5 0\n1 0 0 0 2 1 0 1 6 0\n$EndEntities\n"
    "$Nodes\n2 5 10 50\n1 1 0 2\n30\n10\n0 0 0\n1 0 0\n2 1 0 3\n20\n40\n50\n1 1 0\n0 1 0\n2 0 0\n$EndNodes\n"
    "$Elements\n3 3 7 9\n1 1 1 1\n9 30 10\n2 1 3 1\n8 30 10 20 40\n2 1 2 1\n7 10 50 20\n$EndElements\n",
}


def view(kind, name, step, values):
    rows = "".join(f"{tag} {value}\n" for tag, value in values.items())
    return f'${kind}Data\n1\n"{name}"\n1\n{step / 2}\n3\n{step}\n1\n{len(values)}\n{rows}$End{kind}Data\n'


def gmsh(folder, version, *views):
    text = f"$MeshFormat\n{version} 0 8\n$EndMeshFormat\n{NAMES}{MESHES.get(version, '')}{''.join(views)}"
    (folder / "a.msh").write_text(text)
    return folder / "a.msh"


@pytest.mark.parametrize("version", MESHES)
def test_values_go_to_the_nodes_and_elements_that_they_name_at_every_time(tmp_path, version):
    views = [view("Node", "u", step, {tag: tag + step for tag in (50, 40, 30, 20, 10)}) for step in (0, 1)]
    path = gmsh(tmp_path, version, *views, view("Element", "k", 0, {7: 0.7, 8: 0.8}))
    data = branchtrunk.read(path)
    assert data.time.values.tolist() == [0, 0.5]
    assert data.u.values.tolist() == [[30, 10, 20, 40, 50], [31, 11, 21, 41, 51]]
    assert data.cells.values.tolist() == [[0, 1, 2, 3], [1, 4, 2, -1]] and data.k[1].values.tolist() == [0.8, 0.7]
    assert branchtrunk.read(path, blocks="edge", times="last").u.values.tolist() == [31, 11]


@pytest.mark.parametrize("version", MESHES)
def test_binary_files(tmp_path, version):
    points, u = np.eye(4, 3), np.array([4.0, 3, 2, 1])
    mesh = meshio.Mesh(points, {"tetra": [[0, 1, 2, 3]]}, {"u": u, "flow": points * 2}, {"k": [[7.0]]})
    meshio.gmsh.write(tmp_path / "a.msh", mesh, version, binary=True)
    data = branchtrunk.read(tmp_path / "a.msh")
    assert data.k.values.tolist() == [7]
    assert data.u.values.tolist() == u.tolist() and data.flow.values.tolist() == (2 * points).tolist()


def test_what_cannot_be_read_whole_is_refused(tmp_path):
    for version, text, message in (
        ("4.2", "", r"format 4\.2, which cannot be read\. Save it in format 4\.1"),
        ("2.2", view("ElementNode", "s", 0, {7: "3 1 2 3"}), "each corner of each element"),
        ("2.2", view("Node", "u", 0, {11: 1}), "'u' has a value at 11, which the mesh lacks"),
        ("2.2", view("Node", "u", 0, {10: 1, 20: 2})[:-18], "truncated"),
    ):
        with pytest.raises(UserError, match=message):
            branchtrunk.read(gmsh(tmp_path, version, text))
