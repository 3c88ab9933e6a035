#include "python/tensors.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "core/backend/target.h"
#include "core/backend/tensor_device.h"
#include "core/devices/open_device.h"
#include "core/io/formats/segmentation.h"
#include "core/objective/label_grid.h"
#include "python/addresses.h"
#include "python/calls.h"

namespace rayfit {
namespace {

namespace nb = nanobind;

struct TensorVolume {
  std::unique_ptr<DeviceVolume> voxels;
  Rows34 volume_from_voxel;

  /// The workspace holds the batch's scratch and, if it keeps derivatives, then its planes.
  [[nodiscard]] Projections batch(const Items& poses, const Items& cameras, const BatchShape& shape,
                                  const std::string& travel, bool keeps_derivatives, Address images,
                                  Address workspace) const {
    return {.size = voxels->size(),
            .volume_from_voxel = volume_from_voxel,
            .world_from_volume = strided(poses),
            .projection = strided(cameras),
            .count = shape[0],
            .width = shape[2],
            .height = shape[1],
            .travel = chosen<Travel>("travel", travel),
            .plane_count = keeps_derivatives ? kRayPlanes : 1,
            .planes = at(keeps_derivatives ? workspace + shape[0] * Projections::kScratchBytes : images),
            .tasks = at<Task>(workspace),
            .pictures = keeps_derivatives ? at(images) : nullptr};
  }
};

TensorVolume upload(TensorDevice& device, Address voxels, const Size3& size, float highest,
                    const Rows34& volume_from_voxel, const std::string& units_name, const std::string& tissue,
                    float opacity, Address stream) {
  const auto units = chosen<Units>("units", units_name);
  const DensityRule density = density_rule(units);
  const VolumeUpload whole{
      .voxels = at(voxels), .stored_size = size, .size = size, .density = density, .highest = density(highest)};
  if (!(whole.highest > 0)) throw InputError("the volume is empty");
  return {device.upload(whole, tissue_rule(units, chosen<Tissue>("tissue", tissue)), opacity, at<void>(stream)),
          volume_from_voxel};
}

void project(TensorDevice& device, const TensorVolume& volume, const Items& poses, const Items& cameras,
             const BatchShape& shape, const std::string& travel, bool keeps_derivatives, Address images,
             Address workspace, Address stream) {
  device.project(*volume.voxels, volume.batch(poses, cameras, shape, travel, keeps_derivatives, images, workspace),
                 at<void>(stream));
}

void pull_back_projection(TensorDevice& device, const TensorVolume& volume, const Items& poses, const Items& cameras,
                          const BatchShape& shape, const std::string& travel, Address workspace, Address by_pixel,
                          Address by_pose, Address by_camera, Address stream) {
  device.pull_back(volume.batch(poses, cameras, shape, travel, true, 0, workspace),
                   {at(by_pixel), at(by_pose), at(by_camera)}, at<void>(stream));
}

/// The density's scale and offset, and the tissue's knee and the weight below it.
std::array<float, 4> value_rules(const std::string& units_name, const std::string& tissue) {
  const auto units = chosen<Units>("units", units_name);
  const TissueRule rule = tissue_rule(units, chosen<Tissue>("tissue", tissue));
  return {density_rule(units).scale, density_rule(units).offset, rule.knee, rule.soft_weight};
}

void back_project(TensorDevice& device, const TensorVolume& volume, const BatchShape& shape, Address workspace,
                  Address by_pixel, Address by_voxel, Address stream) {
  device.back_project(volume.batch({}, {}, shape, "none", false, 0, workspace), at(by_pixel), at(by_voxel),
                      at<void>(stream));
}

/// From the host's voxels, if it is given any.
Volume volume_at(Address voxels, const Size3& size, const Rows34& volume_from_voxel) {
  Volume volume{size};
  for (int row = 0; row < 3; ++row)
    volume.volume_from_voxel.matrix().row(row) = Eigen::RowVector4d(volume_from_voxel[row].data());
  if (voxels != 0) volume.voxels.assign(at(voxels), at(voxels) + voxel_count(size));
  return volume;
}

/// A layer on the host, with its size and its frame.
using LayerAt = std::tuple<Address, Size3, Rows34>;

/// Of a file, or else of layers. Each of several layers is one mask.
auto regions_from(const Size3& size, const Rows34& volume_from_voxel, const std::optional<Path>& file,
                  const std::vector<LayerAt>& layers) {
  const Volume grid = volume_at(0, size, volume_from_voxel);
  if (file) {
    const Segmentation read = read_segmentation(*file, grid, {size, grid.volume_from_voxel}, {});
    return std::tuple(regions_of(read.map), told_of(read.warnings));
  }
  return at_place("labels", [&] {
    LabelMapBuilder builder({size, grid.volume_from_voxel});
    for (int i = 0; i < std::ssize(layers); ++i)
      builder.add(std::apply(volume_at, layers[i]), layers.size() > 1 ? std::optional(i + 1) : std::nullopt);
    return std::tuple(regions_of(std::move(builder).finish({})), Told());
  });
}

TensorVolume upload_with_labels(TensorDevice& device, Address voxels, const Size3& size,
                                const Rows34& volume_from_voxel, const std::string& units, const std::string& tissue,
                                const Regions& regions, const LabelChannels& channels, Address stream) {
  const nb::bytes& of_voxels = std::get<0>(regions);
  LabelMap map{std::vector<std::uint16_t>(of_voxels.size() / sizeof(std::uint16_t)), std::get<1>(regions)};
  std::copy_n(of_voxels.c_str(), of_voxels.size(), reinterpret_cast<char*>(map.regions.data()));
  const WithoutGil released;
  Volume volume = volume_at(voxels, size, volume_from_voxel);
  volume.units = chosen<Units>("units", units);
  return {upload_labelled(device, volume, map, channels, chosen<Tissue>("tissue", tissue), at<void>(stream)).volume,
          volume_from_voxel};
}

LabelCasts casts_of(const Projections& batch, const std::string& measure, int channels, Address images) {
  return {batch.tasks,
          batch.count,
          batch.width,
          batch.height,
          chosen<Measure>("measure", measure),
          at(images),
          channels * batch.pixels()};
}

/// The images begin as zeros.
void project_labels(TensorDevice& device, const TensorVolume& volume, const Items& poses, const Items& cameras,
                    const BatchShape& shape, const std::string& travel, const std::string& measure, int channels,
                    Address images, Address workspace, Address stream) {
  const Projections batch = volume.batch(poses, cameras, shape, travel, false, 0, workspace);
  const LabelCasts casts = casts_of(batch, measure, channels, images);
  device.aim(batch, at<void>(stream));
  device.cast(*volume.voxels, casts, at<void>(stream));
}

/// The workspace has room for one more plane than a projection's with derivatives.
void pull_back_labels(TensorDevice& device, const TensorVolume& volume, const Items& poses, const Items& cameras,
                      const BatchShape& shape, const std::string& travel, const std::string& measure, int channels,
                      Address workspace, Address by_channel, Address by_pose, Address by_camera, Address stream) {
  const Projections batch = volume.batch(poses, cameras, shape, travel, true, 0, workspace);
  float* sources = batch.planes_of(batch.count);
  device.aim(batch, at<void>(stream));
  device.weigh(*volume.voxels, casts_of(batch, measure, channels, by_channel), batch, sources, at<void>(stream));
  device.pull_back(batch, {nullptr, at(by_pose), at(by_camera), sources}, at<void>(stream));
}

void correlate(TensorDevice& device, const Items& drrs, const Items& xrays, const Items& gains, const BatchShape& shape,
               float floor, Address values, Address by_sobel, Address stream) {
  device.correlate(
      {strided(drrs), strided(xrays), strided(gains), shape[0], shape[2], shape[1], floor, at(values), at(by_sobel)},
      at<void>(stream));
}

void pull_back_correlation(TensorDevice& device, const BatchShape& shape, Address by_sobel, Address by_mean,
                           Address by_pixel, Address stream) {
  device.pull_back({.count = shape[0], .width = shape[2], .height = shape[1], .by_sobel = at(by_sobel)}, at(by_mean),
                   at(by_pixel), at<void>(stream));
}

}  // namespace

Regions regions_of(const LabelMap& map) {
  const auto named = [](std::span<const Label> labels) {
    NamedValues all;
    for (const Label& label : labels) all.emplace_back(label.value, label.name);
    return all;
  };
  return {nb::bytes(reinterpret_cast<const char*>(map.regions.data()), std::span(map.regions).size_bytes()),
          map.labels_of_region, named(map.labels), named(map.absent)};
}

void bind_tensor_device(nb::module_& module) {
  nb::set_leak_warnings(false);  // PyTorch never frees a graph that is alive at exit, nor the volume that it holds
  const nb::call_guard<WithoutGil> released;
  module.attr("ray_planes") = int{kRayPlanes};
  module.attr("scratch_bytes") = Projections::kScratchBytes;
  module.attr("patch_side") = kPatch;
  module.attr("flat_energy") = kFlatEnergy;
  module.def("noise_floor", &noise_floor);
  module.def("open_tensor_device", &open_tensor_device);
  module.def("regions_from", &regions_from, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("value_rules", &value_rules);
  const nb::class_<TensorVolume> volume(module, "TensorVolume");
  nb::class_<TensorDevice>(module, "TensorDevice")
      .def("upload", &upload, released)
      .def("project", &project, released)
      .def("pull_back_projection", &pull_back_projection, released)
      .def("back_project", &back_project, released)
      .def("upload_with_labels", &upload_with_labels)
      .def("project_labels", &project_labels, released)
      .def("pull_back_labels", &pull_back_labels, released)
      .def("correlate", &correlate, released)
      .def("pull_back_correlation", &pull_back_correlation, released);
}

}  // namespace rayfit
