#include "core/objective/problem.h"

#include <utility>

namespace rayfit {
namespace {

ScoreHessian widened(const Score& found) { return {found}; }
ScoreHessian widened(const ScoreGradient& found) { return {found.score, found.gradient}; }
const ScoreHessian& widened(const ScoreHessian& found) { return found; }

}  // namespace

Problem::Problem(std::vector<Evaluator*> objects, std::vector<Rigid> poses, ParameterBlocks blocks, const Query& query)
    : objects_(std::move(objects)),
      start_{std::move(poses), std::vector<Affine>(objects_[0]->view_count(), Affine::Identity())},
      blocks_(std::move(blocks)),
      query_(query) {
  gather_priors();
  for (int view = 0; view < objects_[0]->view_count(); ++view) {
    for (std::size_t object = 0; object < objects_.size() && query.only_view.value_or(view) == view; ++object) {
      Term& term = terms_.emplace_back(Term{object, view});
      // A metric that is not local would reward a shrinking window.
      if (!is_local(query.metric)) term.window = level_of(term).window(view, start_.world_from_volume[object]);
    }
  }
}

void Problem::gather_priors() {
  int size = 0;
  for (const auto& block : blocks_) size += block->size();
  prior_ = {Vector::Zero(size), Matrix::Zero(size, size)};
  int first = 0;
  for (const auto& block : blocks_) {
    const Prior own = block->prior();
    prior_.mean.segment(first, own.mean.size()) = own.mean;
    prior_.precision.block(first, first, own.mean.size(), own.mean.size()) = own.precision;
    first += block->size();
  }
}

Problem::Penalty Problem::penalty(const Vector& parameters) const {
  const Vector off = parameters - prior_.mean;
  Penalty total{0, prior_.precision.lazyProduct(off)};
  total.value = off.dot(total.gradient) / 2;
  int first = 0;
  for (const auto& block : blocks_) {
    const auto count = static_cast<std::size_t>(block->size());
    total.value += block->further_penalty({parameters.data() + first, count}, {total.gradient.data() + first, count});
    first += block->size();
  }
  return total;
}

Placement Problem::placement(const Vector& parameters, bool with_local_blocks) const {
  Placement placement = start_;
  const double* next = parameters.data();
  for (const auto& block : blocks_) {
    if (with_local_blocks || !block->is_local())
      block->apply({next, static_cast<std::size_t>(block->size())}, placement);
    next += block->size();
  }
  return placement;
}

PlacedGrid Problem::grid_of(const Term& term, const Placement& placement) const {
  return level_of(term).grid->placed(placement.world_from_volume[term.object].inverse() *
                                     placement.world_from_camera_world[term.view]);
}

std::vector<Problem::RayMotions> Problem::ray_motions(const Vector& parameters, std::span<const int> axes) const {
  // The map from parameters to rays is a few small matrices in double precision, so a central difference of it is
  // exact to far more digits than the device's floats hold, and a block needs no derivatives of its own.
  constexpr double kNudge = 1e-4;
  std::vector<Affine> world_from_voxel;
  const Placement here = placement(parameters);
  for (const Term& term : terms_) world_from_voxel.push_back(grid_of(term, here).voxel_from_world.inverse());
  std::vector<RayMotions> motions(terms_.size(), RayMotions(kRayMotions, size()));
  for (int k = 0; k < size(); ++k) {
    const Placement ahead = placement(parameters + kNudge * Vector::Unit(size(), k));
    const Placement behind = placement(parameters - kNudge * Vector::Unit(size(), k));
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const PlacedGrid grid = grid_of(terms_[i], ahead);
      const Mat34 change = grid.voxel_from_world.affine() - grid_of(terms_[i], behind).voxel_from_world.affine();
      motions[i].col(k) = ray_motion(change * world_from_voxel[i].matrix() / (2 * kNudge), grid.size, axes[i]);
    }
  }
  return motions;
}

template <class Submit>
Problem::Evaluation Problem::evaluate_with(const Vector& parameters, const Submit& submit) const {
  first_object().log().spend(1);
  const Placement here = placement(parameters);
  std::vector<decltype(submit(Batch{}))> tickets;
  std::vector<int> axes;
  Batch batch;
  for (const Term& term : terms_) {
    const Level& level = level_of(term);
    const Affine seen_pose = here.world_from_camera_world[term.view].inverse() * here.world_from_volume[term.object];
    const Shot shot = make_shot(level.views[term.view].camera, grid_of(term, here),
                                term.window.value_or(level.window(term.view, seen_pose)));
    axes.push_back(shot.axis);
    batch.tasks.push_back({shot, static_cast<int>(batch.comparisons.size())});
    batch.comparisons.push_back(level.comparison(term.view));
    if (batch.tasks.size() == objects_.size()) tickets.push_back(submit(std::exchange(batch, {})));
  }

  // This is worked out while the device is busy.
  constexpr bool kHasDerivatives = !std::is_same_v<decltype(tickets[0].get()), std::vector<Score>>;
  const std::vector<RayMotions> motions = kHasDerivatives ? ray_motions(parameters, axes) : std::vector<RayMotions>{};
  Evaluation total{{}, Vector::Zero(size()), Matrix::Zero(size(), size())};
  std::size_t term = 0;
  for (auto& ticket : tickets) {
    for (const auto& result : ticket.get()) {
      const ScoreHessian& found = widened(result);
      const float sign = sign_of(found.score, first_object().views()[terms_[term].view]);
      add_score(total.score, found.score, sign);
      if (kHasDerivatives && sign != 0) {
        const Matrix by_parameters = motions[term].transpose();
        total.gradient +=
            sign * by_parameters.lazyProduct(RayMotion(FloatMotion(found.gradient.data()).cast<double>()));
        if (std::is_same_v<decltype(result), const ScoreHessian&>)
          total.hessian += congruent(by_parameters, hessian_by_motions(found).cast<double>());
      }
      ++term;
    }
  }
  return total;
}

Problem::Evaluation Problem::evaluate(const Vector& parameters, Order order) const {
  Device& device = first_object().device();
  switch (order) {
    case Order::value:
      return evaluate_with(parameters, [&](Batch batch) { return device.scores(std::move(batch), query_.metric); });
    case Order::gradient:
      return evaluate_with(parameters, [&](Batch batch) { return device.gradients(std::move(batch), query_.metric); });
    default:
      return evaluate_with(parameters, [&](Batch batch) { return device.hessians(std::move(batch)); });
  }
}

}  // namespace rayfit
