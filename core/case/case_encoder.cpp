#include "core/base/overloaded.h"
#include "core/case/case_json.h"
#include "core/case/settings_json.h"
#include "core/io/formats/segmentation.h"

namespace rayfit {
namespace {

template <class Value>
void put_if_given(Json& owner, const char* key, const std::optional<Value>& value) {
  if (!value) return;
  if constexpr (std::is_enum_v<Value>) {
    owner[key] = name_of(*value);
  } else if constexpr (std::is_base_of_v<Eigen::MatrixBase<Value>, Value>) {
    owner[key] = json_list(*value);
  } else {
    owner[key] = *value;
  }
}

Json encode_form(const PinholeCamera& camera) {
  return {{"K", json_rows(camera.intrinsics)}, {"R", json_rows(camera.rotation)}, {"t", json_list(camera.translation)}};
}

Json encode_form(const DetectorVectors& vectors) {
  return {{"source", json_list(vectors.source)},
          {"detector_centre", json_list(vectors.detector_centre)},
          {"column_step", json_list(vectors.column_step)},
          {"row_step", json_list(vectors.row_step)}};
}

Json encode_form(const NanodrrCamera& camera) {
  return {{"nanodrr",
           {{"sdd", camera.source_to_detector_mm},
            {"delx", camera.pixel_spacing_mm.x()},
            {"dely", camera.pixel_spacing_mm.y()},
            {"x0", camera.principal_offset_mm.x()},
            {"y0", camera.principal_offset_mm.y()},
            {"rotation", json_list(camera.rotation_degrees)},
            {"translation", json_list(camera.translation)},
            {"isocenter", json_list(camera.isocentre)},
            {"orientation", camera.is_from_behind ? "PA" : "AP"}}}};
}

Json encode_form(const PointPairs& pairs) {
  Json list = Json::array();
  for (std::size_t i = 0; i < pairs.pixels.size(); ++i)
    list.push_back({{"world", json_list(pairs.in_world[i])}, {"pixel", json_list(pairs.pixels[i])}});
  return {{"points", list}};
}

Json encode_form(const CArmOverrides& arm) {
  Json json = Json::object();
  put_if_given(json, "primary_degrees", arm.primary_degrees);
  put_if_given(json, "secondary_degrees", arm.secondary_degrees);
  put_if_given(json, "source_to_detector_mm", arm.source_to_detector_mm);
  put_if_given(json, "source_to_isocentre_mm", arm.source_to_isocentre_mm);
  return json;
}

Json encode_form(const SlotOverrides& slot) {
  Json json = Json::object();
  put_if_given(json, "scanner", slot.scanner);
  put_if_given(json, "first_pixel", slot.first_pixel);
  put_if_given(json, "axis_point", slot.axis_point);
  put_if_given(json, "column_direction", slot.column_direction);
  put_if_given(json, "row_direction", slot.row_direction);
  put_if_given(json, "towards_source", slot.towards_source);
  put_if_given(json, "source_to_axis_mm", slot.source_to_axis_mm);
  put_if_given(json, "spacing", slot.spacing);
  return {{"slot", json}};
}

Json encode_trial(const TrialEntry& trial) {
  Json json;
  put_if_given(json, "frame_rate_hz", trial.frame_rate_hz);
  if (trial.first != 0) json["first"] = trial.first;
  put_if_given(json, "last", trial.last);
  return json;
}

/// For the entries that name sources.
struct Encoder {
  const std::function<std::string(const Source&)>& name_for;

  [[nodiscard]] Json object(const ObjectEntry& entry) const {
    Json json;
    if (!entry.name.empty()) json["name"] = entry.name;
    json[entry.options.material ? "mesh" : "volume"] = name_for(entry.volume);
    put_if_given(json, "material", entry.options.material);
    put_if_given(json, "spacing_mm", entry.options.spacing_mm);
    put_if_given(json, "units", entry.options.units);
    if (!entry.options.series.empty()) json["series"] = entry.options.series;
    if (entry.options.flip != std::array<bool, 3>{}) json["flip"] = entry.options.flip;
    if (entry.segmentation) json["segmentation"] = name_for(as_segmentation(*entry.segmentation));
    if (entry.label) json["label"]["file"] = name_for(entry.label->file);
    if (entry.label && !entry.label->values.empty()) json["label"]["values"] = entry.label->values;
    if (entry.region)
      json["region"] = {{"min", json_list(entry.region->min())}, {"max", json_list(entry.region->max())}};
    put_if_given(json, "threshold", entry.threshold);
    if (entry.initial) json["initial"] = pose(*entry.initial);
    if (entry.landmarks) json["landmarks"] = landmarks(*entry.landmarks);
    for (const auto& [frame, key] : entry.key_frames)
      json["key_frames"].emplace_back(Json{{"frame", frame}}).update(pose(key));
    if (entry.truth) json["truth"] = pose(*entry.truth);
    if (entry.points) json["points"] = points(*entry.points);
    if (entry.motion != ObjectMotion::rigid) json["motion"] = name_of(entry.motion);
    for (const ScrewEntry& one : entry.screws) json["screws"].push_back(screw(one));
    if (entry.markers) json["markers"] = markers(*entry.markers);
    return json;
  }

