#include "gui/document/findings.h"

#include "core/image/deformed_volume.h"

namespace rayfit::gui {
ObjectOutcome placed_by_hand(const std::string& name, const Rigid& pose, std::span<const View> views,
                             bool is_accepted) {
  ObjectOutcome object = unregistered(name, pose);
  if (is_accepted) object.reasons = object.evidence.advice = {};
  object.cast_doubt({ReasonCode::by_hand, is_accepted ? "It was placed and accepted by hand. rayfit has not checked it."
                                                      : "It was placed by hand."});
  object.evidence.depth_is_weak = !where_views_cross(views);
  return object;
}

bool is_untouched(const ObjectOutcome& object) {
  return object.has(ReasonCode::not_registered) && object.reasons.size() == 1;
}

bool has_changed_file(const Hashes& then, const Hashes& now) {
  return std::ranges::any_of(
      then, [&](const auto& file) { return now.contains(file.first) && now.at(file.first) != file.second; });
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

}  // namespace rayfit::gui
