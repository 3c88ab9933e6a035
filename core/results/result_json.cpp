#include "core/results/result_json.h"

#include "core/base/version.h"
#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/case/settings_json.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/text.h"
#include "core/results/evidence_json.h"
#include "core/results/screw_json.h"

namespace rayfit {
namespace {

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json set_up_json(const TreatmentSetUp& plan) {
  return {{"patient_position", name_of(plan.position)},
          {"isocentre_mm", json_list(plan.isocentre)},
          {"couch_degrees", plan.couch_degrees}};
}

Json couch_json(const Correction& correction) {
  Json json{{"frame", "IEC 61217 patient support"},
            {"convention", kCouchConvention},
            {"degrees_of_freedom", correction.freedom},
            {"trusted", correction.is_trusted}};
  json.update(set_up_json(correction.plan));
  for (std::size_t i = 0; i < kCouchAxes.size(); ++i) {
    json[fmt::format("{}_{}", kCouchAxes[i].name, kCouchAxes[i].unit)] = or_null(correction.values[i]);
  }
  json.update({{"half_widths", correction.half_widths ? json_list(*correction.half_widths) : Json()},
               {"rotation_left_degrees", correction.left_degrees ? json_list(*correction.left_degrees) : Json()},
               {"tolerance_mm", correction.tolerance_mm},
               {"tolerance_degrees", correction.tolerance_degrees},
               {"within_tolerance", or_null(correction.is_within_tolerance())},
               {"imaged", correction.imaged},
               {"machine", correction.machine},
               {"expected", correction.expected ? json_list(*correction.expected) : Json()},
               {"on_the_bone", correction.of_bone ? json_list(*correction.of_bone) : Json()}});
  for (const std::optional<double>& readout : correction.new_readouts) json["new_readouts"].push_back(or_null(readout));
  return json;
}

Json relative_json(const RelativePose& relative) {
  return {{"reference", relative.reference},
          {"reference_from_piece", json_rows(relative.reference_from_piece.matrix())},
          {"centre", json_list(relative.centre)},
          {"translation_mm", json_list(relative.translation_mm)},
          {"rotation_degrees", json_list(relative.rotation_degrees)},
          {"translation_half_widths_mm", json_list(relative.translation_half_widths_mm)},
          {"rotation_half_widths_degrees", json_list(relative.rotation_half_widths_degrees)},
          {"verdict", name_of(relative.verdict)}};
}

Json joint_json(const JointPose& joint) {
  const std::optional<Vec6>& within = joint.half_widths;
  return {{"name", joint.name},
          {"verdict", name_of(joint.verdict)},
          {"reason", joint.reason},
          {"order", name_of(joint.order)},
          {"angle_names", joint.angle_names},
          {"translation_mm", json_list(joint.values.head<3>())},
          {"angles_degrees", json_list(joint.values.tail<3>())},
          {"translation_half_widths_mm", within ? json_list(within->head<3>()) : Json()},
          {"angle_half_widths_degrees", within ? json_list(within->tail<3>()) : Json()}};
}

Json object_json(const Result& result, std::size_t index) {
  const ObjectOutcome& object = result.outcome.objects[index];
  Json json{{"name", object.name},
            {"world_from_volume", json_rows(object.world_from_volume.matrix())},
            {"verdict", name_of(object.verdict)},
            {"reasons", object.texts()},
            {"reason_codes", object.codes()},
            {"score", object.score},
            {"error_bound_mm", object.error_bound_mm()},
            {"error_bound_covers", object.error_bound_covers()},
            {"projection_from_volume", Json::array()}};
  json.update(evidence_json(object.evidence));
  for (const ViewOutcome& view : result.outcome.views) {
    json["projection_from_volume"].push_back(
        json_rows(Mat34(view.camera.projection() * object.world_from_volume.matrix())));
  }
  for (const Mat4& form : object.ray_variances) json["ray_variance"].push_back(json_rows(form));
  for (const auto& [label, point] : object.points) {
    Json& entry = json["points"][label] = {{"world", json_list(point.world)},
                                           {"pixels", Json::array()},
                                           {"radius_mm", point.radius_mm},
                                           {"verdict", name_of(point.verdict)}};
    for (const Vec2& pixel : point.pixels) entry["pixels"].push_back(json_list(pixel));
  }
  if (const Deformation& deformation = object.deformation; !deformation.is_none())
    json["bend"] = {{"nodes", json_rows(deformation.nodes)},
                    {"weights", json_rows(deformation.weights)},
                    {"affine", json_rows(deformation.affine)}};
  if (const std::optional<Correction> correction = result.correction(index))
    json["couch_correction"] = couch_json(*correction);
  if (const std::optional<RelativePose> relative = result.relative(index))
    json["relative_pose"] = relative_json(*relative);
  for (const ScrewOutcome& screw : object.screws) json["screws"].push_back(screw_json(screw));
  return json;
}

Json slot_json(const Camera& camera, const SlotGeometry& slot) {
  Json json{{"travel", name_of(camera.travel())},
            {"towards_source", json_list(Vec3(Vec3::Zero() - camera.axis()))},
            {"source_to_axis_mm", slot.source_to_axis_mm},
            {"spacing", name_of(slot.spacing)},
            {"fitted", Json::array()}};
  if (slot.fits_side) json["fitted"].push_back("towards_source");
  if (slot.fits_distance) json["fitted"].push_back("source_to_axis_mm");
  if (slot.fits_spacing) json["fitted"].push_back("spacing");
  return json;
}

Json view_json(const std::string& name, const ViewOutcome& view) {
  Json json{{"name", name},
            {"size", {view.camera.width(), view.camera.height()}},
            {"projection", json_rows(view.camera.projection())},
            {"intensity", name_of(view.intensity.polarity)},
            {"log", view.intensity.log}};
  if (view.slot) json["slot"] = slot_json(view.camera, *view.slot);
  return json;
}

}  // namespace

Json stored_case(const Case& input, const Path& folder) {
  Json document = encode_case(input, folder);
  document["settings"] = settings_json(input.settings);
  return document;
}

Json objects_json(const Result& result) {
  Json objects = Json::array();
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) objects.push_back(object_json(result, i));
  return objects;
}