  [[nodiscard]] Json markers(const MarkersEntry& entry) const {
    Json json;
    if (entry.points) json["points"] = points(*entry.points);
    put_if_given(json, "diameter_mm", entry.diameter_mm);
    put_if_given(json, "length_mm", entry.length_mm);
    put_if_given(json, "follow", entry.follow);
    return entry.are_left_out || json.is_null() ? Json(!entry.are_left_out) : json;
  }

  [[nodiscard]] Json screw(const ScrewEntry& entry) const {
    Json json = Json::object();
    if (!entry.name.empty()) json["name"] = entry.name;
    put_if_given(json, "diameter_mm", entry.diameter_mm);
    put_if_given(json, "length_mm", entry.length_mm);
    if (entry.mesh) json["mesh"] = name_for(*entry.mesh);
    if (entry.axis) json["axis"] = Json::array({json_list(entry.axis->entry), json_list(entry.axis->tip)});
    if (entry.plan) json["plan"] = points(*entry.plan);
    for (const auto& [index, ends] : entry.clicks)
      json["clicks"][index] = Json::array({json_list(ends[0]), json_list(ends[1])});
    if (entry.count != 1) json["count"] = entry.count;
    return json;
  }

  [[nodiscard]] Json view(const ViewEntry& entry) const {
    Json json;
    if (!entry.name.empty()) json["name"] = entry.name;
    if (entry.image) json["image"] = name_for(*entry.image);
    if (entry.frames) json["frames"] = frames(*entry.frames);
    put_if_given(json, "frame", entry.frame);
    if (entry.frame_offset != 0) json["frame_offset"] = entry.frame_offset;
    put_if_given(json, "size", entry.size);
    std::visit(
        Overloaded{[](const HeaderCamera&) {},
                   [&](const ProjectionMatrix& matrix) { json["projection"] = json_rows(matrix.pixel_from_world); },
                   [&](const CalibrationFile& file) { json["calibration"] = calibration(file); },
                   [&](const auto& form) { json["calibration"] = encode_form(form); }},
        entry.camera);
    put_if_given(json, "pixel_spacing_mm", entry.pixel_spacing_mm);
    put_if_given(json, "intensity", entry.polarity);
    put_if_given(json, "log", entry.log);
    if (entry.mask) json["mask"] = name_for(*entry.mask);
    if (entry.depth) json["source_to_object_mm"] = {entry.depth->nearest, entry.depth->farthest};
    put_if_given(json, "camera", entry.camera_kind);
    if (entry.fits_distortion) json["distortion"] = "auto";
    if (entry.distortion) json["distortion"] = name_for(*entry.distortion);
    return json;
  }

  [[nodiscard]] Json radiotherapy(const RadiotherapyEntry& entry) const {
    Json json = Json::object();
    if (entry.plan) json["plan"] = name_for(*entry.plan);
    put_if_given(json, "isocentre_mm", entry.isocentre_mm);
    put_if_given(json, "patient_position", entry.position);
    put_if_given(json, "couch_degrees", entry.couch_degrees);
    if (entry.structures) json["structures"] = name_for(*entry.structures);
    if (!entry.contours.empty()) json["contours"] = entry.contours;
    if (!entry.match.empty()) json["match"] = entry.match;
    const RadiotherapyEntry usual;
    if (entry.margin_mm != usual.margin_mm) json["margin_mm"] = entry.margin_mm;
    if (entry.couch_axes != usual.couch_axes) json["couch_axes"] = entry.couch_axes;
    if (entry.tolerance_mm != usual.tolerance_mm) json["tolerance_mm"] = entry.tolerance_mm;
    if (entry.tolerance_degrees != usual.tolerance_degrees) json["tolerance_degrees"] = entry.tolerance_degrees;
    put_if_given(json, "expected", entry.expected);
    if (entry.is_simultaneous) json["simultaneous"] = true;
    return json;
  }

