#pragma once

#include "core/case/loaded_case.h"
#include "core/objective/label_grid.h"
#include "core/registration/outcome.h"

namespace rayfit {

struct LabelChannel {
  std::size_t object = 0;
  Label label;
};

/// Of each object: what is unlabelled, as the label 0, and then its segmentation's labels. With no segmentation, a mesh
/// or a segmented bone is one label, under its own name.
std::vector<LabelChannel> label_channels(const LoadedCase& loaded);

/// It has no regions if the object has no label.
std::shared_ptr<const LabelMap> label_map_of(const LoadedCase& loaded, std::size_t object);

/// Draws all of a case's `label_channels`, with one pass for each object.
class LabelRenderer {
 public:
  /// An `outcome` lends its deformations.
  LabelRenderer(const Device& device, const LoadedCase& loaded, Tissue tissue, const Outcome* outcome = nullptr);

  /// The channels of an object with no pose are empty.
  [[nodiscard]] std::vector<Image> draw(const Camera& camera, std::span<const std::optional<Rigid>> poses,
                                        Measure measure) const;

 private:
  struct Part {
    Grid grid;
    std::size_t channels;
    float opacity;
  };

  std::unique_ptr<TensorDevice> device_;
  std::vector<Part> parts_;
};

}  // namespace rayfit
