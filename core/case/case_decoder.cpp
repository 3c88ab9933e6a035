#include <algorithm>
#include <limits>

#include "core/case/case_json.h"
#include "core/case/settings_json.h"
#include "core/io/formats/label_names.h"

// This sees to keys and types. Values are for `validate` to judge.
namespace rayfit {
namespace {

/// `read(value)`, if the key is there.
template <class Read>
auto if_given(const JsonValue& owner, const char* key, const Read& read) {
  const std::optional<JsonValue> value = owner.find(key);
  return value ? std::optional(std::invoke(read, *value)) : std::nullopt;
}

int integer(const JsonValue& value) { return value.whole(0, std::numeric_limits<int>::max()); }

template <int Size>
Eigen::Vector<double, Size> vector_of(const JsonValue& value) {
  return value.numbers(Size);
}

std::string name_of_entry(const JsonValue& entry) {
  const std::optional<JsonValue> name = entry.find("name");
  if (name && name->text().empty()) name->refuse("a name must not be empty");
  return name ? name->text() : "";
}

NanodrrCamera decode_nanodrr(const JsonValue& form) {
  form.allow_keys({"sdd", "delx", "dely", "x0", "y0", "rotation", "translation", "isocenter", "orientation"});
  return {form["sdd"].number(),
          {form["delx"].number(), form["dely"].number()},
          {if_given(form, "x0", &JsonValue::number).value_or(0), if_given(form, "y0", &JsonValue::number).value_or(0)},
          form["rotation"].numbers(3),
          form["translation"].numbers(3),
          form["isocenter"].numbers(3),
          form.find("orientation") && form["orientation"].one_of({"AP", "PA"}) == 1};
}

SlotOverrides decode_slot(const JsonValue& form) {
  if (form.json().is_string()) return {form.choice<SlotScanner>()};
  form.allow_keys({"scanner", "first_pixel", "column_direction", "row_direction", "towards_source", "source_to_axis_mm",
                   "spacing", "axis_point"});
  return {if_given(form, "scanner", &JsonValue::choice<SlotScanner>),
          if_given(form, "first_pixel", vector_of<3>),
          if_given(form, "column_direction", vector_of<3>),
          if_given(form, "row_direction", vector_of<3>),
          if_given(form, "towards_source", vector_of<3>),
          if_given(form, "source_to_axis_mm", &JsonValue::number),
          if_given(form, "spacing", &JsonValue::choice<SlotSpacing>),
          if_given(form, "axis_point", vector_of<3>)};
}

std::vector<std::string> names_in(const JsonValue& object) {
  if (!object.json().is_object()) object.refuse("expected an object, with an entry under each name");
  std::vector<std::string> names;
  for (const auto& item : object.json().items()) names.push_back(item.key());
  return names;
}

std::vector<DerivedLandmark> decode_derived(const JsonValue& all) {
  std::vector<DerivedLandmark> derived;
  for (const std::string& name : names_in(all)) {
    const JsonValue recipe = all[name];
    recipe.allow_keys(names_of<Construction>());
    if (recipe.json().size() != 1) recipe.refuse("expected one of midpoint, sphere and cylinder");
    const std::string kind = names_in(recipe)[0];
    DerivedLandmark& one = derived.emplace_back(DerivedLandmark{name, from_name<Construction>(kind).value()});
    for (const JsonValue& label : recipe[kind].json().is_array() ? recipe[kind].items() : std::vector{recipe[kind]})
      one.of.push_back(label.text());
  }
  return derived;
}

std::vector<DistanceEntry> decode_distances(const JsonValue& all) {
  const auto end_of = [](const JsonValue& end) -> std::variant<Vec3, std::string> {
    if (end.json().is_string()) return end.text();
    return vector_of<3>(end);
  };
  std::vector<DistanceEntry> distances;
  for (const std::string& name : names_in(all)) {
    all[name].allow_keys({"parent", "child"});
    distances.push_back({name, {end_of(all[name]["parent"]), end_of(all[name]["child"])}});
  }
  return distances;
}

PointPairs decode_point_pairs(const JsonValue& list) {
  PointPairs pairs;
  for (const JsonValue& pair : list.items()) {
    pair.allow_keys({"world", "pixel"});
    pairs.in_world.emplace_back(pair["world"].numbers(3));
    pairs.pixels.emplace_back(pair["pixel"].numbers(2));
  }
  return pairs;
}

VolumeOptions decode_volume_options(const JsonValue& object) {
  VolumeOptions options{.spacing_mm = if_given(object, "spacing_mm", vector_of<3>)};
  options.material = if_given(object, "material", &JsonValue::choice<Material>);
  if (options.material && !object.find("mesh")) object.refuse(R"("material" is for a "mesh")");
  if (object.find("mesh")) options.material = options.material.value_or(Material::metal);
  if (const auto units = object.find("units")) options.units = units->choice_or_auto<Units>();
  if (const auto series = object.find("series"))
    options.series = series->json().is_number() ? series->json().dump() : series->text();
  if (const auto flip = object.find("flip")) {
    const std::vector<JsonValue> flags = flip->items();
    if (flags.size() != 3) flip->refuse("expected true or false for each of the three axes");
    std::ranges::transform(flags, options.flip.begin(), &JsonValue::flag);
  }
  return options;
}

TrialEntry decode_trial(const JsonValue& trial) {
  trial.allow_keys({"frame_rate_hz", "first", "last"});
  return {if_given(trial, "frame_rate_hz", &JsonValue::number), if_given(trial, "first", integer).value_or(0),
          if_given(trial, "last", integer)};
}

/// For the entries that name sources.
class Decoder {
 public:
  Decoder(Path folder, std::span<const Source> arrays) : folder_(std::move(folder)) {
    for (const Source& array : arrays) arrays_.emplace(array.path().string(), array);
  }

