#include "core/objective/whole_views.h"

namespace rayfit {
namespace {

using PendingScores = std::function<std::vector<ScoreHessian>()>;

template <class Result>
PendingScores widened(Ticket<std::vector<Result>> ticket) {
  return [shared = ticket.share()] {
    std::vector<ScoreHessian> all;
    for (const Result& found : shared.get()) {
      if constexpr (std::is_same_v<Result, ScoreGradient>) {
        all.push_back({found.score, found.gradient});
      } else {
        all.push_back({found});
      }
    }
    return all;
  };
}

PendingScores submit(Device& device, Batch batch, Metric metric, ImageTerm::Order order) {
  if (order == ImageTerm::Order::value) return widened(device.scores(std::move(batch), metric));
  if (order == ImageTerm::Order::gradient) return widened(device.gradients(std::move(batch), metric));
  return widened(device.hessians(std::move(batch)));
}

/// Takes derivatives by the ray motions of a shot along `axis` to those by `size` parameters.
Matrix chain_rule(std::span<const std::pair<int, Mat34>> velocities, int size, const Grid& grid, int axis) {
  Matrix chain = Matrix::Zero(size, kRayMotions);
  for (const auto& [k, velocity] : velocities) {
    chain.row(k) = ray_motion(grid.voxel_from_volume.linear() * velocity * grid.volume_from_voxel.matrix(),
                              grid.volume->size(), axis);
  }
  return chain;
}

}  // namespace

std::vector<Window> blocks_of(const Window& window) {
  constexpr int kBlocksAcross = 5;
  const int columns = patches_across(window.width);
  const int rows = patches_across(window.height);
  std::vector<Window> blocks;
  for (int j = 0; j < kBlocksAcross; ++j) {
    for (int i = 0; i < kBlocksAcross; ++i) {
      const int left = i * columns / kBlocksAcross;
      const int top = j * rows / kBlocksAcross;
      const int across = (i + 1) * columns / kBlocksAcross - left;
      const int down = (j + 1) * rows / kBlocksAcross - top;
      if (across == 0 || down == 0) continue;
      blocks.push_back(
          {window.left + kPatch * left, window.top + kPatch * top, pixels_across(across), pixels_across(down)});
    }
  }
  return blocks;
}

void WholeViews::set_level(int level, const State& state) {
  level_ = level;
  regions_ = whole_regions();
  if (is_local(metric_)) return;
  // Any other metric would reward a shrinking window.
  for (Region& region : regions_)
    region.window = level_of(region).window(region.view, seen_pose(region, state.placement()));
}

Evaluation WholeViews::evaluate(const State& state, Order order) const {
  return std::move(evaluate(state, std::array{Sample{state.placement(), regions_}}, order)[0]);
}

std::vector<Evaluation> WholeViews::evaluate(const State& state, std::span<const Sample> samples, Order order) const {
  first_object().log().spend(samples.size());
  const std::span<const View> views = first_object().views();
  std::vector<std::vector<std::array<int, 3>>> origins(views.size());  // each task's sample, object and axis
  std::vector<PendingScores> pending;
  for (int view = 0; view < std::ssize(views); ++view) {
    Batch batch;
    for (Evaluator* object : objects_) batch.comparisons.push_back(object->level(level_).comparison(view));
    for (int i = 0; i < std::ssize(samples); ++i) {
      for (const Region& region : samples[i].regions) {
        if (region.view != view) continue;
        const Level& level = level_of(region);
        const Affine pose = seen_pose(region, samples[i].placement);
        const Window window = region.window ? *region.window : level.window(view, pose);
        batch.tasks.push_back({make_shot(level.views[view].camera, level.grid->placed(pose.inverse()), window),
                               static_cast<int>(region.object)});
        origins[view].push_back({i, batch.tasks.back().comparison, batch.tasks.back().shot.axis});
      }
    }
    pending.push_back(submit(first_object().device(), std::move(batch), metric_, order));
  }

  // This is worked out while the device is busy.
  const int size = state.size();
  const auto near = order == Order::value ? std::nullopt : std::make_optional<Linearisation>(state, views);
  std::vector<Evaluation> totals(samples.size(),
                                 {{}, std::vector<Score>(views.size()), Vector::Zero(size), Matrix::Zero(size, size)});
  for (int view = 0; view < std::ssize(views); ++view) {
    std::map<std::pair<int, int>, Matrix> chains;
    auto origin = origins[view].begin();
    for (const ScoreHessian& found : pending[view]()) {
      const auto [sample, object, axis] = *origin++;
      Evaluation& total = totals[sample];
      const float sign = sign_of(found.score, views[view]);
      add_score(total.score, found.score, sign);
      add_score(total.by_view[view], found.score, sign);
      if (!near || sign == 0) continue;
      Matrix& chain = chains[{object, axis}];
      if (chain.size() == 0)
        chain = chain_rule(near->velocities(object, view), size, *objects_[object]->level(level_).grid, axis);
      total.gradient += sign * chain.lazyProduct(RayMotion(FloatMotion(found.gradient.data()).cast<double>()));
      if (order != Order::hessian) continue;
      total.hessian += congruent(chain, hessian_by_motions(found).cast<double>());
      total.shift_hessian = total.hessian.diagonal().mean();
    }
  }
  return totals;
}

Matrix WholeViews::observed_hessian(const State& state, const Matrix& estimate) const {
  // The estimate only sets the directions and how far to go, as it takes a CT's noise for something that fixes the
  // pose. A noisy image ripples, and shows its basin only to longer steps. So does a weak direction.
  constexpr double kLongestStretch = 3;
  const double step_mm = (first_object().pyramid().mutes_clutter() ? 0.5 : 0.25) * pixel_mm();
  const int size = state.size();
  const Eigensystem axes = eigensystem_of(estimate);
  const double typical = std::max(axes.values.mean(), 1e-12);
  const Vector lengths = step_mm * (typical / axes.values.array().max(1e-12)).sqrt().max(1).min(kLongestStretch);
  std::vector<Sample> samples;
  State moved = state;
  for (int i = 0; i < 2 * size; ++i) {
    moved.set_parameters(state.parameters() + (i % 2 == 0 ? 1 : -1) * lengths[i / 2] * axes.vectors.col(i / 2));
    samples.push_back({moved.placement(), regions_});
  }
  const std::vector<Evaluation> found = evaluate(state, samples, Order::gradient);
  // Each mixed derivative is measured twice, and the longer step counts for more.
  Matrix falls(size, size);
  for (int i = 0; i < size; ++i)
    falls.col(i) = lengths[i] / 2 *
                   axes.vectors.transpose().lazyProduct(Vector(found[2 * i + 1].gradient - found[2 * i].gradient));
  const Matrix weights = lengths.cwiseAbs2().replicate(1, size);
  return congruent(axes.vectors, (falls + falls.transpose()).cwiseQuotient(weights + weights.transpose()));
}

Information WholeViews::information(const State& state, const Evaluation& /*found*/) const {
  // What all blocks get wrong alike, such as unequal blur, leaves no scatter.
  constexpr double kSharedErrorPixels = 0.021;
  const Placement here = state.placement();
  std::vector<Sample> samples;
  for (const Region& region : regions_) {
    for (const Window& block : blocks_of(level_of(region).window(region.view, seen_pose(region, here))))
      samples.push_back({here, {{region.object, region.view, block}}});
  }
  Matrix estimate = Matrix::Zero(state.size(), state.size());
  Matrix scatter = estimate;
  for (const Evaluation& block : evaluate(state, samples, Order::hessian)) {
    estimate += block.hessian;
    scatter += block.gradient.lazyProduct(block.gradient.transpose());
  }
  // A direction that is flat, or curves the wrong way, gets a wide interval rather than none.
  const Eigensystem observed = eigensystem_of(observed_hessian(state, estimate));
  const double flattest = std::max(1e-9, 2e-3 * observed.values.maxCoeff());
  const Matrix hessian = observed.with_values(observed.values.cwiseMax(flattest));
  scatter += std::pow(kSharedErrorPixels * pixel_mm(), 2) * std::max(flattest, observed.values.mean()) * hessian;
  return {kNatsPerScore * hessian, kNatsPerScore * kNatsPerScore * scatter};
}

}  // namespace rayfit
