#include "core/objective/evaluator.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// Calls `work(begin, end)` on pieces of [0, count), each on a thread and in a batch of its own, so that the host's
/// share of one overlaps the device's share of another. The results do not depend on how it is cut.
template <class Work>
void in_pieces(ObjectLog& log, std::size_t count, int least, int most, const Work& work) {
  constexpr int kThreads = 16;
  const int total = static_cast<int>(count);
  const int pieces = std::max(std::clamp(total / least, 1, kThreads), (total + most - 1) / most);
  parallel_for(total > 0 ? pieces : 0, 1, [&](int piece) {
    const auto begin = static_cast<int>(count * piece / pieces);
    const auto end = static_cast<int>(count * (piece + 1) / pieces);
    log.spend(end - begin);
    work(begin, end);
  });
}

using StepMotions = Eigen::Matrix<float, kRayMotions, 6>;

/// The ray motions for each number of a step about `pivot`. As the object moves, the rays move the other way in it.
[[gnu::flatten]] StepMotions step_motions(const Grid& grid, const Rigid& pose, const Vec3& pivot, int axis) {
  const Size3 order = marching_order(axis);
  const Size3& size = grid.volume->size();
  const Mat3 voxel_from_world = grid.voxel_from_volume.linear() * pose.linear().transpose();
  const Mat3 world_from_voxel = pose.linear() * grid.volume_from_voxel.linear();
  const Vec3 centre = grid.volume_from_voxel * Vec3(middle_of(size[0]), middle_of(size[1]), middle_of(size[2]));
  Eigen::Matrix<double, 4, 3> arms;
  for (int j = 0; j < 3; ++j) arms.row(j) = world_from_voxel.col(order[j]);
  arms.row(3) = pose.linear() * (centre - pivot);
  StepMotions motions = StepMotions::Zero();
  for (int i = 0; i < 3; ++i) {
    const Eigen::RowVector3d along = voxel_from_world.row(order[i]);
    motions.block<1, 3>(4 * i + 3, 0) = -along.cast<float>();
    for (int j = 0; j < 4; ++j) motions.block<1, 3>(4 * i + j, 3) = along.cross(arms.row(j)).cast<float>();
  }
  return motions;
}

/// Searches do this for tens of thousands of tasks, so it is kept to the device's precision.
[[gnu::flatten]] void add_derivatives(const ScoreHessian& found, float sign, const StepMotions& motions,
                                      Quadratic& total) {
  const StepMotions bent = hessian_by_motions(found).lazyProduct(motions);
  for (int i = 0; i < 6; ++i) {
    total.gradient[i] += sign * motions.col(i).dot(FloatMotion::Map(found.gradient.data()));
    for (int j = 0; j <= i; ++j) total.hessian(j, i) = total.hessian(i, j) += motions.col(i).dot(bent.col(j));
  }
}

struct ScanFrame {
  Window window;
  Window shifts;
};

/// The shifts to try, and the part of the projections around `anchor`, a pixel, that they can bring into the field.
ScanFrame scan_frame(const Camera& camera, const Vec2& anchor, double radius, std::optional<double> reach) {
  const Vec2 size(camera.width(), camera.height());
  // The object may hang over the field's edge, but then too little of it shows to search for.
  Eigen::AlignedBox2d shifts(-0.1 * size - anchor, 1.1 * size - anchor);
  if (reach) {
    const Vec2 most = Vec2::Constant(std::min(*reach, size.maxCoeff()));
    shifts = {-most, most};
  }
  const Vec2 half = Vec2::Constant(std::min(radius, kPatch * kMaxStencilPatches / 2.0));
  const Eigen::AlignedBox2d box =
      Eigen::AlignedBox2d(anchor - half, anchor + half).intersection({-shifts.max(), size - shifts.min()});
  const auto pixels = [](double length) {
    return pixels_across(std::clamp(static_cast<int>(std::ceil(length / kPatch)), 1, kMaxStencilPatches));
  };
  const Eigen::Vector2i corner = box.min().array().floor().cast<int>() - 1;
  const Eigen::Vector2i low = shifts.min().array().round().cast<int>();
  const Eigen::Vector2i count = shifts.max().array().round().cast<int>() - low.array() + 1;
  return {{corner.x(), corner.y(), pixels(box.sizes().x()), pixels(box.sizes().y())},
          {low.x(), low.y(), count.x(), count.y()}};
}

