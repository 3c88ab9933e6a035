#include "core/io/formats/distortion_file.h"

#include <algorithm>

#include "core/backend/voxels.h"
#include "core/io/limits.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr int kDistortionVersion = 1;

/// All rows of the source columns, and then all rows of the source rows.
Distortion parse_lookup_table(std::string_view text) {
  std::vector<float> values;
  std::size_t width = 0;
  int rows = 0;
  for (const std::string_view line : lines_of(text)) {
    const std::optional<std::vector<double>> numbers = parse_numbers(line);
    if (numbers && numbers->empty()) continue;
    if (++rows == 1 && numbers) width = numbers->size();
    if (!numbers || numbers->size() != width ||
        !std::ranges::all_of(*numbers, [](double value) { return std::abs(value) < 1e6; }))
      throw InputError(
          fmt::format("this is neither a distortion file nor XMALab's lookup table: row {} does not hold as many "
                      "numbers as an image has columns",
                      rows));
    values.insert(values.end(), numbers->begin(), numbers->end());
  }
  if (width < 8 || rows < 16 || rows % 2 != 0)
    throw InputError(
        fmt::format("a lookup table needs two rows for each of an image's, but this has {} rows of {} numbers; give "
                    "XMALab's NAME_LUT.csv",
                    rows, width));
  const auto half = [&](std::size_t index) {
    return Image(static_cast<int>(width), rows / 2,
                 std::span(values).subspan(index * values.size() / 2, values.size() / 2));
  };
  return {half(0), half(1)};
}

}  // namespace

Distortion parse_distortion(std::string_view text) {
  if (!trim(text).starts_with('{')) return parse_lookup_table(text);
  const Json json = parse_json(text);
  return distortion_from(JsonValue(json));
}

Distortion read_distortion(const Path& file) {
  return naming(file, [&] { return parse_distortion(read_text(file)); });
}

Json distortion_json(const Distortion& distortion) {
  return {{"rayfit_distortion", kDistortionVersion},
          {"size", {distortion.width(), distortion.height()}},
          {"coefficients", json_rows(distortion.coefficients())}};
}

Distortion distortion_from(const JsonValue& json) {
  check_version(json, "rayfit_distortion", kDistortionVersion);
  json.allow_keys({"rayfit_distortion", "size", "coefficients", "spots", "residual_pixels"});
  const std::vector<JsonValue> size = json["size"].items();
  if (size.size() != 2) json["size"].refuse("expected a width and a height");
  Distortion distortion(size[0].whole(2, limits::kSide), size[1].whole(2, limits::kSide),
                        json["coefficients"].matrix(2, Distortion::kTerms));
  if (voxel_count({distortion.width(), distortion.height(), 1}) > limits::kPixels)
    json["size"].refuse("the size exceeds the limits");
  if (distortion.coefficients().cwiseAbs().maxCoeff() > 1)
    json["coefficients"].refuse("they would move a pixel by more than half the image");
  return distortion;
}

void require_size(const Distortion& distortion, int width, int height) {
  if (distortion.width() != width || distortion.height() != height)
    throw InputError(fmt::format("the distortion is for an image size of {} x {}, but the image is {} x {}",
                                 distortion.width(), distortion.height(), width, height));
}

}  // namespace rayfit
