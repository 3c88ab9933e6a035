#include "core/registration/matcher.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

constexpr int kShotsPerTask = 256;
constexpr double kFaintScale = 0.75;

/// At most a stencil's size of the shadow, around the anchor's pixel.
Window stencil_window(const Eigen::AlignedBox2d& shadow, const Vec2& anchor) {
  const Vec2 reach = Vec2::Constant(kPatch * kMaxStencilPatches / 2.0);
  const Eigen::AlignedBox2d box = shadow.intersection({anchor - reach, anchor + reach});
  if (box.isEmpty()) return {};
  const auto pixels = [](double length) {
    return pixels_across(std::clamp(static_cast<int>(std::ceil(length / kPatch)), 1, kMaxStencilPatches));
  };
  return {static_cast<int>(std::floor(box.min().x())) - 1, static_cast<int>(std::floor(box.min().y())) - 1,
          pixels(box.sizes().x()), pixels(box.sizes().y())};
}

}  // namespace

Matcher::Matcher(Run& run, Model& model, std::vector<View> views, const Vec3& place, std::vector<Placed> others,
                 TargetUse coarsest_use)
    : run_(run), model_(model), views_(std::move(views)), others_(std::move(others)), coarsest_use_(coarsest_use) {
  set_place(place);
}

void Matcher::set_place(const Vec3& place) {
  place_ = place;
  sizes_ = level_sizes(model_, views_, place);
  if (seeks_faint_bone()) sizes_[kCoarsest] = std::max(kFaintScale * sizes_[kCoarsest], sizes_[kCoarsest + 1]);
  levels_.clear();
  for (const double size : sizes_) levels_.push_back(make_level(model_, size, std::ssize(levels_) >= kJudging));
  std::vector<std::vector<LevelView>> made(views_.size());
  parallel_for(view_count(), 1, [&](int view) {
    made[view] = make_level_views(views_[view], place_, std::span(sizes_).first(kFinest), coarsest_use_);
  });
  for (std::vector<LevelView>& view : made) {
    for (std::size_t i = 0; i < view.size(); ++i) levels_[i].views.push_back(std::move(view[i]));
  }
}

void Matcher::set_view(int index, View view) {
  const Run::Stage stage(run_, "prepare");
  views_[index] = std::move(view);
  std::vector<LevelView> made =
      make_level_views(views_[index], place_, std::span(sizes_).first(kFinest), coarsest_use_);
  levels_[kFinest].views.clear();
  for (std::size_t i = 0; i < made.size(); ++i) levels_[i].views[index] = std::move(made[i]);
}

void Matcher::set_others(std::vector<Placed> others) {
  others_ = std::move(others);
  for (Level& level : levels_) {
    for (LevelView& view : level.views) view.on_device.reset();
  }
}

void Matcher::set_focus(const Rigid& world_from_volume) {
  focus_ = world_from_volume;
  levels_[kFinest].views.clear();
}

const Level& Matcher::ready(int index) {
  Level& level = levels_[index];
  if (!level.views.empty() &&
      std::ranges::all_of(level.views, [](const LevelView& view) { return view.on_device != nullptr; }))
    return level;
  const Run::Stage stage(run_, "prepare");
  level.grid = &model_.grid(level.pixel_mm, level.is_fine);
  if (level.views.empty()) {
    std::vector<std::optional<LevelView>> made(views_.size());
    parallel_for(view_count(), 1,
                 [&](int view) { made[view].emplace(make_close_up(views_[view], place_, level, focus_)); });
    for (std::optional<LevelView>& view : made) level.views.push_back(std::move(view.value()));
  }
  for (LevelView& view : level.views) {
    if (!view.on_device) upload_view(run_.device(), level, others_, view);
  }
  return level;
}

Comparison Matcher::comparison(int level, int view, std::span<const Shot> shots) const {
  const Level& used = levels_[level];
  return {used.grid->volume.get(), used.views[view].on_device.get(), used.floor, shots};
}

void Matcher::in_batches(int level, std::size_t count, const std::function<void(int, int)>& submit) {
  // A few hundredths of a second at most. Each level costs about eight times the last.
  const int coarsest = run_.device().name() == "cpu" ? 64 * worker_thread_count() : 4096;
  const std::size_t batch = std::max(coarsest >> (3 * level), 8);
  bool stopped = false;
  for (std::size_t begin = 0; begin < count && !stopped; begin += batch) {
    stopped = run_.must_stop();
    if (!stopped) submit(static_cast<int>(begin), static_cast<int>(std::min(count, begin + batch)));
  }
  run_.device().finish();
  if (stopped) throw Interrupted();
  run_.count(count);
}

Window Matcher::window(int level, int view, const Rigid& world_from_volume) const {
  const Grid& grid = *levels_[level].grid;
  const Camera& camera = levels_[level].views[view].camera;
  return patch_window(camera, shadow_box(camera, world_from_volume * grid.volume_from_voxel, grid.volume->size()));
}

