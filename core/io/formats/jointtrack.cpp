#include "core/io/formats/jointtrack.h"

#include <algorithm>

#include "core/geometry/kinematics.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr std::string_view kNotFitted = "NOT_OPTIMIZED";

/// A spreadsheet leaves empty cells after a word that stands alone.
std::string_view first_word(std::string_view text) {
  text = trim(text);
  if (text.starts_with('"')) text.remove_prefix(1);
  return text.substr(0, text.find_first_of(" \t\n,;\""));
}

}  // namespace

bool is_jointtrack_calibration(std::string_view text) {
  return first_word(text).starts_with("JT_INTCALIB") || first_word(text).starts_with("JTA_INTCALIB");
}

bool is_jointtrack_camera(const Camera& camera) {
  const Mat34& projection = camera.projection();
  return !camera.is_slot() && camera.source().norm() < 0.01 && camera.axis().z() < -0.999999 && projection(0, 0) > 0 &&
         projection(1, 1) < 0 && std::abs(projection(0, 1)) + std::abs(projection(1, 0)) < 1e-3 * projection(0, 0);
}

bool is_jointtrack_poses(std::string_view text) {
  const std::string_view word = first_word(text);
  return word == "JT_EULER_312" || word == "JTA_EULER_KINEMATICS" || word == "JTA_EULER_POSE";
}

Calibrator parse_jointtrack_calibration(std::string_view text, std::optional<int> index) {
  const std::string_view word = first_word(text);
  const int cameras = word.ends_with("BIPLANE") ? 2 : 1;
  if (index.value_or(cameras - 1) >= (index ? cameras : 1))
    throw Refusal({Code::camera_not_chosen,
                   fmt::format("this JointTrack calibration has {}", cameras == 1 ? "one camera" : "two cameras")});
  std::vector<double> numbers;
  for (std::string_view line : lines_of(text.substr(text.find(word) + word.size()))) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(",;\"")));
    if (line.empty()) continue;
    const std::optional<std::vector<double>> own = parse_numbers(line);
    if (!own) throw InputError(fmt::format("'{}' is not a number", line));
    numbers.insert(numbers.end(), own->begin(), own->end());
  }
  if (numbers.size() != (cameras == 1 ? 4 : 20) ||
      !std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); }))
    throw InputError(
        "a JointTrack calibration has four numbers for each camera: the distance to the detector, two offsets and the "
        "pixel's size. A second camera's source and its nine axes' numbers follow");
  const double* own = &numbers[4 * index.value_or(0)];
  if (own[0] <= 0 || own[3] <= 0)
    throw InputError("JointTrack's distance to the detector and its pixel's size must be above 0");
  Mat4 world_from_camera = Mat4::Identity();
  if (index == 1) world_from_camera.topRows<3>() << Mat3(&numbers[11]).transpose(), Vec3(&numbers[8]);
  return [focal = own[0] / own[3], offset = Vec2(own[1], -own[2]), pixel_mm = own[3],
          camera_from_world = checked_rigid(world_from_camera).inverse()](const Detector& detector) {
    Mat3 intrinsics = Vec3(focal, focal, 1).asDiagonal();
    intrinsics.col(2).head<2>() = Vec2(detector.width - 1, detector.height - 1) / 2 + offset / pixel_mm;
    return Calibration{
        .camera = {compose_projection(intrinsics, Vec3(1, -1, -1).asDiagonal(), Vec3::Zero()) *
                       camera_from_world.matrix(),
                   detector.width, detector.height},
        .pixel_spacing_mm = Vec2::Constant(pixel_mm),
        .origins = {
            "JointTrack calibration",
            fmt::format(
                "{}the images have the size that JointTrack's calibration was made for, which it does not state",
                kAssumed)}};
  };
}

std::vector<std::optional<Rigid>> parse_jts(std::string_view text) {
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() < 2 || !is_jointtrack_poses(lines[0]) || parse_numbers(lines[1]))
    throw InputError(
        "expected JointTrack's poses: a line JT_EULER_312, JTA_EULER_KINEMATICS or JTA_EULER_POSE, and a line of "
        "titles");
  std::vector<std::optional<Rigid>> poses;
  for (const std::string_view line : std::span(lines).subspan(2)) {
    poses.emplace_back();
    if (first_word(line) == kNotFitted) continue;
    const std::vector<double> numbers = parse_numbers(line).value_or(std::vector<double>{});
    if (numbers.size() != 6 || !Vec6(numbers.data()).allFinite())
      throw InputError(fmt::format("frame {} is cut short or damaged: expected six numbers", poses.size() - 1));
    poses.back() =
        motion_about(Vec3::Zero(), rotation_from_turns(Vec3(&numbers[3]), AxisOrder::zxy), Vec3(numbers.data()));
  }
  return poses;
}

std::string jts_header() { return "JT_EULER_312\nx_tran,\ty_tran,\tz_tran,\tz_rot,\tx_rot,\ty_rot\n"; }

std::string format_jts_line(const std::optional<Rigid>& pose) {
  if (!pose) return fmt::format("{},\t0,\t0,\t0,\t0,\t0\n", kNotFitted);
  Vec6 numbers;
  numbers << pose->translation(), turns_of(pose->linear(), AxisOrder::zxy);
  return fmt::format("{:.6f}\n", fmt::join(numbers.data(), numbers.data() + 6, ",\t"));
}

}  // namespace rayfit
