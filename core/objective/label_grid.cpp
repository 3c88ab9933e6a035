#include "core/objective/label_grid.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace rayfit {

Grid upload_labelled(TensorDevice& device, const Volume& volume, const LabelMap& map, const LabelChannels& channels,
                     Tissue tissue, CallerStream stream) {
  LabelUpload upload{volume.size, std::vector<std::uint32_t>(volume.voxels.size()), {0}};
  for (const std::vector<int>& labels : map.labels_of_region) {
    for (int channel = 0; channel < std::ssize(channels); ++channel) {
      if (std::ranges::find_first_of(labels, channels[channel]) != labels.end()) upload.channels.push_back(channel);
    }
    upload.first.push_back(static_cast<int>(upload.channels.size()));
  }
  const DensityRule density = density_rule(volume.units);
  const TissueRule rule = tissue_rule(volume.units, tissue);

  parallel_for(volume.size[2], 1, [&](int z) {
    for (std::size_t i = voxel_index(volume.size, 0, 0, z); i < voxel_index(volume.size, 0, 0, z + 1); ++i)
      upload.texels[i] =
          texel_of(rule(density(volume.voxels[i])), map.regions.empty() ? LabelMap::kUnlabelled : map.regions[i]);
  });
  return {device.upload(std::move(upload), stream), volume.volume_from_voxel};
}

std::vector<Image> draw_labels(TensorDevice& device, const Grid& grid, std::size_t channels, const Camera& camera,
                               const Rigid& world_from_volume, Measure measure) {
  std::vector<Image> images(channels, Image(camera.width(), camera.height()));
  if (channels == 0) return images;
  const std::size_t pixels = images[0].pixels.size();
  TensorBuffer<float> room;
  TensorBuffer<Task> task;
  float* sums = room.room_for(device, channels * pixels);
  device.clear(sums, channels * pixels * sizeof(float), nullptr);
  for (const RenderPass& pass : grid.passes(camera, world_from_volume)) {
    device.cast(*grid.volume,
                {task.holding(device, std::array{Task{pass.shot, 0}}, nullptr), 1, camera.width(), camera.height(),
                 measure, sums, 0, pass.main_axis_only},
                nullptr);
  }
  for (std::size_t i = 0; i < channels; ++i)
    device.copy(images[i].pixels.data(), sums + i * pixels, pixels * sizeof(float), nullptr);
  return images;
}

}  // namespace rayfit
