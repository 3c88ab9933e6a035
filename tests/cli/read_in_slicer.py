"""Loads an .mrb file with slicer-core, and prints as JSON where its volumes, models and points lie, in LPS."""

import json
import os
import sys

import numpy as np
import slicer
import vtk

LPS = np.diag([-1.0, -1, 1, 1])


def array_of(fill):
    matrix = vtk.vtkMatrix4x4()
    fill(matrix)
    return np.reshape(matrix.GetData(), (4, 4))


bundle = os.path.abspath(sys.argv[1])
scene, messages, found = slicer.vtkMRMLScene(), slicer.vtkMRMLMessageCollection(), {}
files, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
cache.SetRemoteCacheDirectory(bundle + ".cache")
files.SetCacheManager(cache)
scene.SetDataIOManager(files)
assert scene.ReadFromMRB(bundle, True, messages), messages.GetAllMessagesAsString()
assert messages.GetNumberOfMessages() == 0, messages.GetAllMessagesAsString()
for node in scene.GetNodesByClass("vtkMRMLDisplayableNode"):
    parent = node.GetParentTransformNode()
    pose = LPS @ (array_of(parent.GetMatrixTransformToWorld) if parent else np.eye(4))
    if node.IsA("vtkMRMLVolumeNode"):
        assert np.ptp(node.GetImageData().GetScalarRange()) > 0
        found[node.GetName()] = pose @ array_of(node.GetIJKToRASMatrix)
    elif node.IsA("vtkMRMLModelNode"):
        mesh = node.GetPolyData()
        found[node.GetName()] = [pose[:3] @ [*mesh.GetPoint(i), 1] for i in range(mesh.GetNumberOfPoints())]
    elif node.IsA("vtkMRMLMarkupsNode"):
        found[node.GetName()] = {
            node.GetNthControlPointLabel(i): pose[:3] @ [*node.GetNthControlPointPosition(i), 1]
            for i in range(node.GetNumberOfControlPoints())
        }
for view in scene.GetNodesByClass("vtkMRMLSliceCompositeNode"):
    assert scene.GetNodeByID(view.GetBackgroundVolumeID())
print(json.dumps(found, default=np.ndarray.tolist))
