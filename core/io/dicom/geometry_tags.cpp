#include "core/io/dicom/geometry_tags.h"

#include <algorithm>

#include "core/io/text.h"

namespace rayfit {

std::vector<double> GeometryTags::find(const Tag& tag, std::size_t count) {
  std::vector<double> values = header_ == nullptr ? std::vector<double>{} : header_->numbers(tag, frame_);
  if (values.empty()) return values;
  if (values.size() != count) throw InputError(fmt::format("{} is damaged: expected {} numbers", tag.label(), count));
  note(fmt::format("{} = {}", tag.label(), fmt::join(values, ", ")));
  return values;
}

std::optional<double> GeometryTags::number(const Tag& tag) {
  const std::vector<double> values = find(tag, 1);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::optional<double> GeometryTags::length(const Tag& tag) {
  const std::optional<double> value = number(tag);
  return value > 0 ? value : std::nullopt;
}

std::optional<Vec2> GeometryTags::spacing(const Tag& tag) {
  const std::vector<double> values = find(tag, 2);
  return values.empty() || !(values[0] > 0 && values[1] > 0) ? std::nullopt : std::optional(Vec2(values[1], values[0]));
}

std::optional<double> GeometryTags::from_case(const char* key, std::optional<double> value,
                                              std::initializer_list<Tag> in_header) {
  if (!value) return value;
  note(fmt::format("{} = {}, from the case", key, *value));
  for (const Tag& tag : in_header) {
    const std::optional<double> stated = parse_number(text(tag));
    if (!stated) continue;
    if (Readout{*value, std::string_view(key).ends_with("degrees")}.differs_from(*stated))
      warn(fmt::format("the case gives {} as {}, where {} is {}.", key, *value, tag.label(), *stated));
    break;
  }
  return value;
}

double GeometryTags::need(std::optional<double> value, const Tag& tag, const char* key) {
  if (value) return *value;
  if (std::ranges::count(missing_tags_, tag.label()) == 0) missing_tags_.push_back(tag.label());
  missing_keys_.emplace_back(key);
  return 1;
}

void GeometryTags::require_complete(const char* form) const {
  if (missing_tags_.empty()) return;
  std::vector<std::string> in_calibration;
  std::vector<std::string> advice;
  for (const std::string& key : missing_keys_)
    (key == "pixel_spacing_mm" ? advice : in_calibration).push_back(fmt::format("\"{}\": ...", key));
  if (!in_calibration.empty() && form != nullptr)
    in_calibration = {fmt::format("\"{}\": {{{}}}", form, fmt::join(in_calibration, ", "))};
  if (!in_calibration.empty())
    advice.push_back(fmt::format("\"calibration\": {{{}}}", fmt::join(in_calibration, ", ")));
  if (std::ranges::count(missing_keys_, "") > 0) advice = {R"(a "projection" or "calibration")"};
  throw Refusal({Code::incomplete_camera,
                 fmt::format("the camera's geometry lacks {}", fmt::join(missing_tags_, ", ")),
                 {fmt::format("{}", fmt::join(advice, " and "))}});
}

void GeometryTags::require_level(std::initializer_list<Tag> tags) const {
  for (const Tag& tag : tags) {
    const double angle = header_ == nullptr ? 0 : header_->number(tag, frame_).value_or(0);
    if (Readout{angle, true}.differs_from(0)) {
      throw Refusal(
          {Code::unsupported_camera, fmt::format("{} is {} degrees, and only 0 is supported", tag.label(), angle)});
    }
  }
}

Calibration GeometryTags::calibration(const Camera& camera, World world, const Vec2& pixel_spacing_mm) const {
  return {.camera = camera,
          .world = world,
          .pixel_spacing_mm = pixel_spacing_mm,
          .origins = origins_,
          .warnings = warnings_,
          .is_from_header = header_ != nullptr,
          .conflicts = conflicts_};
}

}  // namespace rayfit