double farthest_corner_mm(const Grid& grid, const Vec3& from) {
  const Size3& size = grid.volume->size();
  const Eigen::AlignedBox3d box(Vec3::Constant(-1), Vec3(size[0], size[1], size[2]));
  double farthest = 0;
  for (int i = 0; i < 8; ++i) {
    farthest = std::max(
        farthest, (grid.volume_from_voxel * box.corner(static_cast<Eigen::AlignedBox3d::CornerType>(i)) - from).norm());
  }
  return farthest;
}

}  // namespace

Eigen::Matrix<float, kRayMotions, kRayMotions> hessian_by_motions(const ScoreHessian& found) {
  Eigen::Matrix<float, kRayMotions, kRayMotions> whole;
  for (int i = 0, k = 0; i < kRayMotions; ++i) {
    for (int j = 0; j <= i; ++j, ++k) whole(i, j) = whole(j, i) = found.hessian[k];
  }
  return whole;
}

double significance_of(const Score& score) { return score.spread > 0 ? score.value / std::sqrt(score.spread) : 0.0; }

float sign_of(const Score& score, const View& view) {
  if (!std::isfinite(score.value + score.support + score.spread)) return 0;
  return view.polarity_is_guess && score.value < 0 ? -1 : 1;
}

void add_score(Score& total, const Score& score, float sign) {
  if (sign != 0) total = {total.value + sign * score.value, total.support + score.support, total.spread + score.spread};
}

const Level& Evaluator::level(int index) {
  std::optional<ObjectLog::Stage> stage;
  if (!pyramid_->is_ready(index)) stage.emplace(log_, "prepare");
  return pyramid_->ready(index);
}

template <class Submit, class Use>
void Evaluator::evaluate(int level_index, std::span<const Probe> probes, const Submit& submit, const Use& use) {
  const Level& used = level(level_index);
  // Each level costs about eight times the last.
  const int most = std::max(device().limits().tasks_per_batch / view_count() >> (3 * level_index), 64);
  constexpr int kLeastProbes = 128;
  in_pieces(log_, probes.size(), kLeastProbes, most, [&](int begin, int end) {
    Batch batch;
    for (int view = 0; view < view_count(); ++view) batch.comparisons.push_back(used.comparison(view));
    std::vector<std::array<int, 3>> origins;  // each task's probe, view and axis
    batch.tasks.reserve(static_cast<std::size_t>(end - begin) * view_count());
    origins.reserve(batch.tasks.capacity());
    for (int i = begin; i < end; ++i) {
      const Probe& probe = probes[i];
      const PlacedGrid grid = used.grid->placed(probe.pose.inverse());
      for (int view = 0; view < view_count(); ++view) {
        if (probe.only_view.value_or(view) != view) continue;
        const Window window = probe.window ? *probe.window : used.window(view, probe.pose);
        batch.tasks.push_back({make_shot(used.views[view].camera, grid, window), view});
        origins.push_back({i, view, batch.tasks.back().shot.axis});
      }
    }
    const auto results = submit(std::move(batch)).get();
    for (std::size_t task = 0; task < results.size(); ++task)
      use(origins[task][0], origins[task][1], origins[task][2], results[task]);
  });
}

std::vector<Score> Evaluator::scores(int level, std::span<const Rigid> poses) {
  std::vector<Probe> probes;
  probes.reserve(poses.size());
  for (const Rigid& pose : poses) probes.push_back({pose});
  return scores(level, probes);
}

std::vector<Score> Evaluator::scores(int level, std::span<const Probe> probes, Metric metric) {
  std::vector<Score> totals(probes.size());
  evaluate(
      level, probes, [&](Batch batch) { return device().scores(std::move(batch), metric); },
      [&](int i, int view, int, const Score& score) { add_score(totals[i], score, sign_of(score, views()[view])); });
  return totals;
}

