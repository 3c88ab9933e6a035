#pragma once

#include "core/registration/registration.h"
#include "core/registration/view_fit.h"

namespace rayfit {

/// Puts views that were each fitted alone to one object into one world: that of the cameras that were given, or else
/// the first camera's. They then all have the same `pose`.
void put_in_one_world(std::vector<ViewFit>& views);

/// An object to adjust the bundle with, from its initial pose or else from a deformed state.
struct BundleObject {
  Object object;
  std::optional<State> deformed;
};

/// Bundle adjustment: all views' cameras and distortions, and some objects' poses or deformations, in one solve under
/// their priors. A distortion that the images do not support is dropped.
class Bundle {
 public:
  Bundle(const RunContext& context, std::vector<ViewFit> views, std::vector<BundleObject> objects, int reported_as);

  [[nodiscard]] const std::vector<ViewFit>& fits() const { return fits_; }
  /// As if they were calibrated: with the fitted cameras, and the distortions undone.
  [[nodiscard]] std::vector<View> corrected_views() const;
  /// Where they have come to be.
  [[nodiscard]] const std::vector<BundleObject>& objects() const { return objects_; }
  [[nodiscard]] std::vector<CameraEvidence> camera_evidence() const;

  /// Adds what the bundle knows to the evidence and the errors of an object that was registered in the corrected views.
  /// `body` is the one of the bundle's objects that it is, or is a piece of.
  void add_evidence(std::size_t body, const Object& object, ObjectOutcome& found) const;

 private:
  void adjust(std::span<Evaluator> evaluators, const Settings& settings);
  /// Returns whether there was one.
  bool drop_idle_distortions();
  [[nodiscard]] bool is_bounded() const;

  std::vector<ViewFit> fits_;
  std::vector<View> views_;
  std::vector<BundleObject> objects_;
  std::vector<std::shared_ptr<const Model>> models_;
  std::vector<std::vector<Vec3>> deformed_bone_;  ///< by object; empty for a rigid one
  std::vector<double> depth_errors_;
  Summary solution_{State({}, 0)};
  Matrix covariance_;
};

}  // namespace rayfit
