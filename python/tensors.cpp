// Tensors and streams arrive as addresses, so the module needs none of PyTorch's headers and suits every version of it.
// rayfit.torch checks their shapes and types.

#include "python/tensors.h"

#include <fmt/ranges.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "core/backend/target.h"
#include "core/backend/tensor_device.h"
#include "core/base/error.h"
#include "core/geometry/camera.h"
#include "core/image/volume.h"
#include "python/calls.h"

namespace rayfit {
namespace {

namespace nb = nanobind;

using Address = std::uintptr_t;
/// The first item's address, and how many floats lie between items.
using Items = std::pair<Address, std::size_t>;
/// The count, the height and the width.
using BatchShape = std::array<int, 3>;

template <class Element = float>
Element* at(Address address) {
  return reinterpret_cast<Element*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Strided strided(const Items& items) { return {at(items.first), items.second}; }

template <class Choice>
Choice chosen(const char* what, const std::string& name) {
  if (const std::optional<Choice> choice = from_name<Choice>(name)) return *choice;
  throw InputError(fmt::format("{} must be one of {}, not '{}'", what, fmt::join(names_of<Choice>(), ", "), name));
}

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

std::unique_ptr<TensorDevice> open_tensor_device(std::optional<int> gpu) {
  return gpu ? make_cuda_tensor_device(*gpu) : make_cpu_tensor_device();
}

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

void bind_tensor_device(nb::module_& module) {
  nb::set_leak_warnings(false);  // PyTorch never frees a graph that is alive at exit, nor the volume that it holds
  const nb::call_guard<WithoutGil> released;
  module.attr("ray_planes") = int{kRayPlanes};
  module.attr("scratch_bytes") = Projections::kScratchBytes;
  module.attr("patch_side") = kPatch;
  module.attr("flat_energy") = kFlatEnergy;
  module.def("noise_floor", &noise_floor);
  module.def("open_tensor_device", &open_tensor_device, nb::arg().none());
  const nb::class_<TensorVolume> volume(module, "TensorVolume");
  nb::class_<TensorDevice>(module, "TensorDevice")
      .def("upload", &upload, released)
      .def("project", &project, released)
      .def("pull_back_projection", &pull_back_projection, released)
      .def("correlate", &correlate, released)
      .def("pull_back_correlation", &pull_back_correlation, released);
}

}  // namespace rayfit