  [[nodiscard]] Json joint(const JointEntry& entry) const {
    Json json{{"name", entry.name},
              {"parent", entry.parent},
              {"child", entry.child},
              {"parent_volume_from_anatomy", anatomy(entry.parent_volume_from_anatomy)},
              {"child_volume_from_anatomy", anatomy(entry.child_volume_from_anatomy)}};
    json[entry.preset ? "preset" : "order"] = entry.preset ? name_of(*entry.preset) : name_of(entry.order);
    if (entry.side != Side::right || entry.preset) json["side"] = name_of(entry.side);
    if (entry.lateral_axis) json["lateral_axis"] = name_of(*entry.lateral_axis);
    if (entry.signs != Vec3::Ones()) json["signs"] = json_list(entry.signs);
    if (entry.negative_elevation) json["negative_elevation"] = true;
    put_if_given(json, "coordinates", entry.coordinates);
    if (const std::optional<ContactEntry>& contact = entry.contact) {
      if (contact->parent_surface) json["contact"]["parent_surface"] = name_for(*contact->parent_surface);
      if (contact->child_surface) json["contact"]["child_surface"] = name_for(*contact->child_surface);
      if (!json.contains("contact")) json["contact"] = true;
    }
    const auto end_json = Overloaded{[](const Vec3& point) { return json_list(point); },
                                     [](const std::string& label) { return Json(label); }};
    for (const auto& [name, ends] : entry.distances)
      json["distances"][name] = {{"parent", std::visit(end_json, ends[0])}, {"child", std::visit(end_json, ends[1])}};
    return json;
  }

  [[nodiscard]] Json anatomy(const AnatomyEntry& entry) const {
    if (const auto* matrix = std::get_if<Mat4>(&entry)) return json_rows(*matrix);
    if (const auto* file = std::get_if<Source>(&entry)) return name_for(*file);
    if (const auto* own = std::get_if<OwnAxes>(&entry))
      return {{"forward", own->forward}, {"up", own->up}, {"origin", json_list(own->origin)}};
    if (const auto* neutral = std::get_if<NeutralFrame>(&entry)) {
      Json json{{"neutral_frame", neutral->frame}};
      if (neutral->file) json["file"] = name_for(*neutral->file);
      return json;
    }
    const auto& [all, origin, along, towards, axes, derived] = std::get<AnatomicalLandmarks>(entry);
    Json json{{"points", points(all)}};
    if (!axes.empty()) json.update({{"origin", origin}, {"along", along}, {"towards", towards}, {"axes", axes}});
    for (const DerivedLandmark& one : derived) json["derived"][one.name][name_of(one.construction)] = one.of;
    return json;
  }

  [[nodiscard]] Json frames(const FramesEntry& entry) const {
    if (const auto* all = std::get_if<Source>(&entry)) return name_for(all->listed_for(Listing::frames));
    Json list = Json::array();
    for (const Source& frame : std::get<std::vector<Source>>(entry)) list.push_back(name_for(frame));
    return list;
  }

  [[nodiscard]] Json pose(const PoseEntry& entry) const {
    const auto* file = std::get_if<PoseFile>(&entry);
    if (file == nullptr) return {{"world_from_volume", json_rows(std::get<Mat4>(entry))}};
    Json json{{"file", name_for(file->file)}};
    if (file->frame != 0) json["frame"] = file->frame;
    std::visit(Overloaded{[](std::monostate) {}, [&](const auto& object) { json["object"] = object; }}, file->object);
    if (file->length_unit != LengthUnit::mm) json["length_unit"] = name_of(file->length_unit);
    if (file->is_in_radians) json["angle_unit"] = "radians";
    return json;
  }

  template <class Point>
  [[nodiscard]] Json points(const PointsEntry<Point>& entry) const {
    if (const auto* file = std::get_if<Source>(&entry)) return name_for(*file);
    Json json = Json::object();
    for (const auto& [label, point] : std::get<1>(entry)) json[label] = json_list(point);
    return json;
  }

  [[nodiscard]] Json landmarks(const LandmarksEntry& entry) const {
    Json json{{"volume", points(entry.volume)}, {"views", Json::array()}};
    for (const auto& seen : entry.views) json["views"].push_back(seen ? points(*seen) : Json());
    return json;
  }

  [[nodiscard]] Json calibration(const CalibrationFile& entry) const {
    Json json{{"file", name_for(entry.file)}};
    put_if_given(json, "index", entry.index);
    put_if_given(json, "origin", entry.origin);
    if (entry.unit != LengthUnit::mm) json["unit"] = name_of(entry.unit);
    return json.size() == 1 ? json["file"] : json;
  }
};

}  // namespace

Json encode_case(const Case& input, const std::function<std::string(const Source&)>& name_for) {
  const Encoder encoder{name_for};
  Json json;
  if (!input.schema.empty()) json["$schema"] = input.schema;
  json["rayfit_case"] = kCaseVersion;
  for (const ObjectEntry& object : input.objects) json["objects"].push_back(encoder.object(object));
  for (const ViewEntry& view : input.views) json["views"].push_back(encoder.view(view));
  if (input.radiotherapy) json["radiotherapy"] = encoder.radiotherapy(*input.radiotherapy);
  for (const JointEntry& joint : input.joints) json["joints"].push_back(encoder.joint(joint));
  if (const Json trial = encode_trial(input.trial); !trial.is_null()) json["trial"] = trial;
  if (input.settings != Settings{}) json["settings"] = chosen_settings_json(input.settings);
  return json;
}

Json encode_case(const Case& input, const Path& folder) {
  return encode_case(input, [&](const Source& source) { return source.name_in(folder); });
}

}  // namespace rayfit
