#pragma once

#include "core/screws/metal_term.h"

namespace rayfit {

/// Takes fitted screws out of the X-rays, so that only bone is left to match. A shaft's shadow is subtracted. Heads
/// are known too roughly for that, and are masked, with any rod that the X-rays show between two of them.
class MetalRemoval {
 public:
  /// `views` must outlive it.
  MetalRemoval(std::span<const MetalView> views, ScrewBodies bodies);

  /// The view's image becomes an attenuation. `camera` is the one that the screws were fitted in, and `distortion` is
  /// given if it has not been undone in the view.
  void apply(int index, const Camera& camera, const Distortion* distortion, View& view) const;

 private:
  std::span<const MetalView> views_;
  ScrewBodies bodies_;
  std::vector<Frustum> masked_;
};

}  // namespace rayfit
