#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/image/volume.h"
#include "core/io/dicom/patient.h"
#include "core/io/source.h"

namespace rayfit {

class Outputs;

struct VolumeOptions {
  std::optional<Vec3> spacing_mm;  ///< for a file that stores none
  std::optional<Units> units;
  std::string series;
  std::array<bool, 3> flip{};        ///< reverses the voxels along an axis, within the same box
  std::optional<Material> material;  ///< says that the file is a mesh

  bool operator==(const VolumeOptions&) const = default;
};

/// What a DICOM header says of where the patient lay. Each is empty if it is not known.
struct PatientSetUp {
  std::string frame_of_reference;
  std::string position;  ///< such as HFS
  PatientKey patient;
  std::string date;
  std::vector<Path> files;  ///< of the series
};

struct VolumeFile {
  Volume volume;
  std::vector<double> scanned;  ///< see `SliceGrid`
  PatientSetUp set_up;
  Warnings warnings;
};

/// Reads a folder of DICOM slices, one DICOM, NIfTI, NRRD, MetaImage or TIFF file, a mesh, or an array.
VolumeFile read_volume(const Source& source, const VolumeOptions& options = {});

struct LabelFile {
  std::vector<Volume> layers;
  PatientSetUp set_up;
  Warnings warnings;
};

/// A label map, on the volume's grid if it stores none of its own. A DICOM Segmentation has a layer for each of the
/// `wanted` segments, or for all if that is empty.
LabelFile read_labels(const Source& source, const SliceGrid& grid, std::span<const int> wanted,
                      const std::array<bool, 3>& flips);

/// Refuses labels whose header says that they are of another scan.
void require_same_frame(const Path& file, const LabelFile& labels, const PatientSetUp& of_ct);

/// Throws InputError unless the last row is 0, 0, 0, 1.
VoxelFrame voxel_frame_of(const Mat4& volume_from_voxel);

/// Compressed NIfTI. Hounsfield units are rounded to whole numbers.
void write_volume(Outputs& outputs, const Path& file, const Volume& volume);

}  // namespace rayfit
