#pragma once

#include "core/image/label_map.h"
#include "core/io/volume_file.h"

namespace rayfit {

struct Segmentation {
  LabelMap map;
  PatientSetUp set_up;
  Warnings warnings;
};

/// The same source, listed so that a folder of masks counts as its files.
Source as_segmentation(const Source& source);

/// A label map, a DICOM Segmentation, or a folder with a mask for each name, on the grid of `volume`. That may be a
/// part of the CT, whose own grid is `whole`. Refuses one of another scan.
Segmentation read_segmentation(const Source& source, const Volume& volume, const SliceGrid& whole,
                               const PatientSetUp& of_ct, const std::array<bool, 3>& flips = {});

}  // namespace rayfit