std::vector<Score> Evaluator::scores_alike(int level_index, std::span<const Rigid> poses, Metric metric) {
  const Level& used = level(level_index);
  std::vector<Score> totals(poses.size());
  for (int view = 0; view < view_count(); ++view) {
    const Camera& camera = used.views[view].camera;
    Eigen::AlignedBox2d footprints;
    for (const Rigid& pose : poses) {
      if (used.window(view, pose).width > 0) footprints.extend(used.grid->footprint(camera, pose));
    }
    std::vector<Probe> probes;
    probes.reserve(poses.size());
    for (const Rigid& pose : poses)
      probes.push_back({pose, view, is_local(metric) ? std::nullopt : std::optional(patch_window(camera, footprints))});
    const std::vector<Score> own = scores(level_index, probes, metric);
    for (std::size_t i = 0; i < own.size(); ++i) add_score(totals[i], own[i], 1);
  }
  return totals;
}

std::vector<Score> Evaluator::scores_by_view(int level, const Rigid& pose) {
  std::vector<Score> scores(view_count());
  evaluate(
      level, std::array{Probe{pose}},
      [&](Batch batch) { return device().scores(std::move(batch), Metric::patch_gradient); },
      [&](int, int view, int, const Score& score) {
        add_score(scores[view], score, std::abs(sign_of(score, views()[view])));
      });
  return scores;
}

std::vector<Quadratic> Evaluator::quadratics(int level_index, std::span<const Probe> probes) {
  const Grid& grid = *level(level_index).grid;
  std::vector<Quadratic> totals(probes.size());
  evaluate(
      level_index, probes, [&](Batch batch) { return device().hessians(std::move(batch)); },
      [&](int i, int view, int axis, const ScoreHessian& found) {
        const float sign = sign_of(found.score, views()[view]);
        if (sign == 0) return;
        add_score(totals[i].score, found.score, sign);
        add_derivatives(found, sign, step_motions(grid, probes[i].pose, probes[i].pivot, axis), totals[i]);
      });
  return totals;
}

std::vector<std::vector<Detection>> Evaluator::scan(std::span<const Rigid> poses, const Vec3& anchor,
                                                    std::optional<double> reach_mm) {
  const Level& used = level(kCoarsest);
  Vec3 place = Vec3::Zero();
  for (const Rigid& pose : poses) place += pose * anchor / static_cast<double>(poses.size());
  double radius_mm = 0;
  for (const Rigid& pose : poses) radius_mm = std::max(radius_mm, (pose * anchor - place).norm());
  radius_mm += farthest_corner_mm(*used.grid, anchor);
  const auto pixel_of = [&](const Camera& camera, const Vec3& point) {
    return camera.sees(point, 10) ? camera.project(point) : camera.middle();
  };
  std::vector<ScanFrame> frames;
  for (const LevelView& view : used.views) {
    const double pixel_mm = view.camera.pixel_size(std::max(view.camera.depth(place), 10.0)).minCoeff();
    frames.push_back(scan_frame(view.camera, pixel_of(view.camera, place), radius_mm / pixel_mm,
                                reach_mm ? std::optional(*reach_mm / used.pixel_mm) : std::nullopt));
  }

  std::vector<std::vector<Detection>> detections(view_count(), std::vector<Detection>(poses.size()));
  constexpr int kLeastStencils = 160;
  in_pieces(log_, poses.size(), kLeastStencils, device().limits().tasks_per_batch / 8, [&](int begin, int end) {
    std::vector<Ticket<std::vector<BestShift>>> tickets;
    for (int view = 0; view < view_count(); ++view) {
      Scan scan{{{used.comparison(view)}, std::vector<Task>(end - begin)},
                frames[view].shifts,
                views()[view].polarity_is_guess};
      scan.stencils.comparisons[0].background = nullptr;
      for (int i = begin; i < end; ++i) {
        scan.stencils.tasks[i - begin].shot =
            make_shot(used.views[view].camera, used.grid->placed(poses[i].inverse()), frames[view].window);
      }
      tickets.push_back(device().scan(std::move(scan)));
    }
    for (int view = 0; view < view_count(); ++view) {
      const Camera& camera = used.views[view].camera;
      int i = begin;
      for (const BestShift& best : tickets[view].get()) {
        const Vec2 pixel = pixel_of(camera, poses[i] * anchor) + Vec2(best.right, best.down);
        detections[view][i++] = {{camera.source(pixel), camera.ray(pixel).normalized()}, best.value};
      }
    }
  });
  return detections;
}

}  // namespace rayfit
