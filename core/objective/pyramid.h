#pragma once

#include <span>
#include <vector>

#include "core/objective/model.h"

namespace rayfit {

inline constexpr int kCoarsest = 0;
inline constexpr int kMiddle = 1;
inline constexpr int kJudging = 2;  ///< fine enough to tell rivals apart, at an eighth of the finest's cost
inline constexpr int kFinest = 3;

/// A view's images on a device. All objects' pyramids are made from them.
struct DeviceXray {
  std::unique_ptr<DeviceImage> image;
  std::unique_ptr<DeviceImage> mask;
};

using SharedXrays = std::shared_ptr<const std::vector<DeviceXray>>;

SharedXrays upload_xrays(Device& device, std::span<const View> views);

/// An object at a pose.
struct Placed {
  const Model* model = nullptr;
  Rigid world_from_volume = Rigid::Identity();
  Deformation deformation;
};

/// The objects as the metric sees them where a pixel is `pixel_mm` wide; see `Model::grid`. There must be one at least.
Ticket<std::unique_ptr<DeviceImage>> draw_placed(Device& device, const Camera& camera, double pixel_mm, bool is_fine,
                                                 std::span<const Placed> objects,
                                                 const DeviceImage* taken_from = nullptr);

struct LevelView {
  Camera camera;  ///< of the level's own pixels
  std::shared_ptr<const DeviceTarget> target;
  std::shared_ptr<const DeviceImage> background;  ///< the other objects, if there are any
};

/// One object and the X-rays at one scale.
struct Level {
  double pixel_mm = 0;  ///< at the object
  float floor = 0;      ///< see Comparison
  const Grid* grid = nullptr;
  std::vector<LevelView> views;
  float opacity = 0;

  [[nodiscard]] Comparison comparison(int view) const {
    return {.volume = grid->volume.get(),
            .target = views[view].target.get(),
            .background = views[view].background.get(),
            .floor = floor,
            .opacity = opacity};
  }
  /// The part of a view that the pose's projection can touch.
  [[nodiscard]] Window window(int view, const Affine& world_from_volume) const {
    return patch_window(views[view].camera, grid->footprint(views[view].camera, world_from_volume));
  }
};

/// All objects' DRRs on the judging level and the finest, by level and view.
using Drawn = std::array<std::vector<std::unique_ptr<DeviceImage>>, kFinest + 1>;

/// The four levels of one object, coarse to fine. Each is made on the device when it is first needed, and again when
/// what it was made from has changed.
class Pyramid {
 public:
  /// The levels suit an object at `place` in the world. For faint bone the coarsest has more pixels.
  Pyramid(Device& device, const Model& model, std::vector<View> views, SharedXrays xrays, const Vec3& place,
          TargetUse coarsest_use = TargetUse::scanning);

  /// Another pyramid of the same things, for faint bone at `place`.
  [[nodiscard]] Pyramid for_faint_bone(const Vec3& place, bool with_soft_tissue = true) const;

  /// Another of the same images, with other cameras or polarities.
  [[nodiscard]] Pyramid with_views(std::vector<View> views) const;

  /// The others, and this object as `placed`.
  Drawn draw_all(const Placed& placed);
  /// Its two finest levels for a part of the object, with all the rest of `all` around that. Polarities are settled.
  [[nodiscard]] Pyramid for_part(const Placed& part, const Drawn& all) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const std::vector<View>& views() const { return views_; }
  [[nodiscard]] bool has_parallax() const { return has_parallax_; }
  [[nodiscard]] const Vec3& place() const { return place_; }
  [[nodiscard]] Rigid focus() const { return focus_.value_or(Rigid::Identity()); }
  [[nodiscard]] const std::vector<Placed>& others() const { return others_; }
  [[nodiscard]] bool seeks_faint_bone() const { return coarsest_use_ == TargetUse::scanning_faint; }
  [[nodiscard]] bool mutes_clutter() const { return mutes_clutter_; }
  [[nodiscard]] double pixel_mm(int level) const { return levels_[level].pixel_mm; }
  [[nodiscard]] float opacity(int level) const { return levels_[level].opacity; }
  /// On any level but the finest.
  [[nodiscard]] const Camera& camera(int level, int view) const { return levels_[level].views[view].camera; }

  void set_view(int index, View view);
  void set_polarity_is_guess(int index, bool is_guess) { views_[index].polarity_is_guess = is_guess; }
  /// Whether straight and very strong edges count less on the finer levels too. Where bone is faint they are rims and
  /// instruments, on which a wrong pose scores by chance.
  void set_mutes_clutter(bool mutes);
  void set_opacity(int level, float opacity) { levels_[level].opacity = opacity; }
  /// Frees all images. They are made again, the same, when they are next needed.
  void drop_levels();
  /// The objects to draw in behind this one.
  void set_others(std::vector<Placed> others);
  void set_place(const Vec3& place);
  /// The finest level covers only the surroundings of this pose. A small bone then costs little in a large field.
  /// With no pose, it covers all.
  void set_focus(const std::optional<Rigid>& world_from_volume);

  [[nodiscard]] bool is_ready(int level) const;
  const Level& ready(int level);

 private:
  [[nodiscard]] Camera level_camera(int level, const Camera& stored) const;
  [[nodiscard]] TargetRecipe recipe(int view, const Window& part, bool is_guess) const;
  [[nodiscard]] TargetRecipe close_up(int view);
  void make_targets(int first_level, int last_level);

  Device& device_;
  const Model& model_;
  std::vector<View> views_;
  bool has_parallax_ = where_views_cross(views_).has_value();
  SharedXrays xrays_;
  std::vector<Placed> others_;
  Vec3 place_;
  TargetUse coarsest_use_;
  bool mutes_clutter_ = false;
  int first_fine_level_ = kJudging;  ///< see `Model::grid`
  std::optional<Rigid> focus_;
  std::array<Level, kFinest + 1> levels_;
};

/// Where the levels should suit an object: at its initial pose, unless it has none or that is nowhere near the beams.
Vec3 first_place(const Model& model, const std::optional<Rigid>& initial_pose, std::span<const View> views);

}  // namespace rayfit
