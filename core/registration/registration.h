#pragma once

#include <memory>

#include "core/registration/object_registration.h"

namespace rayfit {

/// What all registrations of one run share.
struct RunContext {
  std::shared_ptr<Run> run;
  Settings settings;
  std::function<std::vector<std::shared_ptr<const Model>>(std::span<const Object>)> models_of;
};

/// One scene's registration, in which each object is matched with the others drawn in.
/// Its three steps are taken in order, each on any one thread.
class Registration {
 public:
  /// Puts the scene on the device, but for any `xrays` that are there. `plans` has one for each object.
  /// Progress is reported under `reported_as`, if it has an index for each object.
  Registration(const RunContext& context, const Scene& scene, std::vector<Plan> plans, SharedXrays xrays = nullptr,
               std::span<const int> reported_as = {});

  /// Brings the objects that are followed to their final poses, all at the same time, without judging them.
  /// Returns where each object then is, if it is anywhere.
  std::vector<std::optional<Rigid>> follow();

  /// Does all the rest, with `follow` if that was left out. The outcome has evidence, but no verdicts yet.
  Outcome finish();

 private:
  [[nodiscard]] std::vector<Placed> others_of(std::size_t index) const;
  /// The other component of its knee; null if there is none.
  [[nodiscard]] const ObjectRegistration* partner_of(std::size_t index) const;
  [[nodiscard]] bool is_tibia(std::size_t index) const;
  /// Takes over the polarities that an object has settled.
  void learn_views_from(const ObjectRegistration& object);
  /// The tibial trays, or else all others.
  void follow_together(void (ObjectRegistration::*step)(), bool trays);
  /// Returns how many others were drawn in.
  std::size_t solve(std::size_t index);

  /// With many objects and views, one object's levels are dropped before the next one's are made.
  void save_memory(ObjectRegistration& object) const;
  [[nodiscard]] std::vector<Reason> doubts_of_shared_bone(std::size_t index) const;

  std::shared_ptr<Run> run_;

  std::vector<View> views_;
  std::vector<std::shared_ptr<const Model>> models_;
  SharedXrays xrays_;
  std::vector<std::unique_ptr<ObjectRegistration>> objects_;
  bool has_followed_ = false;
};

}  // namespace rayfit
