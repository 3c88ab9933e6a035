#include "core/tracking/synchrony.h"

#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"

namespace rayfit {
namespace {

constexpr int kFarthestOffset = 3;

/// A few frames, spread over those in which an offset would matter.
std::vector<int> moving_frames(const Track& track, std::span<const Object> objects) {
  constexpr double kMovingMm = 0.5;
  constexpr std::size_t kSamples = 7;
  std::vector<int> moving;
  for (int index = kFarthestOffset; index < track.frames - kFarthestOffset; ++index) {
    const std::vector<double> moves = moves_per_frame(track, index, objects);
    if (std::ranges::any_of(moves, [](double mm) { return std::isfinite(mm) && mm > kMovingMm; }))
      moving.push_back(index);
  }
  std::vector<int> samples;
  const std::size_t count = std::min(kSamples, moving.size());
  for (std::size_t k = 0; k < count; ++k) samples.push_back(moving[(2 * k + 1) * moving.size() / (2 * count)]);
  return samples;
}

/// The sum of the scores that the objects reach from their initial poses.
double refitted_score(Engine& engine, const Scene& scene, const Settings& settings) {
  const std::vector<Plan> plans(scene.objects.size(), {.opening = Plan::Opening::follow});

  double sum = 0;
  int object = 0;
  for (const std::optional<Rigid>& pose : engine.begin(scene, settings, plans).poses) {
    if (pose) sum += engine.score(scene, settings, object, {&*pose, 1}, kFinest)[0];
    ++object;
  }
  return sum;
}

struct Fit {
  double score = 0;
  double agreement = 0;  ///< the score less what the one view reaches alone, since frames differ in that too
};

std::vector<Object> seen_at(const Track& track, int index, std::span<const Object> objects) {
  std::vector<Object> seen;
  const TrackFrame frame = track.frame(index);
  for (std::size_t i = 0; i < frame.size(); ++i) {
    if (frame[i].seen()) seen.emplace_back(objects[i]).initial_pose = frame[i].pose;
  }
  return seen;
}

/// By their offsets from a sample's frame. One that cannot be read has no views.
using NearFrames = std::map<int, std::vector<View>>;

NearFrames read_near(const FrameSource& source, int index, const std::set<int>& offsets) {
  NearFrames frames{{0, {}}};
  for (const int offset : offsets) frames.try_emplace(offset);
  const auto read = [&](int k) {
    auto& [offset, views] = *std::next(frames.begin(), k);
    try {
      views = source.read(index + offset);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the track has reported that frame
    }
  };
  // The earliest comes first, since a video may have to be decoded from its start for each step back.
  read(0);
  parallel_for(static_cast<int>(frames.size()) - 1, 1, [&](int k) { read(k + 1); });
  return frames;
}

/// Of a frame with one of its views taken from `offset` frames later; no number if either could not be read.
Fit fit_at(Engine& engine, const Settings& settings, const std::vector<Object>& objects, const NearFrames& frames,
           std::size_t view, int offset) {
  if (frames.at(0).empty() || frames.at(offset).empty()) return {NAN, NAN};
  Scene scene{objects, frames.at(0)};
  scene.views[view] = frames.at(offset)[view];
  const double score = refitted_score(engine, scene, settings);
  const double alone = refitted_score(engine, {objects, {scene.views[view]}}, settings);
  return {score, score - alone / static_cast<double>(scene.views.size())};
}

/// The mean of some gains if it is large or, as motion along the epipolar lines leaves only a small one, if hardly any
/// sample speaks against it.
std::optional<double> clear_gain(const std::vector<double>& gains) {
  constexpr double kLarge = 0.03;
  constexpr double kSmall = 0.01;
  constexpr double kMostAgainst = 0.1;
  if (gains.empty()) return std::nullopt;
  const auto count = static_cast<double>(gains.size());
  const double mean = std::reduce(gains.begin(), gains.end()) / count;
  double against = 0;
  for (const double gain : gains) against -= std::min(gain, 0.0) / count;
  const bool is_steady = count >= 4 && mean > kSmall && against < kMostAgainst * mean;
  return is_steady || std::min(mean, median(gains)) > kLarge ? std::optional(mean) : std::nullopt;
}

}  // namespace

std::vector<double> moves_per_frame(const Track& track, int index, std::span<const Object> objects) {
  std::vector<double> moves(objects.size(), NAN);
  const TrackFrame here = track.frame(index);
  for (const int other : {index - 1, index + 1}) {
    const TrackFrame there = other >= 0 && other < track.frames ? track.frame(other) : TrackFrame();
    for (std::size_t i = 0; i < there.size(); ++i) {
      const std::optional<Rigid> from = here[i].seen();
      const std::optional<Rigid> to = there[i].seen();
      if (!from || !to) continue;
      const Volume& volume = *objects[i].volume;
      const Vec3 corner = volume.volume_from_voxel.translation();
      moves[i] = std::fmax(moves[i], mean_distance(*from, *to, std::array{corner, Vec3(2 * volume.centre() - corner)}));
    }
  }
  return moves;
}

std::vector<BetterOffset> better_offsets(const Track& track, const Scene& first, const FrameSource& source,
                                         const Settings& settings, const std::function<Engine&()>& engine) {
  if (first.views.size() < 2) return {};
  const std::vector<Object>& objects = first.objects;
  const std::vector<int> samples = moving_frames(track, objects);
  std::vector<BetterOffset> better;
  for (std::size_t view = 1; view < first.views.size(); ++view) {
    std::map<int, std::vector<Fit>> fits;  // of each sample, by offset
    const auto fit_samples = [&](const std::set<int>& offsets) {
      for (const int offset : offsets) fits[offset].resize(samples.size());
      // Each sample is fitted while the next is read.
      NearFrames frames;
      for (std::size_t k = 0; k <= samples.size(); ++k) {
        NearFrames next;
        const auto fit_last = [&] {
          const std::vector<Object> seen = seen_at(track, samples[k - 1], objects);
          parallel_for(static_cast<int>(offsets.size()), 1, [&](int i) {
            const int offset = *std::next(offsets.begin(), i);
            fits.at(offset)[k - 1] = fit_at(engine(), settings, seen, frames, view, offset);
          });
        };
        side_by_side(
            [&] {
              if (k > 0) fit_last();
            },
            [&] {
              if (k < samples.size()) next = read_near(source, samples[k], offsets);
            });
        frames = std::move(next);
      }
    };
    fit_samples({-1, 0, 1});
    BetterOffset best{view};
    for (const int direction : {-1, 1}) {
      // It goes on for as long as the fit gets better.
      double last = 0;
      for (int offset = direction; std::abs(offset) <= kFarthestOffset; offset += direction) {
        if (!fits.contains(offset)) fit_samples({offset});
        std::vector<double> gains(samples.size());
        std::ranges::transform(fits[offset], fits[0], gains.begin(), [](const Fit& own, const Fit& given) {
          return (own.agreement - given.agreement) / given.score;
        });
        std::erase_if(gains, [](double gain) { return !std::isfinite(gain); });

        if (const double gain = clear_gain(gains).value_or(0); gain > best.gain) best = {view, offset, gain};
        const double mean = std::reduce(gains.begin(), gains.end()) / static_cast<double>(gains.size());
        if (!(mean > std::exchange(last, mean))) break;
      }
    }
    if (best.frames != 0) better.push_back(best);
  }
  return better;
}

}  // namespace rayfit
