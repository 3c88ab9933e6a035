#include "gui/document/findings.h"

#include "core/image/deformed_volume.h"

namespace rayfit::gui {
namespace {

/// As the views show it: a move along a single view's beam hardly counts.
double shift_in_views(const Vec3& from, const Vec3& to, std::span<const ViewOutcome> views) {
  double most = 0;
  for (const ViewOutcome& view : views)
    most = std::max(most, (to - from).cross((from - view.camera.source()).normalized()).norm());
  return most;
}

}  // namespace

ObjectOutcome unregistered(const std::string& name, const std::optional<Rigid>& pose) {
  ObjectOutcome object;
  object.name = name;
  object.world_from_volume = pose.value_or(Rigid::Identity());
  object.verdict = pose ? Verdict::doubtful : Verdict::failed;
  object.reasons = {{ReasonCode::not_registered, "It has not been registered."}};
  return object;
}

ObjectOutcome placed_by_hand(const std::string& name, const Rigid& pose, std::span<const View> views,
                             bool is_accepted) {
  ObjectOutcome object = unregistered(name, pose);
  if (is_accepted) object.reasons.clear();
  object.cast_doubt({ReasonCode::by_hand, is_accepted ? "It was placed and accepted by hand. rayfit has not checked it."
                                                      : "It was placed by hand."});
  object.evidence.depth_is_weak = !where_views_cross(views);
  return object;
}

bool is_untouched(const ObjectOutcome& object) {
  return object.has(ReasonCode::not_registered) && object.reasons.size() == 1;
}

bool has_fitted_cameras(const Outcome& outcome, const Settings& settings) {
  return settings.refine_cameras || !outcome.cameras.empty() ||
         std::ranges::any_of(outcome.views,
                             [](const ViewOutcome& view) { return view.camera_kind != CameraKind::exact; });
}

bool has_changed_file(const Hashes& then, const Hashes& now) {
  return std::ranges::any_of(
      then, [&](const auto& file) { return now.contains(file.first) && now.at(file.first) != file.second; });
}

void Standing::unsettle() {
  if (outcome.verdict != Verdict::failed) outcome = unregistered(outcome.name, outcome.world_from_volume);
  is_settled = false;
}

void make_drawable(Finding& finding) {
  const Scene& scene = finding.loaded.scene;
  for (std::size_t i = 0; i < scene.views.size(); ++i)
    finding.views.push_back(as_used(scene.views[i], finding.outcome.views[i]));
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    const Deformation& deformation = finding.outcome.objects[i].deformation;
    const std::shared_ptr<const Volume>& volume = scene.objects[i].volume;
    finding.volumes.push_back(deformation.is_none() ? volume
                                                    : std::make_shared<Volume>(deformed_volume(*volume, deformation)));
  }
}

Finding with_own_masks(Finding finding, const Case& moved) {
  for (std::size_t i = 0; i < moved.views.size(); ++i) {
    const std::optional<Source>& from = finding.input.views[i].mask;
    const std::optional<Source>& to = moved.views[i].mask;
    if (from && to) finding.hashes[to->path()] = finding.hashes.at(from->path());
  }
  return finding;
}

void reconcile(Outcome& found, std::span<const Standing> before, bool may_jump) {
  struct Reach {
    double mm;
    double degrees;
  };
  constexpr Reach kIfTrusted{60, 45};
  constexpr Reach kIfDoubtful{15, 15};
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
    const Rigid& start = was.outcome.world_from_volume;
    const Rival offer{object.world_from_volume, 1,
                      shift_in_views(start * was.centroid, object.world_from_volume * was.centroid, found.views),
                      degrees_between(start, object.world_from_volume)};
    const Reach& reach = object.verdict == Verdict::trusted ? kIfTrusted : kIfDoubtful;
    if (offer.distance_mm <= reach.mm && offer.degrees <= reach.degrees) continue;
    const Reason why{ReasonCode::close_rival,
                     fmt::format("It was left where you had it. The best fit is {}, and {:.0f} mm and {:.0f}° away.",
                                 name_of(object.verdict), offer.distance_mm, offer.degrees)};
    object = unregistered(object.name, start);
    object.cast_doubt(why);
    object.evidence.rivals = {offer};
    object.evidence.depth_is_weak = was.outcome.evidence.depth_is_weak;
  }
}

}  // namespace rayfit::gui
