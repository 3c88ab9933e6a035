#include "core/io/formats/calibration_file.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "core/io/formats/jointtrack.h"
#include "core/io/formats/rtk.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

using Numbers = std::vector<double>;
using RowMajor3 = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
using RowMajor34 = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

/// The numbers under each heading. Those before the first heading are under "".
struct Section {
  std::string heading;
  Numbers numbers;
  int lines = 0;
};

std::vector<Section> sections_of(std::string_view text) {
  std::vector<Section> sections(1);
  for (const std::string_view line : lines_of(text)) {
    if (is_comment(line) || line.starts_with('%') || line.starts_with("sep=")) continue;
    if (const std::optional<Numbers> numbers = parse_numbers(line)) {
      sections.back().numbers.insert(sections.back().numbers.end(), numbers->begin(), numbers->end());
      ++sections.back().lines;
    } else {
      const std::size_t first = std::min(line.size() - 1, line.find_first_not_of(",;\" \t"));
      sections.push_back({lower_case(line.substr(first, line.find_last_not_of(",;\" \t") + 1 - first)), {}, 0});
    }
  }
  return sections;
}

void require_size(double width, double height, const Detector& detector) {
  if (width != detector.width || height != detector.height) {
    throw InputError(fmt::format("the calibration is for an image size of {} x {}, but the image is {} x {}", width,
                                 height, detector.width, detector.height));
  }
}

Calibration mayacam2(const std::vector<Section>& sections, const Detector& detector) {
  const auto under = [&](const char* heading, std::size_t count) {
    const auto found = std::ranges::find(sections, heading, &Section::heading);
    if (found == sections.end() || found->numbers.size() != count) {
      throw InputError(fmt::format("the MayaCam 2.0 file is cut short or damaged: expected {} numbers under \"{}\"",
                                   count, heading));
    }
    return found->numbers.data();
  };
  const double* size = under("image size", 2);
  const Mat3 intrinsics = RowMajor3(under("camera matrix", 9));
  const Mat3 rotation = RowMajor3(under("rotation", 9));
  const Vec3 translation(under("translation", 3));
  require_size(size[0], size[1], detector);
  Warnings warnings;
  const auto lens = std::ranges::find(sections, "undistortion", &Section::heading);
  if (lens != sections.end() && std::ranges::count(lens->numbers, 0) < std::ssize(lens->numbers))
    warnings.emplace_back(
        "the MayaCam file has undistortion coefficients, which are not applied; use undistorted images.");
  return {.camera = {compose_projection(intrinsics, rotation, translation), detector.width, detector.height},
          .origins = {"MayaCam 2.0"},
          .warnings = warnings};
}

Calibration mayacam1(const Numbers& numbers, const Detector& detector) {
  constexpr double kUnstatedSize = 1024;
  const double height = numbers[14] == 0 ? kUnstatedSize : numbers[14];
  require_size(numbers[13] == 0 ? kUnstatedSize : numbers[13], height, detector);
  const Mat3 rotation = Vec3(1, -1, -1).asDiagonal() * rotation_from_angles(Vec3(&numbers[3])).transpose();
  const double focal = std::abs(numbers[11]);
  Mat3 intrinsics;
  intrinsics << focal, 0, numbers[9] - 1, 0, focal, height - numbers[10], 0, 0, 1;
  return {.camera = {compose_projection(intrinsics, rotation, -rotation * Vec3(numbers.data())), detector.width,
                     detector.height},
          .origins = {"MayaCam 1.0", "assumed: its lengths are in mm, since the case gives no length unit"}};
}

Calibration plastimatch(const Numbers& numbers, const Detector& detector) {
  Mat3 shift = Mat3::Identity();
  shift.col(2).head<2>() = Vec2(numbers.data());
  const Camera camera(shift * RowMajor34(&numbers[2]), detector.width, detector.height);
  return {.camera = camera,
          .pixel_spacing_mm = numbers[15] > 0 ? std::optional<Vec2>(camera.pixel_size(numbers[15])) : std::nullopt,
          .origins = {"Plastimatch projection matrix"}};
}

constexpr int kDltCoefficients = 11;

/// A column for each camera. One line would pass for a matrix that was cut short, so it needs its origin stated.
const Section* dlt_table(const std::vector<Section>& sections, bool has_origin) {
  const auto has_numbers = [](const Section& section) { return !section.numbers.empty(); };
  if (std::ranges::count_if(sections, has_numbers) != 1) return nullptr;
  const Section& table = *std::ranges::find_if(sections, has_numbers);
  const bool is_one_line = has_origin && table.lines == 1 && table.numbers.size() == kDltCoefficients;
  return is_one_line || (table.lines == kDltCoefficients && table.numbers.size() % kDltCoefficients == 0) ? &table
                                                                                                          : nullptr;
}