  [[nodiscard]] ObjectEntry object(const JsonValue& json) const {
    json.allow_keys({"name",   "volume", "mesh",   "material",  "initial", "spacing_mm",  "units",
                     "series", "label",  "region", "threshold", "flip",    "landmarks",   "key_frames",
                     "truth",  "points", "motion", "screws",    "markers", "segmentation"});
    if (json.find("mesh") && json.find("volume")) json.refuse(R"(give a "volume" or a "mesh", not both)");
    ObjectEntry entry{name_of_entry(json),
                      source_if_given(json, json.find("mesh") ? "mesh" : "volume").value_or(Source()),
                      decode_volume_options(json)};
    if (const auto label = json.find("label")) {
      label->allow_keys({"file", "values", "each"});
      entry.label = labels((*label)["file"], label->items_if_any("values"));
    }
    entry.segmentation = source_if_given(json, "segmentation");
    if (const auto region = json.find("region")) {
      region->allow_keys({"min", "max"});
      entry.region.emplace(vector_of<3>((*region)["min"]), vector_of<3>((*region)["max"]));
    }
    entry.threshold = if_given(json, "threshold", &JsonValue::number);
    if (const auto initial = json.find("initial")) entry.initial = pose(*initial);
    if (const auto given = json.find("landmarks")) entry.landmarks = landmarks(*given);
    for (const JsonValue& key : json.items_if_any("key_frames")) {
      if (!entry.key_frames.emplace(integer(key["frame"]), pose(key)).second)
        key.refuse("this frame has a key already");
    }
    if (const auto truth = json.find("truth")) entry.truth = pose(*truth);
    if (const auto given = json.find("points")) entry.points = points<Vec3>(*given);
    entry.motion = if_given(json, "motion", &JsonValue::choice<ObjectMotion>).value_or(entry.motion);
    for (const JsonValue& one : json.items_if_any("screws")) entry.screws.push_back(screw(one));
    if (const auto given = json.find("markers")) entry.markers = markers(*given);
    return entry;
  }

  /// The object, or with "each" one for each of its labels.
  [[nodiscard]] std::vector<ObjectEntry> objects(const JsonValue& json) const {
    const std::optional<JsonValue> label = json.find("label");
    if (!label || !if_given(*label, "each", &JsonValue::flag).value_or(false)) return {object(json)};
    const std::vector<JsonValue> values = label->items_if_any("values");
    if (values.empty()) label->refuse(R"("each" needs the "values" that are to be objects)");
    std::vector<ObjectEntry> pieces;
    for (const JsonValue& value : values) {
      Json alone = json.json();
      alone["label"]["values"] = Json::array({value.json()});
      ObjectEntry& piece = pieces.emplace_back(object(JsonValue(alone, json.place())));
      const std::string own = value.json().is_string() ? value.text() : fmt::format("label{}", integer(value));
      piece.name = piece.name.empty() ? own : fmt::format("{}-{}", piece.name, own);
    }
    return pieces;
  }

