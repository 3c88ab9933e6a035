#include "core/tracking/smoothing.h"

#include <cmath>
#include <map>

#include "core/geometry/kinematics.h"

namespace rayfit {
namespace {

constexpr std::size_t kMostBridged = 2;

/// The verdict was on the raw pose, and too wide a filter flattens real motion.
void move_to(TrackPoint& point, const Rigid& pose, const Vec3& centre) {
  constexpr double kFarMm = 1;
  constexpr double kFarDegrees = 2;
  const Vec6 moved = step_between(point.pose.value(), pose, centre);
  for (Vec3& own : point.points) own = pose * (point.pose.value().inverse() * own);
  for (Mat34& projection : point.projections) projection *= (point.pose.value() * pose.inverse()).matrix();
  point.pose = pose;
  point.uncertainty_mm += moved.head<3>().norm();
  point.uncertainty_degrees += degrees(moved.tail<3>().norm());
  if (moved.head<3>().norm() > kFarMm || degrees(moved.tail<3>().norm()) > kFarDegrees)
    point.cast_doubt(ReasonCode::moved_by_smoothing);
}

/// A few doubtful poses between trusted ones are replaced by a straight path, so that they cannot drag those along.
/// Across a longer stretch that path would be invented.
std::vector<Rigid> trusted_path(std::span<const TrackFrame> run, std::size_t object, const Vec3& centre) {
  std::vector<Rigid> poses;
  std::optional<std::size_t> last_trusted;
  for (const TrackFrame& frame : run) {
    const std::size_t now = poses.size();
    poses.push_back(frame[object].pose.value());
    if (!frame[object].stands()) continue;
    const std::size_t from = last_trusted && now - *last_trusted <= kMostBridged + 1 ? *last_trusted : now;
    const Vec6 step = step_between(poses[from], poses[now], centre);
    for (std::size_t k = from + 1; k < now; ++k)
      poses[k] = motion_about(poses[from] * centre,
                              Vec6(step * static_cast<double>(k - from) / static_cast<double>(now - from))) *
                 poses[from];
    last_trusted = now;
  }
  return poses;
}

/// The trusted poses to either side of a longer stretch of doubtful ones are filtered without it.
std::vector<Rigid> filtered_path(std::span<const TrackFrame> run, std::size_t object, double cutoff,
                                 const Vec3& centre) {
  const std::vector<Rigid> path = trusted_path(run, object, centre);
  std::vector<Rigid> filtered = low_pass(path, cutoff, centre);
  for (std::size_t first = 0; first < run.size(); ++first) {
    if (!run[first][object].stands()) continue;
    std::size_t last = first;
    for (std::size_t k = first; k < run.size() && k <= last + kMostBridged + 1; ++k)
      last = run[k][object].stands() ? k : last;
    std::ranges::copy(low_pass(std::span(path).subspan(first, last + 1 - first), cutoff, centre), &filtered[first]);
    first = last;
  }
  return filtered;
}

}  // namespace

Track smoothed(Track raw, double sigma, std::span<const Object> objects) {
  const int reach = static_cast<int>(std::ceil(3 * sigma));
  Track smooth = raw;
  smooth.frame = [raw = std::move(raw), sigma, objects, reach,
                  window = std::map<int, TrackFrame>()](int middle) mutable {
    std::erase_if(window, [&](const auto& entry) { return std::abs(entry.first - middle) > reach; });
    for (int k = std::max(0, middle - reach); k <= std::min(raw.frames - 1, middle + reach); ++k) {
      if (!window.contains(k)) window[k] = raw.frame(k);
    }
    TrackFrame frame = window[middle];
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (!frame[i].seen()) continue;
      std::vector<TimedPose> poses{{0, *frame[i].pose}};
      for (const int direction : {-1, 1}) {
        for (int k = middle + direction; window.contains(k) && window[k][i].seen(); k += direction) {
          if (window[k][i].stands()) poses.push_back({static_cast<double>(k - middle), *window[k][i].pose});
        }
      }
      const Vec3 centre = objects[i].volume->centre();
      move_to(frame[i], smooth_pose(poses, sigma, centre), centre);
    }
    return frame;
  };
  return smooth;
}

Track low_passed(const Track& raw, double cutoff, std::span<const Object> objects) {
  std::vector<TrackFrame> frames(raw.frames);
  for (int k = 0; k < raw.frames; ++k) frames[k] = raw.frame(k);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const auto is_seen = [&](const TrackFrame& frame) { return frame[i].seen().has_value(); };
    const Vec3 centre = objects[i].volume->centre();
    for (auto first = frames.begin(); (first = std::find_if(first, frames.end(), is_seen)) != frames.end();) {
      const auto end = std::find_if_not(first, frames.end(), is_seen);
      for (const Rigid& pose : filtered_path({first, end}, i, cutoff, centre)) move_to((*first++)[i], pose, centre);
    }
  }
  return track_of(std::move(frames), raw.is_stopped);
}

}  // namespace rayfit