Calibration dlt(const Numbers& numbers, std::optional<int> index, std::optional<DltOrigin> stated,
                const Detector& detector) {
  const int cameras = static_cast<int>(numbers.size()) / kDltCoefficients;
  if (index.value_or(cameras - 1) >= (index ? cameras : 1))
    throw Refusal({Code::camera_not_chosen, fmt::format("the file has DLT coefficients of {} cameras", cameras)});
  RowMajor34 projection = RowMajor34::Ones();
  for (int k = 0; k < kDltCoefficients; ++k) projection(k / 4, k % 4) = numbers[k * cameras + index.value_or(0)];
  const DltOrigin origin = stated.value_or(DltOrigin::bottom_left_from_1);
  if (origin >= DltOrigin::bottom_left_from_1) projection.topRows<2>().rowwise() -= projection.row(2).eval();
  if (origin == DltOrigin::bottom_left || origin == DltOrigin::bottom_left_from_1)
    projection.row(1) = (detector.height - 1) * projection.row(2) - projection.row(1);
  Calibration calibration{.camera = {projection, detector.width, detector.height},
                          .side_is_known = false,
                          .origins = {"11 DLT coefficients"}};
  if (!stated) {
    calibration.origins.push_back(fmt::format(
        R"({}DLT pixels count from 1 at the bottom left, as XMALab's do, since the case gives no origin)", kAssumed));
  }
  return calibration;
}

template <class Rows>
std::string format_rows(const Rows& matrix) {
  std::string text;
  for (int i = 0; i < matrix.rows(); ++i) {
    const Eigen::RowVectorXd row = matrix.row(i);
    text += fmt::format("{:.12g}\n", fmt::join(row.data(), row.data() + row.size(), ","));
  }
  return text;
}

/// A line of numbers with one bad cell would otherwise pass for a heading.
void check_cells(std::string_view text) {
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    std::string spaced(line.substr(0, 1000));
    std::ranges::replace_if(
        spaced, [](char c) { return std::string_view(",;\t\"[]").find(c) != std::string_view::npos; }, ' ');
    std::vector<std::string_view> words = split(spaced, ' ');
    std::erase(words, "");
    const auto numbers =
        std::erase_if(words, [](std::string_view word) { return std::isfinite(parse_number(word).value_or(NAN)); });
    if (words.size() == 1 && numbers >= 2 && !line.starts_with("# "))
      throw InputError(fmt::format("line {}: '{}' is not a number", number, words[0]));
  }
}

Calibration calibration_in(const std::vector<Section>& sections, const Detector& detector) {
  if (std::ranges::count(sections, "image size", &Section::heading) > 0) return mayacam2(sections, detector);

  const auto first = std::ranges::find_if(sections, [](const Section& section) { return !section.numbers.empty(); });
  const Numbers numbers = first == sections.end() ? Numbers{} : first->numbers;
  if (numbers.size() == 19) return plastimatch(numbers, detector);
  const bool is_alone =
      std::ranges::count_if(sections, [](const Section& section) { return !section.numbers.empty(); }) == 1;
  if (is_alone && numbers.size() == 15) return mayacam1(numbers, detector);
  // Four lines of three would be a MayaCam 1.0 file that has lost its last.
  if (is_alone && numbers.size() == 12 && (first->lines == 1 || first->lines == 3)) {
    return {.camera = {RowMajor34(numbers.data()), detector.width, detector.height},
            .side_is_known = false,
            .origins = {"3x4 matrix"}};
  }
  throw InputError(
      fmt::format("the calibration is cut short or of an unknown format: it starts with {} numbers, but a 3x4 matrix "
                  "has 12 in 3 rows, DLT has 11 rows, MayaCam 1.0 has 15 and Plastimatch 19",
                  numbers.size()));
}

}  // namespace

Calibrator parse_calibration(std::string_view text, std::optional<int> index, std::optional<DltOrigin> origin) {
  std::vector<Section> sections = trim(text).starts_with('<') ? std::vector<Section>() : sections_of(text);
  if (const Section* table = dlt_table(sections, origin.has_value()))
    return [=, numbers = table->numbers](const Detector& detector) { return dlt(numbers, index, origin, detector); };
  if (origin)
    throw Refusal(
        {Code::camera_option_unused, "a pixel origin is for 11 DLT coefficients, and the file does not hold those"});
  if (sections.empty()) return parse_rtk_geometry(text, index);
  if (is_jointtrack_calibration(text)) return parse_jointtrack_calibration(text, index);
  if (index)
    throw Refusal(
        {Code::camera_option_unused,
         "an index picks one of a file's several cameras, and this one holds only one, or a cell that is no number"});
  return [sections = std::move(sections), text = std::string(text)](const Detector& detector) {
    try {
      return calibration_in(sections, detector);
    } catch (const InputError&) {
      check_cells(text);
      throw;
    }
  };
}

std::string format_mayacam(const Camera& camera) {
  const Mat34& projection = camera.projection();
  const Vec3 along_rows = projection.row(1).head<3>();
  const Vec3 down = (along_rows - along_rows.dot(camera.axis()) * camera.axis()).normalized();
  Mat3 rotation;
  rotation << down.cross(camera.axis()).transpose(), down.transpose(), camera.axis().transpose();
  const Mat3 intrinsics = Mat3(projection.leftCols<3>() * rotation.transpose()).triangularView<Eigen::Upper>();
  return fmt::format("image size\n{},{}\n\ncamera matrix\n{}\nrotation\n{}\ntranslation\n{}", camera.width(),
                     camera.height(), format_rows(intrinsics), format_rows(rotation),
                     format_rows(Vec3(-rotation * camera.source())));
}

std::string format_projection(const Camera& camera) { return format_rows(camera.projection()); }

}  // namespace rayfit