  [[nodiscard]] ViewEntry view(const JsonValue& json) const {
    json.allow_keys({"name", "image", "frame", "frames", "size", "projection", "calibration", "pixel_spacing_mm",
                     "intensity", "log", "mask", "source_to_object_mm", "camera", "distortion", "frame_offset"});
    ViewEntry entry{.name = name_of_entry(json),
                    .image = source_if_given(json, "image"),
                    .frame = if_given(json, "frame", integer),
                    .camera = camera(json),
                    .pixel_spacing_mm = if_given(json, "pixel_spacing_mm", vector_of<2>),
                    .mask = source_if_given(json, "mask")};
    if (const auto given = json.find("frames")) entry.frames = frames(*given);
    entry.frame_offset = if_given(json, "frame_offset", integer).value_or(0);
    if (const auto size = json.find("size")) {
      if (size->items().size() != 2) size->refuse("expected a width and a height");
      entry.size = {integer(size->items()[0]), integer(size->items()[1])};
    }
    if (const auto intensity = json.find("intensity")) entry.polarity = intensity->choice_or_auto<Polarity>();
    if (const auto log = json.find("log"); log && log->json() != "auto") entry.log = log->flag();
    if (const auto range = if_given(json, "source_to_object_mm", vector_of<2>)) entry.depth = {range->x(), range->y()};
    entry.camera_kind = if_given(json, "camera", &JsonValue::choice<CameraKind>);
    entry.fits_distortion = json.find("distortion") && json["distortion"].text() == "auto";
    if (!entry.fits_distortion) entry.distortion = source_if_given(json, "distortion");
    return entry;
  }

  [[nodiscard]] RadiotherapyEntry radiotherapy(const JsonValue& json) const {
    json.allow_keys({"plan", "isocentre_mm", "patient_position", "couch_degrees", "structures", "contours", "match",
                     "margin_mm", "couch_axes", "tolerance_mm", "tolerance_degrees", "expected", "simultaneous"});
    RadiotherapyEntry entry{source_if_given(json, "plan"), if_given(json, "isocentre_mm", vector_of<3>),
                            if_given(json, "patient_position", &JsonValue::choice<PatientPosition>),
                            if_given(json, "couch_degrees", &JsonValue::number), source_if_given(json, "structures")};
    std::ranges::transform(json.items_if_any("contours"), std::back_inserter(entry.contours), &JsonValue::text);
    entry.match = if_given(json, "match", &JsonValue::text).value_or("");
    entry.margin_mm = if_given(json, "margin_mm", &JsonValue::number).value_or(entry.margin_mm);
    entry.couch_axes = if_given(json, "couch_axes", integer).value_or(entry.couch_axes);
    entry.tolerance_mm = if_given(json, "tolerance_mm", &JsonValue::number).value_or(entry.tolerance_mm);
    entry.tolerance_degrees = if_given(json, "tolerance_degrees", &JsonValue::number).value_or(entry.tolerance_degrees);
    if (const auto expected = json.find("expected")) {
      const int count = expected->items().size() == 3 ? 3 : 6;
      entry.expected.emplace(Vec6::Zero()).head(count) = expected->numbers(count);
    }
    entry.is_simultaneous = if_given(json, "simultaneous", &JsonValue::flag).value_or(false);
    return entry;
  }

