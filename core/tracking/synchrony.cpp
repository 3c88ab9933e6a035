#include "core/tracking/synchrony.h"

#include "core/base/error.h"

namespace rayfit {
namespace {

constexpr int kFarthestOffset = 3;

/// A few frames, spread over those in which a view disagrees with the others. None if those are rare.
std::vector<int> strained_frames(const Track& track) {
  constexpr double kStrainedMm = 0.5;
  constexpr double kOften = 0.25;
  constexpr std::size_t kSamples = 5;
  std::vector<int> strained;
  int seen = 0;
  for (int index = kFarthestOffset; index < track.frames - kFarthestOffset; ++index) {
    double most_mm = -1;
    for (const TrackPoint& point : track.frame(index)) {
      if (point.seen() && !point.residuals_mm.empty())
        most_mm = std::max(most_mm, std::ranges::max(point.residuals_mm));
    }
    seen += most_mm >= 0 ? 1 : 0;
    if (most_mm > kStrainedMm) strained.push_back(index);
  }
  std::vector<int> samples;
  const std::size_t count =
      static_cast<double>(strained.size()) < kOften * seen ? 0 : std::min(kSamples, strained.size());
  for (std::size_t k = 0; k < count; ++k) samples.push_back(strained[(2 * k + 1) * strained.size() / (2 * count)]);
  return samples;
}

/// The sum of the scores that the objects reach from their initial poses.
double refitted_score(Engine& engine, const Scene& scene, const Settings& settings) {
  const std::vector<Plan> plans(scene.objects.size(), {.opening = Plan::Opening::follow});

  double sum = 0;
  int object = 0;
  for (const std::optional<Rigid>& pose : engine.begin(scene, settings, plans).poses) {
    if (pose) sum += engine.score(scene, settings, object, {&*pose, 1}, kJudging)[0];
    ++object;
  }
  return sum;
}

}  // namespace

std::vector<BetterOffset> better_offsets(const Track& track, std::span<const Object> objects, const FrameSource& source,
                                         const Settings& settings, const std::function<Engine&()>& engine) {
  constexpr double kClearGain = 0.03;
  std::map<std::size_t, std::array<double, 2 * kFarthestOffset + 1>> scores;  // by view and offset
  for (const int index : strained_frames(track)) {
    Scene scene;
    const TrackFrame frame = track.frame(index);
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (frame[i].seen()) scene.objects.emplace_back(objects[i]).initial_pose = frame[i].pose;
    }
    std::vector<std::vector<View>> nearby;
    try {
      for (int offset = -kFarthestOffset; offset <= kFarthestOffset; ++offset)
        nearby.push_back(source.read(index + offset));
    } catch (const InputError&) {
      continue;  // the track has reported that frame
    }
    for (std::size_t view = 1; view < nearby[0].size(); ++view) {
      scene.views = nearby[kFarthestOffset];
      for (std::size_t k = 0; k < nearby.size(); ++k) {
        scene.views[view] = nearby[k][view];
        scores[view][k] += refitted_score(engine(), scene, settings);
      }
    }
  }
  std::vector<BetterOffset> better;
  for (const auto& [view, by_offset] : scores) {
    const auto* best = std::ranges::max_element(by_offset);
    const double gain = *best / std::max(by_offset[kFarthestOffset], 1e-9) - 1;
    if (gain > kClearGain) better.push_back({view, static_cast<int>(best - by_offset.begin()) - kFarthestOffset, gain});
  }
  return better;
}

}  // namespace rayfit
