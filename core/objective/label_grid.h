#pragma once

#include "core/backend/tensor_device.h"
#include "core/image/label_map.h"
#include "core/objective/model.h"

namespace rayfit {

template <>
struct Names<Measure> {
  static constexpr std::array values{"share", "path"};
};

/// For each channel, the labels that it shows together.
using LabelChannels = std::vector<std::vector<int>>;

/// Puts a volume and its labels on a device, as one copy. A map with no regions leaves every voxel unlabelled.
Grid upload_labelled(TensorDevice& device, const Volume& volume, const LabelMap& map, const LabelChannels& channels,
                     Tissue tissue = Tissue::all, CallerStream stream = nullptr);

/// An image for each of the grid's `channels`.
std::vector<Image> draw_labels(TensorDevice& device, const Grid& grid, std::size_t channels, const Camera& camera,
                               const Rigid& world_from_volume, Measure measure);

}  // namespace rayfit