std::vector<std::vector<Score>> Matcher::scores(const Query& query, std::span<const Rigid> poses) {
  const Level& level = ready(query.level);
  std::vector<std::vector<Score>> scores(views_.size());
  for (int view = 0; view < view_count(); ++view) {
    if (query.only_view.value_or(view) == view) scores[view].resize(poses.size());
  }
  in_batches(query.level, poses.size(), [&](int begin, int end) {
    for (int view = 0; view < view_count(); ++view) {
      if (scores[view].empty()) continue;
      shots_.resize(end - begin);
      parallel_for(end - begin, kShotsPerTask, [&](int i) {
        const Rigid& pose = poses[begin + i];
        shots_[i] = make_shot(level.views[view].camera, level.grid->voxel_from_volume * pose.inverse(),
                              window(query.level, view, query.window_pose.value_or(pose)));
      });
      run_.device().score(comparison(query.level, view, shots_), query.metric,
                          std::span(scores[view]).subspan(begin, end - begin));
    }
  });
  return scores;
}

std::vector<Score> Matcher::totals(const Query& query, std::span<const Rigid> poses) {
  const std::vector<std::vector<Score>> by_view = scores(query, poses);
  std::vector<Score> totals(poses.size());
  for (int view = 0; view < view_count(); ++view) {
    const bool either_sign = views_[view].polarity_is_guess;
    for (std::size_t i = 0; i < by_view[view].size(); ++i) {
      const Score& score = by_view[view][i];
      if (!std::isfinite(score.value + score.support + score.spread)) continue;
      totals[i].value += either_sign ? std::abs(score.value) : score.value;
      totals[i].support += score.support;
      totals[i].spread += score.spread;
    }
  }
  return totals;
}

std::vector<Score> Matcher::scores_within(int level, int view, std::span<const Window> windows,
                                          std::span<const Rigid> poses) {
  ready(level);
  std::vector<Shot> shots;
  for (const Window& window : windows) {
    for (const Rigid& pose : poses) {
      shots.push_back(make_shot(levels_[level].views[view].camera,
                                levels_[level].grid->voxel_from_volume * pose.inverse(), window));
    }
  }
  std::vector<Score> scores(shots.size());
  in_batches(kCoarsest, shots.size(), [&](int begin, int end) {
    run_.device().score(comparison(level, view, std::span(shots).subspan(begin, end - begin)), Metric::patch_gradient,
                        std::span(scores).subspan(begin, end - begin));
  });
  return scores;
}

std::vector<Sighting> Matcher::scan(int view, std::span<const Rigid> poses, const Vec3& anchor,
                                    std::optional<double> reach_mm) {
  const Level& level = ready(kCoarsest);
  const Camera& camera = level.views[view].camera;
  const Vec2 size(camera.width(), camera.height());
  // The object may hang over the field's edge, but then too little of it shows to search for.
  const Eigen::AlignedBox2d field(-0.1 * size, 1.1 * size);
  std::vector<Vec2> anchor_from_corner(poses.size());
  std::vector<BestShift> best(poses.size());
  std::vector<ShiftRange> ranges;
  in_batches(kCoarsest + 1, poses.size(), [&](int begin, int end) {
    shots_.resize(end - begin);
    ranges.resize(end - begin);
    parallel_for(end - begin, kShotsPerTask, [&](int i) {
      const Rigid& pose = poses[begin + i];
      const Vec2 pixel = camera.sees(pose * anchor, 10) ? camera.project(pose * anchor) : camera.middle();
      const Window window =
          stencil_window(shadow_box(camera, pose * level.grid->volume_from_voxel, level.grid->volume->size()), pixel);
      shots_[i] = make_shot(camera, level.grid->voxel_from_volume * pose.inverse(), window);
      const Vec2 offset = pixel - Vec2(window.left, window.top);
      anchor_from_corner[begin + i] = offset;
      const Vec2 reach = Vec2::Constant(std::min(reach_mm.value_or(0) / level.pixel_mm, size.maxCoeff()));
      const Eigen::AlignedBox2d places = reach_mm ? Eigen::AlignedBox2d(pixel - reach, pixel + reach) : field;
      const Eigen::Vector2i low = (places.min() - offset).array().round().cast<int>();
      const Eigen::Vector2i high = (places.max() - offset).array().round().cast<int>();
      ranges[i] = {low.x(), low.y(), high.x() - low.x() + 1, high.y() - low.y() + 1};
    });
    run_.device().scan(comparison(kCoarsest, view, shots_), ranges, views_[view].polarity_is_guess,
                       std::span(best).subspan(begin, end - begin));
  });
  std::vector<Sighting> sightings;
  sightings.reserve(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) {
    sightings.push_back(
        {best[i].value, camera.ray(Vec2(best[i].left, best[i].top) + anchor_from_corner[i]).normalized()});
  }
  return sightings;
}

}  // namespace rayfit
