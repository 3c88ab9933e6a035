#include "core/workflow/live/answer_messages.h"

namespace rayfit {
namespace {

igtl::Stamp stamp_of(const Answer& answer) { return answer.stamp.value_or(igtl::stamp_of(answer.time)); }

std::string one_line(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

/// A `STRING` is short, so with many objects or points the answer gives up what matters least.
std::string shortened(Json json) {
  const std::array<std::vector<std::string>, 3> stages{
      {{"name", "verdict", "world_from_volume", "tolerance", "error_bound_mm", "error_bound_covers", "reason_codes",
        "points", "reasons", "score", "couch_correction", "relative_pose"},
       {"name", "verdict", "world_from_volume", "tolerance", "error_bound_mm", "error_bound_covers", "reason_codes"},
       {"name", "verdict", "tolerance"}}};
  std::string text = one_line(json);
  for (const auto* kept = stages.begin(); kept != stages.end() && text.size() > igtl::kLongestString; ++kept) {
    for (Json& object : json["objects"]) {
      Json brief;
      for (const std::string& key : *kept) {
        if (object.contains(key)) brief[key] = object[key];
      }
      object = brief;
    }
    if (kept == &stages.back()) json.erase("views");
    json["shortened"] = true;
    text = one_line(json);
  }
  return text;
}

}  // namespace

void check_message_names(const Case& input, bool takes_images) {
  const auto check = [&](const std::string& name) {
    if (name.size() > igtl::kLongestName)
      refuse(input.file, R"(OpenIGTLink allows names of {} bytes, so '{}' needs a shorter "name")", igtl::kLongestName,
             name);
    if (name == "rayfit" || name.starts_with("rayfit-"))
      refuse(input.file, R"('{}' needs another "name", as the answers are called so)", name);
  };
  std::ranges::for_each(input.object_names(), check);
  if (takes_images) std::ranges::for_each(input.view_names(), check);
}

std::string messages_of(const Answer& answer, const Case& input) {
  const igtl::Stamp stamp = stamp_of(answer);
  std::string messages;
  std::vector<igtl::Point> points;
  for (const ObjectOutcome& found : answer.outcome.objects) {
    if (found.as_pose_alone().verdict == Verdict::trusted)
      messages += igtl::transform_message(found.name, stamp, found.world_from_volume);
    for (const auto& [label, point] : found.points) {
      if (point.verdict == Verdict::trusted) points.push_back({label, found.name, point.world, point.radius_mm});
    }
  }
  // An empty list takes away those that are trusted no more.
  if (std::ranges::any_of(answer.loaded->scene.objects, [](const Object& object) { return !object.points.empty(); }))
    messages += igtl::point_message("rayfit-points", stamp, points);
  return messages + igtl::string_message("rayfit", stamp, shortened(answer_json(answer, input)));
}

std::string messages_of(std::span<const ColourImage> overlays, const Answer& answer) {
  std::string messages;
  for (std::size_t i = 0; i < overlays.size(); ++i)
    messages += igtl::image_message(fmt::format("rayfit-overlay{}", i), stamp_of(answer), overlays[i]);
  return messages;
}

}  // namespace rayfit
