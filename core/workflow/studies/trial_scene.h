#pragma once

#include "core/registration/outcome.h"
#include "core/workflow/studies/trial_kind.h"

namespace rayfit {

/// The scene of a trial that is not spoilt, and what it takes to judge the outcome.
class TrialScene {
 public:
  /// Trials take the views, and the ways of being wrong, in turn by `index`. `other` is an optional stranger's volume.
  TrialScene(const Scene& known, std::span<const KnownObject> objects, TrialKind kind, int index, Random& random,
             const std::shared_ptr<const Volume>& other = nullptr);

  [[nodiscard]] const Scene& scene() const { return scene_; }
  /// Every object starts this far from its true pose or, with no distance, nowhere.
  void set_initial_pose(std::optional<double> distance_mm, Random& random);

  /// Whether the trial leaves no pose to compare, so that the objects' points are judged instead.
  [[nodiscard]] bool is_judged_by_points() const;
  /// A reported point's distances from the truth: from the true ray of each view that shows it or, if only the body
  /// has deformed and the views see depth, from its true position.
  [[nodiscard]] std::vector<double> errors_of(std::size_t object, const std::string& label,
                                              const PlacedPoint& point) const;

 private:
  void distort(View& view, Random& random);
  void deform(Object& object, const Shape& shape, Random& random);
  void falsify(int index, const std::shared_ptr<const Volume>& other);

  Scene scene_;
  std::span<const KnownObject> objects_;
  TrialKind kind_;
  std::vector<Camera> true_cameras_;
  std::vector<Distortion> warps_;  ///< by view, if any; `stored` leads from the trial's pixels to the true camera's
  std::vector<std::map<std::string, Vec3>> true_places_;
};

}  // namespace rayfit