  [[nodiscard]] JointEntry joint(const JsonValue& json) const {
    json.allow_keys({"name", "parent", "child", "parent_volume_from_anatomy", "child_volume_from_anatomy", "order",
                     "side", "lateral_axis", "signs", "coordinates", "negative_elevation", "preset", "contact",
                     "distances"});
    JointEntry entry{json["name"].text(), json["parent"].text(), json["child"].text(),
                     anatomy(json["parent_volume_from_anatomy"]), anatomy(json["child_volume_from_anatomy"])};
    entry.order = if_given(json, "order", &JsonValue::choice<AxisOrder>).value_or(entry.order);
    entry.side = if_given(json, "side", &JsonValue::choice<Side>).value_or(entry.side);
    entry.lateral_axis = if_given(json, "lateral_axis", &JsonValue::choice<Axis>);
    entry.signs = if_given(json, "signs", vector_of<3>).value_or(entry.signs);
    entry.negative_elevation = if_given(json, "negative_elevation", &JsonValue::flag).value_or(false);
    if (const auto names = json.find("coordinates")) {
      if (names->items().size() != 6) names->refuse(R"(expected six names, with "" for those to leave out)");
      std::ranges::transform(names->items(), entry.coordinates.emplace().begin(), &JsonValue::text);
    }
    entry.preset = if_given(json, "preset", &JsonValue::choice<JointPreset>);
    if (entry.preset && !json.find("side")) json.refuse(R"(a preset needs the "side")");
    for (const char* key : {"order", "lateral_axis", "signs", "negative_elevation"}) {
      if (entry.preset && json.find(key)) json[key].refuse("the preset settles this; leave one of the two out");
    }
    if (const auto given = json.find("contact")) entry.contact = contact(*given);
    if (const auto given = json.find("distances")) entry.distances = decode_distances(*given);
    return entry;
  }

 private:
  [[nodiscard]] MarkersEntry markers(const JsonValue& json) const {
    if (json.json().is_boolean()) return {.are_left_out = !json.flag()};
    if (json.json().is_string()) return {.points = source(json)};
    json.allow_keys({"points", "diameter_mm", "length_mm", "follow"});
    return {false, if_given(json, "points", [this](const JsonValue& given) { return points<Vec3>(given); }),
            if_given(json, "diameter_mm", &JsonValue::number), if_given(json, "length_mm", &JsonValue::number),
            if_given(json, "follow", &JsonValue::flag)};
  }

  [[nodiscard]] ScrewEntry screw(const JsonValue& json) const {
    json.allow_keys({"name", "diameter_mm", "length_mm", "mesh", "axis", "plan", "clicks", "count"});
    ScrewEntry entry{name_of_entry(json), if_given(json, "diameter_mm", &JsonValue::number),
                     if_given(json, "length_mm", &JsonValue::number), source_if_given(json, "mesh")};
    if (const auto axis = json.find("axis")) {
      const Eigen::MatrixXd ends = axis->matrix(2, 3);
      entry.axis = {ends.row(0).transpose(), ends.row(1).transpose()};
    }
    if (const auto plan = json.find("plan")) entry.plan = points<Vec3>(*plan);
    const std::vector<JsonValue> clicks = json.items_if_any("clicks");
    for (int view = 0; view < std::ssize(clicks); ++view) {
      if (clicks[view].json().is_null()) continue;
      const Eigen::MatrixXd ends = clicks[view].matrix(2, 2);
      entry.clicks[view] = {ends.row(0).transpose(), ends.row(1).transpose()};
    }
    entry.count = if_given(json, "count", integer).value_or(entry.count);
    return entry;
  }

  [[nodiscard]] AnatomyEntry anatomy(const JsonValue& json) const {
    if (json.json().is_string()) return source(json);
    if (!json.json().is_object()) return Mat4(json.matrix(4, 4));
    if (json.find("forward") || json.find("up")) {
      json.allow_keys({"forward", "up", "origin"});
      return OwnAxes{json["forward"].text(), json["up"].text(),
                     if_given(json, "origin", vector_of<3>).value_or(Vec3::Zero())};
    }
    if (json.find("neutral_frame")) {
      json.allow_keys({"neutral_frame", "file"});
      return NeutralFrame{source_if_given(json, "file"), integer(json["neutral_frame"])};
    }
    json.allow_keys({"points", "origin", "along", "towards", "axes", "derived", "forward", "up", "neutral_frame"});
    const auto label = [&](const char* key) { return if_given(json, key, &JsonValue::text).value_or(""); };
    return AnatomicalLandmarks{points<Vec3>(json["points"]),
                               label("origin"),
                               label("along"),
                               label("towards"),
                               label("axes"),
                               if_given(json, "derived", decode_derived).value_or(std::vector<DerivedLandmark>())};
  }

