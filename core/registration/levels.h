#pragma once

#include <span>
#include <vector>

#include "core/registration/model.h"
#include "core/registration/scene.h"
#include "core/registration/target.h"

namespace rayfit {

/// Another object, to be drawn in behind the one being matched.
struct Placed {
  Model* model = nullptr;
  Rigid world_from_volume = Rigid::Identity();
};

struct LevelView {
  Camera camera;  ///< of the level's own pixels
  Target target;
  std::unique_ptr<DeviceTarget> on_device;
};

/// The object and the X-rays at one scale.
struct Level {
  double pixel_mm = 0;         ///< at the object
  bool is_fine = false;        ///< see Model::grid
  const Grid* grid = nullptr;  ///< null until it is needed
  float floor = 0;             ///< see Comparison
  std::vector<LevelView> views;
};

/// Pixel sizes at the object, coarse to fine, from the size of the object and of the fields around `place`.
std::vector<double> level_sizes(const Model& model, std::span<const View> views, const Vec3& place);

/// The X-ray at each of the sizes, not yet on a device.
std::vector<LevelView> make_level_views(const View& view, const Vec3& place, std::span<const double> sizes,
                                        TargetUse first_use = TargetUse::scanning);

/// The part of the X-ray around an object, at one size. A small bone then costs little, however large the field.
LevelView make_close_up(const View& view, const Vec3& place, const Level& level, const Rigid& world_from_volume);

Level make_level(const Model& model, double pixel_mm, bool is_fine);

/// The objects as the metric sees them at this scale; empty if there are none.
Image draw_placed(Device& device, const Camera& camera, const Level& level, std::span<const Placed> objects);

/// Puts one view of a level on the device, with the other objects drawn in.
void upload_view(Device& device, const Level& level, std::span<const Placed> others, LevelView& view);

}  // namespace rayfit
