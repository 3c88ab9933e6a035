#include "core/workflow/standing.h"

#include <fmt/format.h>

namespace rayfit {
namespace {

/// As the views show it: a move along a single view's beam hardly counts.
double shift_in_views(const Vec3& from, const Vec3& to, std::span<const ViewOutcome> views) {
  double most = 0;
  for (const ViewOutcome& view : views)
    most = std::max(most, (to - from).cross(view.camera.ray_to(from).normalized()).norm());
  return most;
}

}  // namespace

ObjectOutcome unregistered(const std::string& name, const std::optional<Rigid>& pose) {
  ObjectOutcome object;
  object.name = name;
  object.world_from_volume = pose.value_or(Rigid::Identity());
  object.evidence = {.is_unchecked_pose = pose.has_value(),
                     .advice = {{ReasonCode::not_registered, "It has not been registered."}}};
  static_cast<Judgement&>(object) = judge(object.evidence);
  return object;
}

bool has_fitted_cameras(const Outcome& outcome, const Settings& settings) {
  return settings.refine_cameras || !outcome.cameras.empty() ||
         std::ranges::any_of(outcome.views,
                             [](const ViewOutcome& view) { return view.camera_kind != CameraKind::exact; });
}

void Standing::unsettle() {
  if (outcome.verdict != Verdict::failed) outcome = unregistered(outcome.name, outcome.world_from_volume);
  is_settled = false;
}

void reconcile(Outcome& found, std::span<const Standing> before, bool may_jump) {
  struct Limit {
    double mm;
    double degrees;
  };
  constexpr Limit kIfTrusted{60, 45};
  constexpr Limit kIfDoubtful{15, 15};
  for (int i = 0; i < std::ssize(before); ++i) {
    ObjectOutcome& object = found.objects[i];
    const Standing& was = before[i];
    const bool is_no_better = found.cancelled && object.verdict != Verdict::trusted &&
                              (was.is_settled || std::ranges::count(found.history, i, &Step::object) == 0);
    if (!was.is_chosen || is_no_better) {
      object = was.outcome;
      continue;
    }
    if (may_jump || object.verdict == Verdict::failed || was.outcome.verdict == Verdict::failed) continue;
    const Rigid& initial = was.outcome.world_from_volume;
    const Rival offer{object.world_from_volume, 1,
                      shift_in_views(initial * was.centroid, object.world_from_volume * was.centroid, found.views),
                      degrees_between(initial, object.world_from_volume)};
    const Limit& limit = object.verdict == Verdict::trusted ? kIfTrusted : kIfDoubtful;
    if (offer.distance_mm <= limit.mm && offer.degrees <= limit.degrees) continue;
    const Reason why{ReasonCode::close_rival,
                     fmt::format("It was left at its initial pose. The best fit is {}, and {:.0f} mm and {:.0f}° away.",
                                 name_of(object.verdict), offer.distance_mm, offer.degrees)};
    object = unregistered(object.name, initial);
    object.cast_doubt(why);
    object.evidence.rivals = {offer};
    object.evidence.depth_is_weak = was.outcome.evidence.depth_is_weak;
  }
}

}  // namespace rayfit