  [[nodiscard]] std::optional<ContactEntry> contact(const JsonValue& json) const {
    if (json.json().is_boolean()) return json.flag() ? std::optional(ContactEntry{}) : std::nullopt;
    json.allow_keys({"parent_surface", "child_surface"});
    return ContactEntry{source_if_given(json, "parent_surface"), source_if_given(json, "child_surface")};
  }

  [[nodiscard]] Source source(const JsonValue& json) const {
    const std::string name = json.text();
    if (name.empty() || name.find('\0') != std::string::npos) json.refuse("expected the name of a file or folder");
    const auto array = arrays_.find(name);
    return array != arrays_.end() ? array->second : Source::named_in(folder_, name);
  }

  [[nodiscard]] std::optional<Source> source_if_given(const JsonValue& owner, const char* key) const {
    return if_given(owner, key, [this](const JsonValue& json) { return source(json); });
  }

  /// TotalSegmentator writes one map, or a folder with a mask for each name.
  [[nodiscard]] LabelEntry labels(const JsonValue& file, std::span<const JsonValue> values) const {
    LabelEntry entry{source(file), {}};
    for (const JsonValue& value : values) {
      if (!value.json().is_string()) {
        entry.values.push_back(integer(value));
        continue;
      }
      if (entry.file.is_folder()) {
        if (values.size() > 1) value.refuse(R"(a folder of masks gives one name to an object; add "each": true)");
        return {Source::named_in(folder_, fmt::format("{}/{}.nii.gz", file.text(), value.text())), {}};
      }
      const NamedLabel label = at_place(value.place(), [&] { return label_named(entry.file, value.text()); });
      entry.values.push_back(label.value);
      entry.has_names = label.is_assumed;
    }
    return entry;
  }

  [[nodiscard]] FramesEntry frames(const JsonValue& json) const {
    if (!json.json().is_array()) return source(json);
    std::vector<Source> list;
    for (const JsonValue& item : json.items()) list.push_back(source(item));
    return list;
  }

  [[nodiscard]] PoseEntry pose(const JsonValue& json) const {
    json.allow_keys({"world_from_volume", "file", "frame", "object", "length_unit", "angle_unit"});
    if (!json.find("file")) return Mat4(json["world_from_volume"].matrix(4, 4));
    if (json.find("world_from_volume")) json.refuse(R"(give "world_from_volume" or a "file", not both)");
    PoseFile file{source(json["file"]), if_given(json, "frame", integer).value_or(0)};
    if (const auto object = json.find("object"); object && object->json().is_string()) {
      file.object = object->text();
    } else if (object) {
      file.object = integer(*object);
    }
    if (const auto unit = json.find("length_unit")) file.length_unit = unit->choice<LengthUnit>();
    file.is_in_radians = json.find("angle_unit") && json["angle_unit"].one_of({"degrees", "radians"}) == 1;
    return file;
  }

  template <class Point>
  [[nodiscard]] PointsEntry<Point> points(const JsonValue& json) const {
    if (json.json().is_string()) return source(json);
    if (!json.json().is_object()) json.refuse("expected a file's name, or points by their labels");
    std::map<std::string, Point> by_label;
    for (const auto& [label, point] : json.json().items()) {
      const auto add = [&](const std::string& name, const JsonValue& numbers) {
        if (!by_label.emplace(name, numbers.numbers(Point().size())).second) numbers.refuse("this label stands twice");
      };
      if (point.is_array() && point.size() == 2 && point[0].is_array()) {
        add(label + kPathEntry, json[label].items()[0]);
        add(label + kPathTip, json[label].items()[1]);
      } else {
        add(label, json[label]);
      }
    }
    return by_label;
  }

  [[nodiscard]] LandmarksEntry landmarks(const JsonValue& json) const {
    json.allow_keys({"volume", "views"});
    LandmarksEntry entry{points<Vec3>(json["volume"]), {}};
    for (const JsonValue& view : json["views"].items())
      entry.views.push_back(view.json().is_null() ? std::nullopt : std::optional(points<Vec2>(view)));
    return entry;
  }

