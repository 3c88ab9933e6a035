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
    if (view.projection) entry.camera = ProjectionMatrix{matrix_of(*view.projection)};
    if (!view.calibration.empty()) entry.camera = CalibrationFile{view.calibration};
    if (view.pixel_spacing_mm) entry.pixel_spacing_mm = Vec2(view.pixel_spacing_mm->data());
  }
  return entries;
}

Json by_keys(const Session::Settings& settings) {
  Json json = Json::object();
  for (const auto& setting : settings)
    std::visit([&](const auto& value) { json[setting.first] = value; }, setting.second);
  return json;
}

}  // namespace rayfit
