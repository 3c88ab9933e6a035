#include "core/state/state.h"

namespace rayfit {

Penalty Penalty::gaussian(Matrix precision, const Vector& values) {
  const Vector gradient = precision.lazyProduct(values);
  return {values.dot(gradient) / 2, gradient, std::move(precision)};
}

ParameterBlock& State::add(std::shared_ptr<const Parameterisation> kind, std::size_t owner) {
  const int count = kind->size();
  return blocks.emplace_back(ParameterBlock{std::move(kind), owner, Vector::Zero(count)});
}

int State::offset_of(std::size_t block) const {
  int offset = 0;
  for (std::size_t i = 0; i < block; ++i) offset += blocks[i].free_size();
  return offset;
}

int State::size() const { return offset_of(blocks.size()); }

Vector State::parameters() const {
  Vector all(size());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    all.segment(offset_of(i), blocks[i].free_size()) = blocks[i].values.head(blocks[i].free_size());
  return all;
}

void State::set_parameters(const Vector& parameters) {
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    blocks[i].values.head(blocks[i].free_size()) = parameters.segment(offset_of(i), blocks[i].free_size());
    blocks[i].kind->constrain(blocks[i].values);
  }
}

Placement State::nudged(int parameter, double by, bool with_local) const {
  Placement placement = origin;
  for (const ParameterBlock& block : blocks) {
    if (with_local || block.kind->effect() == Parameterisation::Effect::affine) {
      Vector values = block.values;
      if (parameter >= 0 && parameter < block.free_size()) values[parameter] += by;
      block.kind->apply(values, block.owner, placement);
    }
    parameter -= block.free_size();
  }
  return placement;
}

Penalty State::penalty() const {
  constexpr double kNudge = 1e-4;
  Penalty total{0, Vector::Zero(size()), Matrix::Zero(size(), size())};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].is_held) continue;
    const Penalty own = blocks[i].kind->penalty(blocks[i].values, blocks[i].stiffness);
    total.value += own.value;
    total.gradient.segment(offset_of(i), own.gradient.size()) = own.gradient;
    total.hessian.block(offset_of(i), offset_of(i), own.gradient.size(), own.gradient.size()) = own.hessian;
  }
  for (const Prior& prior : priors) {
    const Vector residuals = prior(placement());
    Matrix jacobian(residuals.size(), size());
    for (int k = 0; k < size(); ++k)
      jacobian.col(k) = (prior(nudged(k, kNudge, true)) - prior(nudged(k, -kNudge, true))) / (2 * kNudge);
    total.value += residuals.squaredNorm() / 2;
    total.gradient += jacobian.transpose().lazyProduct(residuals);
    total.hessian += gram_of(jacobian);
  }
  return total;
}

void PoseBlock::apply(const Vector& values, std::size_t owner, Placement& placement) const {
  Vec6 padded = Vec6::Zero();
  padded.head(size()) = values;
  Rigid& pose = placement.world_from_volume[owner];
  pose = bounds_ ? bounds_->constrain(chart_.moved(pose, padded)) : chart_.moved(pose, padded);
}

}  // namespace rayfit
