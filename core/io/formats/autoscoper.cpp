#include "core/io/formats/autoscoper.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/io/text.h"

namespace rayfit {
namespace {

std::vector<double> three_numbers(std::string_view key, std::string_view value) {
  const std::optional<std::vector<double>> numbers = parse_numbers(value);
  if (!numbers || numbers->size() != 3 || !std::isfinite((*numbers)[0] + (*numbers)[1] + (*numbers)[2])) {
    throw InputError(fmt::format("{} should be three numbers, not '{}'", key, value));
  }
  return *numbers;
}

bool is_untracked(std::span<const double> fields) {
  return std::ranges::all_of(fields, [](double field) { return std::isnan(field); });
}

/// None unless every 16 fields are a rigid matrix, by rows or by columns.
std::optional<TraPoses> as_matrices(std::span<const double> fields) {
  if (fields.size() % 16 != 0) return std::nullopt;
  TraPoses poses;
  for (; !fields.empty(); fields = fields.subspan(16)) {
    const Eigen::Matrix4d by_columns(fields.data());
    std::optional<Rigid> pose = rigid_from_matrix(by_columns.transpose());
    if (!pose) pose = rigid_from_matrix(by_columns);
    if (!pose && !is_untracked(fields.first(16))) return std::nullopt;
    poses.push_back(pose);
  }
  return poses;
}

std::optional<TraPoses> as_angles(std::span<const double> fields, const TraUnits& units) {
  if (fields.size() % 6 != 0) return std::nullopt;
  TraPoses poses;
  for (; !fields.empty(); fields = fields.subspan(6)) {
    const Vec6 numbers(fields.data());
    if (!numbers.allFinite() && !is_untracked(fields.first(6))) return std::nullopt;
    poses.emplace_back();
    if (numbers.allFinite())
      poses.back() = motion_about(Vec3::Zero(), rotation_from_angles(units.degrees * numbers.tail<3>().reverse()),
                                  numbers.head<3>());
  }
  return poses;
}

}  // namespace

Json parse_autoscoper_trial(std::string_view text) {
  std::map<std::string, std::vector<std::string>> lists;
  for (const std::string_view line : lines_of(text)) {
    const std::size_t space = line.find_first_of(" \t");
    if (space != std::string_view::npos)
      lists[std::string(line.substr(0, space))].emplace_back(trim(line.substr(space)));
  }
  const auto& cameras = lists["mayaCam_csv"];
  const auto& volumes = lists["VolumeFile"];
  const auto& flips = lists["VolumeFlip"];
  if (cameras.empty() || cameras.size() != lists["CameraRootDir"].size())
    throw InputError("an Autoscoper trial needs a CameraRootDir for each mayaCam_csv, and one at least");
  if (volumes.empty() || volumes.size() != lists["VoxelSize"].size())
    throw InputError("an Autoscoper trial needs a VoxelSize for each VolumeFile, and one at least");
  if (flips.size() > volumes.size()) throw InputError("the Autoscoper trial has more of VolumeFlip than of VolumeFile");

  Json trial{{"rayfit_case", 1}, {"objects", Json::array()}, {"views", Json::array()}};
  for (std::size_t i = 0; i < volumes.size(); ++i) {
    Json& object = trial["objects"].emplace_back(Json{{"volume", volumes[i]},
                                                      {"spacing_mm", three_numbers("VoxelSize", lists["VoxelSize"][i])},
                                                      {"units", "density"}});
    if (i >= flips.size()) continue;  // they pair up by order
    const std::vector<double> flags = three_numbers("VolumeFlip", flips[i]);
    object["flip"] = {flags[0] != 0, flags[1] != 0, flags[2] != 0};
  }
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    trial["views"].push_back(
        {{"frames", lists["CameraRootDir"][i]}, {"calibration", cameras[i]}, {"intensity", "transmission"}});
  }
  return trial;
}

std::optional<Rigid> autoscoper_from_volume(const Volume& volume) {
  const Vec3 step = volume.spacing().cwiseProduct(Vec3(1, -1, -1));
  const Affine autoscoper_from_voxel = Eigen::Scaling(step) * Eigen::Translation3d(0.5, 0.5 - volume.size[1], 0.5);
  return rigid_from_matrix((autoscoper_from_voxel * volume.volume_from_voxel.inverse()).matrix());
}

std::vector<TraPoses> parse_tra(std::string_view text, const TraUnits& units) {
  std::vector<TraPoses> frames;
  for (const std::string_view line : lines_of(text)) {
    const std::vector<double> fields = parse_numbers(line).value_or(std::vector<double>{});
    std::optional<TraPoses> poses = as_matrices(fields);
    if (!poses) poses = as_angles(fields, units);
    if (!poses || poses->empty()) {
      throw InputError(
          fmt::format("frame {} is cut short or damaged: expected rigid 4x4 matrices, or six numbers for each pose",
                      frames.size()));
    }
    for (std::optional<Rigid>& pose : *poses) {
      if (pose) pose->translation() *= units.mm;
    }
    frames.push_back(*poses);
  }
  return frames;
}

std::string format_tra_line(const TraPoses& poses) {
  std::vector<std::string> fields;
  for (const std::optional<Rigid>& pose : poses) {
    for (int i = 0; i < 16; ++i) fields.push_back(pose ? fmt::format("{}", pose->matrix()(i / 4, i % 4)) : "NaN");
  }
  return fmt::format("{}\n", fmt::join(fields, ","));
}

}  // namespace rayfit
