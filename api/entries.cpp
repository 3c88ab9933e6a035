#include "api/entries.h"

namespace rayfit {
namespace {

Source source_of(const Session::Source& given, const std::string& name,
                 const std::optional<Mat4>& volume_from_voxel = {}) {
  const auto* array = std::get_if<Session::Array>(&given);
  if (array == nullptr && volume_from_voxel)
    refuse(std::get<Path>(given), "volume_from_voxel is for arrays, and this is a file");
  if (array == nullptr) return std::get<Path>(given);
  Array borrowed{.size = {array->width, array->height, array->depth}};
  if (volume_from_voxel) borrowed.frame = at_place(name, [&] { return voxel_frame_of(*volume_from_voxel); });
  std::visit(
      [&](auto values) {
        if (values.size() != array->width * array->height * array->depth)
          refuse(name, "the array has {} values, but its size is {}", values.size(), fmt::join(borrowed.size, " x "));
        borrowed.samples = values.data();
      },
      array->values);
  borrowed.type = std::array{SampleType::u8, SampleType::i16, SampleType::u16, SampleType::f32}[array->values.index()];
  return {name, borrowed};
}

template <class Enum>
std::optional<Enum> choice_of(const std::string& word, const std::string& place) {
  const Json text = word;
  return JsonValue(text, place).choice_or_auto<Enum>();
}

template <class Enum>
Enum word_of(const std::string& word, const std::string& place) {
  const Json text = word;
  return JsonValue(text, place).choice<Enum>();
}

SlotOverrides overrides_of(const Session::Slot& slot, const std::string& place) {
  const auto vector = [](const std::optional<std::array<double, 3>>& given) {
    return given ? std::optional(Vec3(given->data())) : std::nullopt;
  };
  return {slot.scanner.empty() ? std::nullopt : std::optional(word_of<SlotScanner>(slot.scanner, place + ".scanner")),
          vector(slot.first_pixel),
          vector(slot.column_direction),
          vector(slot.row_direction),
          vector(slot.towards_source),
          slot.source_to_axis_mm,
          slot.spacing.empty() ? std::nullopt : std::optional(word_of<SlotSpacing>(slot.spacing, place + ".spacing")),
          vector(slot.axis_point)};
}

ScrewEntry entry_of(const Session::Screw& screw, std::size_t index) {
  const auto vector = [](const Session::Vector& given) { return Vec3(given.data()); };
  ScrewEntry entry{
      .name = screw.name, .diameter_mm = screw.diameter_mm, .length_mm = screw.length_mm, .count = screw.count};
  if (!screw.mesh.empty()) entry.mesh = screw.mesh;
  if (screw.axis) entry.axis = {vector(screw.axis->front()), vector(screw.axis->back())};
  if (const auto* ends = std::get_if<1>(&screw.plan)) {
    const std::string name = screw.name.empty() ? fmt::format("screw {}", index + 1) : screw.name;
    entry.plan = std::map<std::string, Vec3>{{name + kPathEntry, vector(ends->front())},
                                             {name + kPathTip, vector(ends->back())}};
  } else if (!std::get<Path>(screw.plan).empty()) {
    entry.plan = Source(std::get<Path>(screw.plan));
  }
  for (const auto& [view, ends] : screw.clicks) entry.clicks[view] = {Vec2(ends[0].data()), Vec2(ends[1].data())};
  return entry;
}

MarkersEntry entry_of(const Session::Markers& markers) {
  MarkersEntry entry{markers.none, std::nullopt, markers.diameter_mm, markers.length_mm, markers.follow};
  if (const auto* named = std::get_if<1>(&markers.points)) {
    std::map<std::string, Vec3> points;
    for (const auto& [name, point] : *named) points[name] = Vec3(point.data());
    entry.points = points;
  } else if (!std::get<Path>(markers.points).empty()) {
    entry.points = Source(std::get<Path>(markers.points));
  }
  return entry;
}

}  // namespace

std::vector<ObjectEntry> entries_of(const std::vector<Session::Object>& objects) {
  std::vector<ObjectEntry> entries;
  for (const Session::Object& object : objects) {
    const std::string place = place_of("objects", entries.size());
    const std::optional<Mat4> frame =
        object.volume_from_voxel ? std::optional(matrix_of(*object.volume_from_voxel)) : std::nullopt;
    ObjectEntry& entry =
        entries.emplace_back(ObjectEntry{object.name, source_of(object.volume, place + ".volume", frame)});
    entry.options.units = choice_of<Units>(object.units, place + ".units");
    if (object.spacing_mm) entry.options.spacing_mm = Vec3(object.spacing_mm->data());
    if (object.initial) entry.initial = matrix_of(*object.initial);
    if (!object.mesh.empty()) {
      if (!entry.volume.path().empty()) throw Refusal(Diagnostic("give a volume or a mesh, not both").at(place));
      entry.volume = object.mesh;
      entry.options.material =
          object.material.empty() ? Material::metal : word_of<Material>(object.material, place + ".material");
    } else if (!object.material.empty()) {
      throw Refusal(Diagnostic("a material is for a mesh").at(place));
    }
    std::map<std::string, Vec3> points;
    for (const auto& [label, point] : object.points) points[label] = Vec3(point.data());
    if (!points.empty()) entry.points = points;
    entry.motion = word_of<ObjectMotion>(object.motion, place + ".motion");
    for (const Session::Screw& screw : object.screws) entry.screws.push_back(entry_of(screw, entry.screws.size()));
    if (object.markers) entry.markers = entry_of(*object.markers);
    if (object.segmentation)
      entry.segmentation = source_of(*object.segmentation, place + ".segmentation", std::nullopt);
  }
  return entries;
}

std::vector<ViewEntry> entries_of(const std::vector<Session::View>& views) {
  std::vector<ViewEntry> entries;
  for (const Session::View& view : views) {
    const std::string place = place_of("views", entries.size());
    ViewEntry& entry =
        entries.emplace_back(ViewEntry{.name = view.name,
                                       .size = view.size,
                                       .polarity = choice_of<Polarity>(view.intensity, place + ".intensity"),
                                       .log = view.log});
    if (view.image) entry.image = source_of(*view.image, place + ".image");
    if (view.frames) entry.frames = source_of(*view.frames, place + ".frames");
    if (view.mask) entry.mask = source_of(*view.mask, place + ".mask");
    if (view.projection && !view.calibration.empty())
      throw InputError(place + ": give a projection or a calibration, not both");
    if (view.slot && (view.projection || !view.calibration.empty()))
      throw InputError(place + ": a slot camera has no projection or calibration beside it");
    if (view.slot) entry.camera = overrides_of(*view.slot, place + ".slot");
    if (view.projection) entry.camera = ProjectionMatrix{matrix_of(*view.projection)};
    if (!view.calibration.empty()) entry.camera = CalibrationFile{view.calibration};
    if (view.pixel_spacing_mm) entry.pixel_spacing_mm = Vec2(view.pixel_spacing_mm->data());
    if (!view.camera.empty()) entry.camera_kind = word_of<CameraKind>(view.camera, place + ".camera");
    entry.fits_distortion = view.distortion == "auto";
    if (!entry.fits_distortion && !view.distortion.empty()) entry.distortion = view.distortion;
  }
  return entries;
}

Case common_case_of(const Session::Treatment& given) {
  Case common{.objects = {{.volume = given.volume}}};
  if (given.markers) common.objects[0].markers = entry_of(*given.markers);
  if (given.match.empty() && !given.couch_axes && !given.tolerance_mm && !given.tolerance_degrees && !given.expected)
    return common;
  RadiotherapyEntry& entry = common.radiotherapy.emplace(RadiotherapyEntry{.match = given.match});
  entry.couch_axes = given.couch_axes.value_or(entry.couch_axes);
  entry.tolerance_mm = given.tolerance_mm.value_or(entry.tolerance_mm);
  entry.tolerance_degrees = given.tolerance_degrees.value_or(entry.tolerance_degrees);
  if (given.expected) entry.expected = Vec6(given.expected->data());
  return common;
}

StreamFrame frame_of(const Session::Frame& frame) {
  std::vector<Source> images;
  for (const Session::Source& image : frame.images)
    images.push_back(source_of(image, place_of("images", images.size())));
  std::vector<Mat34> projections(frame.projections.size());
  std::ranges::transform(frame.projections, projections.begin(), matrix_of<3>);
  return read_stream_frame(frame.time, images, projections);
}

Json by_keys(const Session::Settings& settings) {
  Json json = Json::object();
  for (const auto& setting : settings)
    std::visit([&](const auto& value) { json[setting.first] = value; }, setting.second);
  return json;
}

Exports exports_of(const Session::Files& files) {
  return {.result = files.output,
          .overlay_folder = files.overlay,
          .metric_folder = files.metric_images,
          .report = files.report,
          .poses = files.exports,
          .displacement_field = files.bend_field,
          .deformed_volume = files.bent_volume,
          .identifies = files.identify,
          .with_doubtful = files.with_doubtful,
          .label_folder = files.labels};
}

LocationRequest request_of(const Session::Clicks& clicks) {
  LocationRequest request{{}, clicks.object, clicks.click_error};
  for (const auto& [view, pixel] : clicks.pixels) request.clicks.push_back({view, Vec2(pixel.data())});
  return request;
}

OutputOptions options_of(const Session::TrackRequest& request) {
  return {request.smooth, request.cutoff_hz, request.trusted_only, request.with_doubtful, request.movie, request.maps};
}

}  // namespace rayfit
