#include "cuda/volume.h"

#include "cuda/job.h"

namespace rayfit::cuda {
namespace {

constexpr float kLeastDensity = 1e-12F;

void show_planes(const Planes& planes, int axis, VolumeView& view) {
  view.textures[axis] = planes.texture.get();
  view.surfaces[axis] = planes.surface.get();
}

/// Rays take all beyond a volume for empty, also where its planes have more room.
void clear_margin(const Job& job, const Planes& planes, const Size3& used) {
  if (planes.size != used) launch_clear_margin(job.stream(), planes.surface.get(), planes.size, used);
}

/// Sixteen bits halve what crosses the bus, and hold more than the half floats that they become.
void encode_row(const float* from, DensityRule density, float codes_per_density, std::span<std::uint16_t> to) {
  for (std::size_t x = 0; x < to.size(); ++x) {
    const float code = density(from[x]) * codes_per_density + 0.5F;
    to[x] = static_cast<std::uint16_t>(static_cast<int>(code < kHighestCode ? code : kHighestCode));
  }
}

}  // namespace

// Half floats keep their precision from 2^-14 to 2^15, so the highest value is put near the top.
float texel_unit(const VolumeUpload& upload) { return std::max(upload.highest, kLeastDensity) / 1024; }

std::size_t occupancy_bytes(const Size3& size) {
  return 3 * sizeof(std::uint64_t) * kCells * slab_count(std::ranges::max(size));
}

void add_planes(PlanesByAxis& planes, std::byte* occupancy, VolumeView& view) {
  for (int axis = 0; axis < 3; ++axis) {
    const Size3 size = marching_size(view.size, axis);
    if (!planes[axis]) planes[axis] = std::make_shared<Planes>(size);
    show_planes(*planes[axis], axis, view);
    view.occupancy[axis] = {reinterpret_cast<std::uint64_t*>(occupancy + axis * occupancy_bytes(size) / 3), size};
  }
}

CudaVolume::CudaVolume(Context& context, const Size3& size, float unit, bool skips_empty_space)
    : DeviceVolume(size), context_(context), skips_empty_space_(skips_empty_space) {
  across_z_.size = size;
  across_z_.unit = unit;
  planes_[2] = context.planes().take(size);
  show_planes(*planes_[2], 2, across_z_);
}

CudaVolume::~CudaVolume() {
  const DeviceScope scope(context_.ordinal());
  planes_ = {};
}

std::vector<std::unique_ptr<DeviceVolume>> CudaVolume::upload(Context& context, const VolumeUpload& upload,
                                                              std::span<const TissueRule> tissues) {
  VolumeUpload on_device = upload;
  on_device.highest = std::max(upload.highest, kLeastDensity);
  std::vector<std::unique_ptr<DeviceVolume>> volumes(tissues.size());
  for (auto& volume : volumes)
    volume = std::make_unique<CudaVolume>(context, upload.size, texel_unit(upload), upload.skips_empty_space);

  const std::size_t width = upload.size[0];
  const std::span keep(upload.keep, upload.keep == nullptr ? 0 : voxel_count(upload.keep_size));
  const auto send_rows = [&](Job& job, std::size_t begin, std::size_t end) {
    StagingBuffer staging(job, (end - begin) * width * sizeof(std::uint16_t) + keep.size(), 2);
    const auto codes = staging.add<std::uint16_t>((end - begin) * width);
    for (std::size_t row = begin; row < end; ++row) {
      const int y = upload.begin[1] + static_cast<int>(row % upload.size[1]);
      const int z = upload.begin[2] + static_cast<int>(row / upload.size[1]);
      encode_row(upload.voxels + voxel_index(upload.stored_size, upload.begin[0], y, z), upload.density,
                 kHighestCode / on_device.highest, codes.on_host.subspan((row - begin) * width, width));
    }
    VolumeUpload piece = on_device;
    piece.keep = keep.empty() ? nullptr : staging.add_copy(keep);
    staging.send();
    for (std::size_t i = 0; i < tissues.size(); ++i) {
      const auto& volume = static_cast<const CudaVolume&>(*volumes[i]);
      if (begin == 0) clear_margin(job, *volume.planes_[2], upload.size);
      launch_convert(job.stream(), codes.on_device, piece, tissues[i], static_cast<int>(begin),
                     static_cast<int>(end - begin), volume.across_z_);
    }
  };
  transfer_in_pieces(context, voxel_count({1, upload.size[1], upload.size[2]}), width * sizeof(std::uint16_t),
                     send_rows);
  return volumes;
}

std::unique_ptr<DeviceVolume> CudaVolume::shrunk(const Size3& size) const {
  auto smaller = std::make_unique<CudaVolume>(context_, size, across_z_.unit, skips_empty_space_);
  Job job(context_);
  clear_margin(job, *smaller->planes_[2], size);
  launch_shrink(job.stream(), across_z_, smaller->across_z_);
  job.wait();
  return smaller;
}

const VolumeView& CudaVolume::for_casting() const {
  std::call_once(completed_, [&] {
    whole_ = across_z_;
    occupancy_ = context_.device_memory().take(occupancy_bytes(size()));
    Job job(context_);
    for (int axis = 0; axis < 2; ++axis) {
      planes_[axis] = context_.planes().take(marching_size(size(), axis));
      clear_margin(job, *planes_[axis], marching_size(size(), axis));
    }
    add_planes(planes_, occupancy_.get(), whole_);
    launch_transpose(job.stream(), whole_);
    if (skips_empty_space_) {
      launch_occupancy(job.stream(), whole_);
    } else {
      RAYFIT_CUDA_CHECK(cudaMemsetAsync(occupancy_.get(), 0xFF, occupancy_bytes(size()), job.stream()));
    }
    job.wait();
  });
  return whole_;
}

}  // namespace rayfit::cuda
