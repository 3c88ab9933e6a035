#include "core/io/results/result_reader.h"

#include "core/case/case_file.h"
#include "core/io/formats/distortion_file.h"

namespace rayfit {
namespace {

Uncertainty uncertainty_in(const JsonValue& json) {
  const std::optional<JsonValue> steps = json.find("steps");
  return {json["centre"].numbers(3),
          json["translation_mm"].numbers(3),
          json["rotation_degrees"].numbers(3),
          json["along_first_beam_mm"].number(),
          json["across_first_beam_mm"].number(),
          json["worst_rotation_degrees"].number(),
          steps ? Mat6(steps->matrix(6, 6)) : Mat6::Zero()};
}

/// Release 0.1 gave its reasons no codes, and a later one may have more of them.
std::vector<Reason> reasons_in(const JsonValue& object, Verdict verdict) {
  const ReasonCode unknown = verdict == Verdict::trusted ? ReasonCode::checks_passed : ReasonCode::weak_match;
  const std::vector<JsonValue> codes = object.items_if_any("reason_codes");
  std::vector<Reason> reasons;
  for (const JsonValue& text : object["reasons"].items()) {
    const std::string code = reasons.size() < codes.size() ? codes[reasons.size()].text() : "";
    reasons.push_back({from_name<ReasonCode>(code).value_or(unknown), text.text()});
  }
  return reasons;
}

/// 0 for a measure that an earlier release did not take.
double measure_in(const JsonValue& owner, const char* key) {
  const std::optional<JsonValue> value = owner.find(key);
  return value ? value->number() : 0;
}

NonRigidResidual misfit_in(const JsonValue& json) {
  NonRigidResidual non_rigid{json["gain"].number(), json["mean_mm"].number(), json["most_mm"].number(),
                             json["place"].numbers(3), json["move_mm"].numbers(3)};
  if (const std::optional<JsonValue> at_targets = json.find("at_targets_mm"))
    non_rigid.at_targets_mm = at_targets->number();
  if (const std::optional<JsonValue> unmatched = json.find("unmatched")) non_rigid.unmatched = unmatched->numbers(3);
  if (json.find("fine_gain")) non_rigid.fine = {json["fine_significance"].number(), json["fine_gain"].number()};
  return non_rigid;
}

Evidence evidence_in(const JsonValue& object) {
  const JsonValue json = object["evidence"];
  Evidence evidence{.match = measure_in(json, "match"),
                    .significance = measure_in(json, "significance"),
                    .pixel_mm = measure_in(json, "pixel_mm"),
                    .is_metal = json.find("opacity_per_mm").has_value(),
                    .fine_significance = measure_in(json, "fine_significance"),
                    .rival_ratio = measure_in(json, "rival_ratio"),
                    .mirror_ratio = measure_in(json, "mirror_ratio"),
                    .opacity = measure_in(json, "opacity_per_mm")};
  if (const std::optional<JsonValue> lead = json.find("mirror_lead")) evidence.mirror_lead = lead->number();
  if (const std::optional<JsonValue> non_rigid = json.find("misfit")) evidence.non_rigid = misfit_in(*non_rigid);
  for (const JsonValue& view : json.items_if_any("views"))
    evidence.views.push_back({"", measure_in(view, "match"), measure_in(view, "significance"),
                              measure_in(view, "patches"), measure_in(view, "pull_mm"), measure_in(view, "pull_gain")});
  if (const std::optional<JsonValue> uncertainty = object.find("uncertainty"))
    evidence.uncertainty = uncertainty_in(*uncertainty);
  for (const JsonValue& rival : object["rivals"].items()) {
    evidence.rivals.push_back({rival["world_from_volume"].rigid(), rival["relative_score"].number(),
                               rival["distance_mm"].number(), rival["degrees"].number(),
                               rival.find("is_twin") && rival["is_twin"].flag()});
  }
  if (const std::optional<JsonValue> couch = object.find("couch_correction"))
    evidence.depth_is_weak =
        !couch->find("lateral_mm") || !couch->find("longitudinal_mm") || !couch->find("vertical_mm");
  return evidence;
}

ObjectOutcome object_in(const JsonValue& json) {
  ObjectOutcome object;
  object.name = json["name"].text();
  object.world_from_volume = json["world_from_volume"].rigid();
  object.verdict = json["verdict"].choice<Verdict>();
  object.reasons = reasons_in(json, object.verdict);
  object.score = json["score"].number();
  object.evidence = evidence_in(json);
  object.evidence.depth_is_weak = object.evidence.depth_is_weak || object.has(ReasonCode::weak_depth);
  object.deformation = deformation_in(json);
  for (const JsonValue& form : json.items_if_any("ray_variance")) object.ray_variances.emplace_back(form.matrix(4, 4));
  const std::optional<JsonValue> points = json.find("points");
  if (!points) return object;
  for (const auto& entry : points->json().items()) {
    const JsonValue point(entry.value(), points->place());
    PlacedPoint& placed = object.points[entry.key()] = {point["world"].numbers(3), {}, point["radius_mm"].number()};
    // A pixel is null where a distortion's table does not cover it.
    for (const JsonValue& pixel : point["pixels"].items())
      placed.pixels.push_back(std::ranges::count(pixel.json(), Json()) > 0 ? Vec2::Constant(std::nan(""))
                                                                           : Vec2(pixel.numbers(2)));
  }
  return object;
}

ViewOutcome view_in(const JsonValue& json, const View& view) {
  const std::optional<JsonValue> kind = json.find("camera");
  ViewOutcome used{{json["projection"].matrix(3, 4), view.camera.width(), view.camera.height()},
                   {json["intensity"].choice<Polarity>(), json["log"].flag()},
                   kind ? kind->choice<CameraKind>() : CameraKind::exact,
                   view.distortion};
  if (const std::optional<JsonValue> fitted = json.find("distortion"); fitted && !view.distortion) {
    used.distortion = std::make_shared<Distortion>(distortion_from(*fitted));
    require_size(*used.distortion, view.camera.width(), view.camera.height());
  }
  return used;
}

}  // namespace

std::string changed_input(const JsonValue& result, const Case& input, const Hashes& hashes) {
  const std::vector<JsonValue> stored = result["inputs"].items();
  const Json present = stored_inputs(sources_of(input), hashes);
  for (const Json& file : present) {
    const auto is_it = [&](const JsonValue& then) {
      return then["name"].json() == file["name"] && then["xxh128"].json() == file["xxh128"];
    };
    if (std::ranges::none_of(stored, is_it)) return file["name"];
  }
  // Two files of one name may have changed places. Release 0.1 listed them in another order.
  const bool is_in_this_order = result["objects"].items().at(0).find("reason_codes").has_value();
  return is_in_this_order && result["inputs"].json() != present ? "a file" : "";
}

Deformation deformation_in(const JsonValue& object) {
  const std::optional<JsonValue> deformation = object.find("bend");
  if (!deformation) return {};
  const std::vector<JsonValue> rows = (*deformation)["nodes"].items();
  const int nodes = rows.empty() ? 0 : static_cast<int>(rows[0].items().size());
  return {(*deformation)["nodes"].matrix(3, nodes), (*deformation)["weights"].matrix(3, nodes),
          (*deformation)["affine"].matrix(3, 4)};
}

Outcome read_outcome(const Json& result, const Case& input, const LoadedCase& loaded, const Hashes& hashes) {
  const JsonValue root(result);
  const std::vector<JsonValue> objects = root["objects"].items();
  const std::vector<JsonValue> views = root["views"].items();
  if (objects.size() != loaded.scene.objects.size() || views.size() != loaded.scene.views.size())
    root.refuse("its objects and views are not those of its case");
  Outcome outcome{.seconds = root["seconds"]["registration"].number(), .cancelled = root["cancelled"].flag()};
  for (std::size_t i = 0; i < objects.size(); ++i) {
    ObjectOutcome& object = outcome.objects.emplace_back(object_in(objects[i]));
    object.level_focus = object.world_from_volume;
    object.level_place = object.world_from_volume * loaded.scene.objects[i].volume->centre();
  }
  for (std::size_t i = 0; i < views.size(); ++i) outcome.views.push_back(view_in(views[i], loaded.scene.views[i]));
  for (const JsonValue& view : views) {
    if (const std::optional<JsonValue> camera = view.find("camera_evidence"))
      outcome.cameras.push_back({.name = view["name"].text(),
                                 .significance = measure_in(*camera, "significance"),
                                 .rival_ratio = measure_in(*camera, "rival_ratio"),
                                 .mirror_ratio = measure_in(*camera, "mirror_ratio"),
                                 .deviations = measure_in(*camera, "deviations")});
  }
  for (const JsonValue& warning : root["warnings"].items()) {
    if (std::ranges::count(loaded.warnings, warning.text()) == 0) outcome.notes.push_back(warning.text());
  }
  const std::string changed = changed_input(root, input, hashes);
  for (ObjectOutcome& object : outcome.objects) {
    if (!changed.empty())
      object.cast_doubt(
          {ReasonCode::inputs_changed, fmt::format("Since this result was made, {} has changed.", changed)});
    for (const Reason& doubt : loaded.doubts) {
      if (object.verdict == Verdict::trusted) object.cast_doubt(doubt);
    }
  }
  return outcome;
}

}  // namespace rayfit
