#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/image/volume.h"
#include "core/io/files.h"

namespace rayfit {

struct VolumeOptions {
  std::optional<Vec3> spacing_mm;  ///< for a file that stores none
  std::optional<Units> units;
  std::string series;
  std::array<bool, 3> flip{};  ///< reverses the voxels along an axis, within the same box

  bool operator==(const VolumeOptions&) const = default;
};

/// What a DICOM header says of where the patient lay. Each is empty if it is not known.
struct PatientSetUp {
  std::string frame_of_reference;
  std::string position;  ///< such as HFS
};

struct VolumeFile {
  Volume volume;
  PatientSetUp set_up;
  Warnings warnings;
};

/// Reads a folder of DICOM slices, or one DICOM, NIfTI, NRRD, MetaImage or TIFF file.
VolumeFile read_volume(const Path& path, const VolumeOptions& options = {});

/// Compressed NIfTI, rounded to whole numbers.
void write_volume(const Path& file, const Volume& volume);

}  // namespace rayfit
