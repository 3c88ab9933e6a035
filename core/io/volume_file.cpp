#include "core/io/volume_file.h"

#include <algorithm>

#include "core/image/filled_mesh.h"
#include "core/image/units.h"
#include "core/io/dicom/ct.h"
#include "core/io/dicom/structures.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/mesh_file.h"
#include "core/io/pixels/format.h"
#include "core/io/pixels/nifti.h"

namespace rayfit {
namespace {

Volume volume_of(const Path& file, Stack stack, const std::optional<Vec3>& spacing) {
  Volume volume{.size = stack.size, .voxels = std::move(stack.values)};
  if (stack.frame) {
    for (int column = 0; column < 4; ++column)
      volume.volume_from_voxel.affine().col(column) = Vec3((*stack.frame)[column].data());
  } else if (spacing) {
    volume.volume_from_voxel.scale(*spacing);
  } else {
    refuse(Code::no_voxel_spacing, file, "it stores no voxel spacing");
  }
  return volume;
}

void check_geometry(const Path& file, const Volume& volume, const std::optional<Vec3>& stated) {
  const Vec3 spacing = volume.spacing();
  if (!volume.volume_from_voxel.matrix().allFinite() || !(spacing.minCoeff() > 1e-6 && spacing.maxCoeff() < 1e6) ||
      !(std::abs(volume.volume_from_voxel.linear().determinant()) > 0.05 * spacing.prod())) {
    refuse(file, "the header's spacing or directions are damaged: they describe no volume");
  }
  if (stated && !stated->isApprox(spacing, 1e-3)) {
    refuse(file, "the stated voxel spacing disagrees with the file's own spacing of {:.4g} x {:.4g} x {:.4g} mm",
           spacing.x(), spacing.y(), spacing.z());
  }
}

void flip(Volume& volume, int axis) {
  const std::size_t block = voxel_count({axis > 0 ? volume.size[0] : 1, axis > 1 ? volume.size[1] : 1, 1});
  const std::size_t count = volume.size[axis];
  for (std::size_t first = 0; first < volume.voxels.size(); first += block * count) {
    float* run = &volume.voxels[first];
    for (std::size_t i = 0; i < count / 2; ++i)
      std::swap_ranges(run + i * block, run + (i + 1) * block, run + (count - 1 - i) * block);
  }
}

void flip(Volume& volume, const std::array<bool, 3>& axes) {
  for (int axis = 0; axis < 3; ++axis) {
    if (axes[axis]) flip(volume, axis);
  }
}

/// A map may have other axes or another box than its volume, so its frame is mirrored as that one's voxels are.
void flip_with(const SliceGrid& grid, const std::array<bool, 3>& axes, Volume& labels) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!axes[axis]) continue;
    const Affine mirror = Eigen::Translation3d((grid.size[axis] - 1) * Vec3::Unit(axis)) *
                          Eigen::Scaling(Vec3(Vec3::Ones() - 2 * Vec3::Unit(axis)));
    labels.volume_from_voxel =
        grid.volume_from_voxel * mirror * grid.volume_from_voxel.inverse() * labels.volume_from_voxel;
  }
}

PixelFormat format_of(const Source& source) {
  if (source.array() != nullptr) return PixelFormat::unknown;
  return source.is_folder() ? PixelFormat::dicom : pixel_format_of(source.path());
}

void settle_units(const Path& file, bool are_stated, std::optional<Units> units, VolumeFile& result) {
  Volume& volume = result.volume;
  const std::string name = file.filename().string();
  if (const std::size_t missing = measure_values(volume, units); missing > 0)
    result.warnings.push_back(
        fmt::format("{} voxels of {} are not finite numbers, and are taken as empty.", missing, name));
  const std::optional<FoundTissues> found = are_stated && units == Units::density ? std::nullopt : find_tissues(volume);
  // Users call a CT's values HU though its intercept is lost.
  if (!found || (are_stated && (found->scale.per_hu != 1 || found->scale.water == 0))) return;
  const GreyScale& scale = volume.grey_scale = found->scale;
  for (float& value : volume.voxels) value = std::max(scale.value_of(value), -1024.0F);
  measure_values(volume, Units::hu);
  result.warnings.emplace_back(
      Code::grey_scale_assumed,
      fmt::format("{} is taken for a CT with {}, water at {:.5g} and dense bone at {:.5g}, and is {} Hounsfield units.",
                  name, found->air ? fmt::format("air at {:.5g}", *found->air) : "no air", scale.water,
                  found->dense_bone, scale.water == 0 && scale.per_hu == 1 ? "read in" : "rescaled to"));
}

LabelFile read_segments(const Path& path, const SliceGrid& grid, std::span<const int> wanted) {
  const StructureFile file(path);
  LabelFile labels{.set_up = {.patient = file.file().patient(), .files = {path}}};
  for (const StructureFile::Entry& entry : file.entries()) {
    const double number = parse_number(entry.number).value_or(0);
    if (!wanted.empty() && std::ranges::count(wanted, number) == 0) continue;
    labels.set_up.frame_of_reference = entry.frame_of_reference;
    Volume mask = file.mask(entry, grid, labels.warnings);
    for (float& value : mask.voxels) value *= static_cast<float>(number);
    if (!mask.voxels.empty()) labels.layers.push_back(std::move(mask));
  }
  return labels;
}

}  // namespace