  [[nodiscard]] CameraEntry camera(const JsonValue& view) const {
    const std::optional<JsonValue> form = view.find("calibration");
    if (const std::optional<JsonValue> projection = view.find("projection")) {
      if (form) view.refuse(R"(give a "projection" or a "calibration", not both)");
      return ProjectionMatrix{projection->matrix(3, 4)};
    }
    if (!form) return HeaderCamera{};
    return form->json().is_string() ? CalibrationFile{source(*form)} : calibration(*form);
  }

  [[nodiscard]] CameraEntry calibration(const JsonValue& form) const {
    form.allow_keys({"file", "index", "unit", "origin", "K", "R", "t", "source", "detector_centre", "column_step",
                     "row_step", "nanodrr", "slot", "points", "primary_degrees", "secondary_degrees",
                     "source_to_detector_mm", "source_to_isocentre_mm"});
    // One key of a form rules out those of the others.
    const auto is_form = [&](const std::vector<std::string>& keys) {
      const bool is_it = std::ranges::any_of(keys, [&](const std::string& key) { return form.find(key).has_value(); });
      if (is_it) form.allow_keys(keys);
      return is_it;
    };
    if (is_form({"file", "index", "unit", "origin"})) {
      return CalibrationFile{source(form["file"]), if_given(form, "index", integer),
                             if_given(form, "unit", &JsonValue::choice<LengthUnit>).value_or(LengthUnit::mm),
                             if_given(form, "origin", &JsonValue::choice<DltOrigin>)};
    }
    if (is_form({"K", "R", "t"}))
      return PinholeCamera{form["K"].matrix(3, 3), form["R"].matrix(3, 3), form["t"].numbers(3)};
    if (is_form({"source", "detector_centre", "column_step", "row_step"})) {
      return DetectorVectors{form["source"].numbers(3), form["detector_centre"].numbers(3),
                             form["column_step"].numbers(3), form["row_step"].numbers(3)};
    }
    if (is_form({"points"})) return decode_point_pairs(form["points"]);
    if (is_form({"slot"})) return decode_slot(form["slot"]);
    if (is_form({"nanodrr"})) return decode_nanodrr(form["nanodrr"]);
    const auto number = [&](const char* key) { return if_given(form, key, &JsonValue::number); };
    return CArmOverrides{number("primary_degrees"), number("secondary_degrees"), number("source_to_detector_mm"),
                         number("source_to_isocentre_mm")};
  }

  Path folder_;
  std::map<std::string, Source> arrays_;
};

}  // namespace

Case decode_case(const Json& document, const Path& file, std::span<const Source> arrays) {
  Case input = decode_draft(document, file, arrays);
  validate(input);
  return input;
}

Case decode_draft(const Json& document, const Path& file, std::span<const Source> arrays) {
  Case input{.file = file, .as_written = document.dump(-1, ' ', false, Json::error_handler_t::replace)};
  naming(file, [&] {
    const JsonValue root(document);
    if (!root.find("rayfit_case")) root.refuse(R"(this is not a case file: the key "rayfit_case" is missing)");
    check_version(root, "rayfit_case", kCaseVersion);
    root.allow_keys({"$schema", "rayfit_case", "objects", "views", "settings", "radiotherapy", "joints", "trial"});
    const Decoder decoder(input.folder(), arrays);
    for (const JsonValue& object : root["objects"].items())
      std::ranges::move(decoder.objects(object), std::back_inserter(input.objects));
    for (const JsonValue& view : root["views"].items()) input.views.push_back(decoder.view(view));
    if (const auto settings = root.find("settings")) input.settings = changed_by({}, *settings);
    if (const auto radiotherapy = root.find("radiotherapy")) input.radiotherapy = decoder.radiotherapy(*radiotherapy);
    for (const JsonValue& joint : root.items_if_any("joints")) input.joints.push_back(decoder.joint(joint));
    input.trial = if_given(root, "trial", decode_trial).value_or(TrialEntry{});
    if (const auto schema = root.find("$schema"); schema && schema->json().is_string()) input.schema = schema->text();
  });
  return input;
}

Case with_settings(Case input, const Json& settings) {
  naming(input.file, [&] {
    input.settings = changed_by(input.settings, JsonValue(settings, "settings"));
    input.settings.validate();
  });
  return input;
}

}  // namespace rayfit