Json views_json(const Result& result) {
  const Outcome& outcome = result.outcome;
  Json views = Json::array();
  for (std::size_t i = 0; i < outcome.views.size(); ++i) {
    const ViewOutcome& used = outcome.views[i];
    Json& view = views.emplace_back(view_json(result.loaded.scene.views[i].name, used));
    view["camera"] = name_of(used.camera_kind);
    if (used.distortion && !used.distortion->is_table()) view["distortion"] = distortion_json(*used.distortion);
    if (outcome.cameras.empty()) continue;
    const CameraEvidence& camera = outcome.cameras[i];
    view["camera_evidence"] = {{"significance", camera.significance},
                               {"rival_ratio", camera.rival_ratio},
                               {"mirror_ratio", camera.mirror_ratio},
                               {"deviations", camera.deviations}};
  }
  return views;
}

Json result_json(const Result& result, const Path& folder) {
  const Outcome& outcome = result.outcome;
  Json json{{"rayfit_result", kResultVersion},
            {"version", kVersion},
            {"device", result.device},
            {"hardware", result.hardware},
            {"cancelled", outcome.cancelled},
            {"objects", objects_json(result)},
            {"views", views_json(result)},
            {"warnings", result.loaded.warnings},
            {"assumptions", result.loaded.assumptions},
            {"seconds", {{"load", result.load_seconds}, {"registration", outcome.seconds}}},
            {"stages", Json::object()},
            {"case", stored_case(result.input, folder)},
            {"inputs", stored_inputs(sources_of(result.input), result.input_hashes)}};
  for (const JointPose& joint : result.joints()) json["joints"].push_back(joint_json(joint));
  for (const std::string& note : outcome.notes) json["warnings"].push_back(note);
  for (const auto& [stage, cost] : outcome.stages)
    json["stages"][stage] = {{"evaluations", cost.evaluations}, {"seconds", cost.seconds}};
  return json;
}

Json info_json(const LoadedCase& loaded) {
  Json json{{"objects", Json::array()},
            {"views", Json::array()},
            {"warnings", loaded.warnings},
            {"assumptions", loaded.assumptions}};
  if (loaded.plan) json["set_up"] = set_up_json(*loaded.plan);
  for (const Structure& structure : loaded.structures) {
    json["structures"].push_back({{"name", structure.name},
                                  {"cubic_cm", structure.cubic_cm},
                                  {"centroid", json_list(structure.centroid)},
                                  {"matched", structure.is_matched}});
  }
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    const Object& object = loaded.scene.objects[i];
    const Volume& volume = *object.volume;
    json["objects"].push_back(
        {{"name", object.name},
         {"size", volume.size},
         {"spacing_mm", json_list(volume.spacing())},
         {"units", name_of(volume.units)},
         {"volume_from_voxel", json_rows(volume.volume_from_voxel.matrix())},
         {"world_from_volume", object.initial_pose ? json_rows(object.initial_pose->matrix()) : Json()},
         {"start_from", object.initial_pose ? Json(loaded.objects[i].initial_origin) : Json()}});
    for (const Marker& marker : object.markers.all)
      json["objects"].back()["markers"][marker.name] = json_list(marker.place);
    for (const Screw& screw : object.screws) {
      json["objects"].back()["screws"].push_back(
          {{"name", screw.name},
           {"diameter_mm", screw.diameter_mm},
           {"length_mm", or_null(screw.length_mm)},
           {"plan", screw.plan ? Json::array({json_list(screw.plan->entry), json_list(screw.plan->tip)}) : Json()}});
    }
  }
  for (std::size_t i = 0; i < loaded.calibrations.size(); ++i) {
    const View& view = loaded.scene.views[i];
    Json& entry = json["views"].emplace_back(view_json(view.name, outcome_of(view)));
    entry["intensity_is_guess"] = view.polarity_is_guess;
    entry["source"] = json_list(view.camera.source());
    entry["source_to_object_mm"] = {view.depth.nearest, view.depth.farthest};
    entry["camera_from"] = loaded.calibrations[i].origins;
  }
  return json;
}

}  // namespace rayfit