LabelFile read_labels(const Source& source, const SliceGrid& grid, std::span<const int> wanted,
                      const std::array<bool, 3>& flips) {
  const Path& path = source.path();
  const Array* array = source.array();
  const PixelFormat format = format_of(source);
  if (format == PixelFormat::dicom &&
      is_segmentation(source.is_folder() && source.files().size() == 1 ? source.files()[0] : path)) {
    if (flips != std::array<bool, 3>{}) refuse(path, "a Segmentation cannot be flipped with its volume");
    return read_segments(source.files()[0], grid, wanted);
  }
  LabelFile map;
  if (format == PixelFormat::dicom || format == PixelFormat::png || format == PixelFormat::jpeg) {
    VolumeFile file = read_volume(source, {.units = Units::density});
    if (!file.scanned.empty())
      refuse(path, "a label map's slices must be evenly spaced, as its numbers cannot be interpolated");
    map = {{}, file.set_up, file.warnings};
    flip_with(grid, flips, map.layers.emplace_back(std::move(file.volume)));
    return map;
  }
  Warnings repeated;
  for (int layer = 0, count = 1; layer < count; ++layer) {
    Stack stack = array != nullptr ? array->slices(0, array->size[2])
                                   : read_stack(path, format, {.layer = layer}, layer == 0 ? map.warnings : repeated);
    count = stack.layers;
    if (!stack.frame && stack.size != grid.size)
      refuse(path, "a label map with no frame of its own must have the volume's size");
    if (!stack.frame) stack.frame = voxel_frame_of(grid.volume_from_voxel.matrix());
    Volume& labels = map.layers.emplace_back(volume_of(path, std::move(stack), std::nullopt));
    check_geometry(path, labels, std::nullopt);
    flip_with(grid, flips, labels);
    measure_values(labels, Units::density);
  }
  return map;
}

void require_same_frame(const Path& file, const LabelFile& labels, const PatientSetUp& of_ct) {
  const std::string& own = labels.set_up.frame_of_reference;
  if (!own.empty() && !of_ct.frame_of_reference.empty() && own != of_ct.frame_of_reference)
    refuse(file, "it is not in the CT's frame of reference; export the labels of this scan");
}

VolumeFile read_volume(const Source& source, const VolumeOptions& options) {
  const Path& path = source.path();
  const Array* array = source.array();
  VolumeFile result;
  if (options.material) {
    const auto mesh = std::make_shared<const Mesh>(read_mesh(path, result.warnings));
    result.volume = fill_mesh(*mesh, *options.material);
    result.volume.mesh = mesh;
    return result;
  }
  if (is_mesh_file(path)) refuse(Code::mesh_as_volume, path, "this is a mesh");
  std::optional<Units> units = options.units;
  const PixelFormat format = format_of(source);
  if (format == PixelFormat::dicom) {
    const std::vector<Series> all = find_series(path);
    const Series& series = choose_series(path, all, options.series);
    const DicomFile& header = *series.slices[0].file;
    if (header.text(tag::kModality) == "SEG")
      refuse(path, "this is a Segmentation, which can be a label map but no volume");
    result.volume = stack_slices(path, series, result.scanned, result.warnings);
    result.set_up = {header.text(tag::kFrameOfReference), header.text(tag::kPatientPosition), header.patient(),
                     header.date_and_time()};
    for (const Slice& slice : series.slices) {
      if (slice.frame == 0) result.set_up.files.push_back(slice.file->path());
    }
    if (!units && header.text(tag::kModality) == "CT" && header.number(tag::kRescaleIntercept)) units = Units::hu;
  } else if (!options.series.empty()) {
    refuse(path, "a series can be chosen only of DICOM files, and this is none");
  } else if (format == PixelFormat::png || format == PixelFormat::jpeg) {
    refuse(path, "this is a 2D image, not a volume");
  } else {
    result.volume = volume_of(
        path, array != nullptr ? array->slices(0, array->size[2]) : read_stack(path, format, {}, result.warnings),
        options.spacing_mm);
  }
  check_geometry(path, result.volume, options.spacing_mm);
  flip(result.volume, options.flip);
  settle_units(path, options.units.has_value(), units, result);
  return result;
}

VoxelFrame voxel_frame_of(const Mat4& volume_from_voxel) {
  if (volume_from_voxel.row(3) != Eigen::RowVector4d::UnitW())
    throw InputError("the last row of volume_from_voxel must be 0, 0, 0, 1");
  VoxelFrame frame{};
  for (int column = 0; column < 4; ++column)
    Eigen::Map<Vec3>(frame[column].data()) = volume_from_voxel.col(column).head<3>();
  return frame;
}

void write_volume(Outputs& outputs, const Path& file, const Volume& volume) {
  const bool rounds = volume.units == Units::hu &&
                      std::ranges::all_of(volume.voxels, [](float value) { return std::abs(value) <= 32767; });
  write_nifti(outputs, file, {volume.size, volume.voxels, voxel_frame_of(volume.volume_from_voxel.matrix())}, rounds);
}

}  // namespace rayfit
