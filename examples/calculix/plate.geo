// A plate of 100 x 50 x 8 mm with a hole. `gmsh -setnumber radius 9` changes a number.
DefineConstant[radius = 8, offset = 0];
SetFactory("OpenCASCADE");
Box(1) = {0, -25, 0, 100, 50, 8};
Cylinder(2) = {50, offset, -1, 0, 0, 10, radius};
BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
Physical Volume("plate") = {3};
Mesh.ElementOrder = 2;
Mesh.MeshSizeMax = 9;
Mesh.MeshSizeFromCurvature = 20;
