#include "core/results/result_reader.h"

#include "core/case/case_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/results/evidence_json.h"
#include "core/results/screw_json.h"

namespace rayfit {
namespace {

/// A later release may have more codes.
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

ObjectOutcome object_in(const JsonValue& json) {
  ObjectOutcome object;
  object.name = json["name"].text();
  object.world_from_volume = json["world_from_volume"].rigid();
  object.verdict = json["verdict"].choice<Verdict>();
  object.reasons = reasons_in(json, object.verdict);
  object.score = json["score"].number();
  object.evidence = evidence_in(json);
  // Before the evidence held this, it showed only in a reason, or in a couch correction that left an axis out.
  const std::optional<JsonValue> couch = json.find("couch_correction");
  object.evidence.depth_is_weak |=
      object.has(ReasonCode::weak_depth) ||
      (couch && (!couch->find("lateral_mm") || !couch->find("longitudinal_mm") || !couch->find("vertical_mm")));
  object.deformation = deformation_in(json);
  for (const JsonValue& form : json.items_if_any("ray_variance")) object.ray_variances.emplace_back(form.matrix(4, 4));
  for (const JsonValue& screw : json.items_if_any("screws")) {
    const auto verdict = screw["verdict"].choice<Verdict>();
    object.screws.push_back({{verdict, reasons_in(screw, verdict)},
                             screw["name"].text(),
                             screw["diameter_mm"].number(),
                             placed_screw_in(screw)});
  }
  const std::optional<JsonValue> points = json.find("points");
  if (!points) return object;
  for (const auto& entry : points->json().items()) {
    const JsonValue point(entry.value(), points->place());
    PlacedPoint& placed =
        object.points[entry.key()] = {point["world"].numbers(3),
                                      {},
                                      point["radius_mm"].number(),
                                      point.find("verdict") ? point["verdict"].choice<Verdict>() : object.verdict};
    // A pixel is null where a distortion's table does not cover it.
    for (const JsonValue& pixel : point["pixels"].items())
      placed.pixels.push_back(std::ranges::count(pixel.json(), Json()) > 0 ? Vec2::Constant(std::nan(""))
                                                                           : Vec2(pixel.numbers(2)));
  }
  return object;
}

ViewOutcome view_in(const JsonValue& json, const View& view) {
  const std::optional<JsonValue> kind = json.find("camera");
  ViewOutcome used{view.camera.with_projection(json["projection"].matrix(3, 4)),
                   {json["intensity"].choice<Polarity>(), json["log"].flag()},
                   kind ? kind->choice<CameraKind>() : CameraKind::exact,
                   view.distortion,
                   view.slot};
  if (const std::optional<JsonValue> slot = json.find("slot"); slot && used.slot) {
    used.slot->source_to_axis_mm = (*slot)["source_to_axis_mm"].number();
    used.slot->is_fitted = true;
    used.slot->spacing = (*slot)["spacing"].choice<SlotSpacing>();
  }
  if (const std::optional<JsonValue> fitted = json.find("distortion"); fitted && !view.distortion) {
    used.distortion = std::make_shared<Distortion>(distortion_from(*fitted));
    require_size(*used.distortion, view.camera.width(), view.camera.height());
  }
  return used;
}

}  // namespace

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
  const std::optional<Diagnostic> changed = changed_inputs(input, hashes);
  for (ObjectOutcome& object : outcome.objects) {
    if (changed) object.cast_doubt({ReasonCode::inputs_changed, changed->cause});
    for (const Reason& doubt : loaded.doubts) {
      if (object.verdict == Verdict::trusted) object.cast_doubt(doubt);
    }
  }
  return outcome;
}

}  // namespace rayfit
