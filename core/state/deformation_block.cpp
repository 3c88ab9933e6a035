#include "core/state/deformation_block.h"

#include <algorithm>

namespace rayfit {
namespace {

/// Each is the farthest from those before.
Eigen::Matrix3Xd spread_among(std::span<const Vec3> points, int count) {
  std::vector<double> nearest(points.size(), HUGE_VAL);
  Eigen::Matrix3Xd chosen(3, count);
  for (int k = 0; k < count; ++k) {
    const auto farthest = std::ranges::max_element(nearest);
    if (*farthest < 1e-3 * (k > 1 ? (chosen.col(1) - chosen.col(0)).squaredNorm() : 0)) return chosen.leftCols(k);
    chosen.col(k) = points[farthest - nearest.begin()];
    for (std::size_t i = 0; i < points.size(); ++i)
      nearest[i] = std::min(nearest[i], (points[i] - chosen.col(k)).squaredNorm());
  }
  return chosen;
}

}  // namespace

DeformationBlock::DeformationBlock(std::span<const Vec3> bone, int nodes)
    : nodes_(spread_among(bone, nodes)),
      centre_(nodes_.rowwise().mean()),
      radius_(std::sqrt((nodes_.colwise() - centre_).squaredNorm() / static_cast<double>(nodes_.cols()))) {
  // A usual body sags by this share of its radius, and its bone is strained by that much, root mean square.
  constexpr double kSag = 0.012;
  constexpr double kStrain = 0.008;
  const Vector roughness = find_modes() / std::pow(kSag * radius_, 2);
  const auto count = static_cast<int>(modes_.cols());
  gradients_.resize(count, 3 * nodes_.cols());
  for (int i = 0; i < gradients_.cols(); ++i) {
    const Vec3 nudge = 1e-3 * radius_ * Vec3::Unit(i % 3);
    gradients_.col(i) = (modes_at(nodes_.col(i / 3) + nudge) - modes_at(nodes_.col(i / 3) - nudge)) / (2e-3 * radius_);
  }
  strain_weight_ = 1 / (kStrain * kStrain * static_cast<double>(nodes_.cols()));
  std::array<Matrix, 3> along;
  for (int axis = 0; axis < 3; ++axis) along[axis] = gradients_(Eigen::all, Eigen::seqN(axis, nodes_.cols(), 3));
  precision_ = Matrix::Zero(size(), size());
  for (int a = 0; a < 3; ++a) {
    for (int b = 0; b < 3; ++b) {
      const Matrix products = strain_weight_ / 2 * product(along[b], along[a].transpose());
      precision_(Eigen::seqN(a, count, 3), Eigen::seqN(b, count, 3)) += products;
      for (int c = 0; c < 3 && a == b; ++c) precision_(Eigen::seqN(c, count, 3), Eigen::seqN(c, count, 3)) += products;
    }
  }
  for (int i = 0; i < size(); ++i) precision_(i, i) += roughness[i / 3];
}

Vector DeformationBlock::kernels_at(const Vec3& point) const {
  Vector kernels(nodes_.cols() + 4);
  kernels << ((nodes_.colwise() - point).colwise().norm() / radius_).array().cube().transpose(),
      (point - centre_) / radius_, 1;
  return kernels;
}

Vector DeformationBlock::find_modes() {
  const auto count = static_cast<int>(nodes_.cols());
  Matrix at_nodes(count, count + 4);
  for (int k = 0; k < count; ++k) at_nodes.row(k) = kernels_at(nodes_.col(k));
  const Matrix affine = at_nodes.rightCols(4);
  const Matrix affine_fit = Cholesky(gram_of(affine) + 1e-9 * Matrix::Identity(4, 4)).solve(affine.transpose());
  // Among weights that hold nothing affine, the kernels' matrix is positive, and its eigenvectors are the modes.
  const Matrix beyond_affine = Matrix::Identity(count, count) - product(affine, affine_fit);
  const Eigensystem spectrum = eigensystem_of(product(product(beyond_affine, at_nodes.leftCols(count)), beyond_affine));
  const auto kept = static_cast<int>((spectrum.values.array() > 1e-6 * spectrum.values.maxCoeff()).count());
  modes_ = Matrix::Zero(count + 4, 4 + kept);
  modes_.bottomLeftCorner(4, 4).setIdentity();
  Vector roughness = Vector::Zero(4 + kept);
  for (int m = 0; m < kept; ++m) {
    const double value = spectrum.values[count - 1 - m];
    modes_.col(4 + m).head(count) = std::sqrt(count) / value * spectrum.vectors.col(count - 1 - m);
    roughness[4 + m] = count / value;
  }
  modes_.bottomRightCorner(4, kept) =
      -product(affine_fit, product(at_nodes.leftCols(count), modes_.topRightCorner(count, kept)));
  return roughness;
}

Vector DeformationBlock::modes_at(const Vec3& point) const { return modes_.transpose().lazyProduct(kernels_at(point)); }

void DeformationBlock::apply(const Vector& values, std::size_t owner, Placement& placement) const {
  if (values.isZero(0)) return;
  const Eigen::Matrix3Xd weights =
      Eigen::Matrix3Xd::Map(values.data(), 3, modes_.cols()).lazyProduct(modes_.transpose());
  Deformation& deformation = placement.deformations[owner] = {
      nodes_, weights.leftCols(nodes_.cols()) / std::pow(radius_, 3), weights.rightCols<4>()};
  deformation.affine.leftCols<3>() /= radius_;
  deformation.affine.col(3) -= deformation.affine.leftCols<3>() * centre_;
}

Penalty DeformationBlock::penalty(const Vector& values, double stiffness) const {
  constexpr double kFreeMm = 100;
  Penalty total =
      Penalty::gaussian(stiffness * precision_ + Matrix::Identity(size(), size()) / (kFreeMm * kFreeMm), values);
  // The Gaussian has the strain to first order, by which a rotation would count as one.
  const auto amounts = Eigen::Matrix3Xd::Map(values.data(), 3, modes_.cols());
  auto by_amounts = Eigen::Matrix3Xd::Map(total.gradient.data(), 3, modes_.cols());
  const double weight = stiffness * strain_weight_;
  for (int k = 0; k < nodes_.cols(); ++k) {
    const auto gradients = gradients_.middleCols<3>(3 * k);
    const Mat3 change = amounts.lazyProduct(gradients);
    const Mat3 first_order = (change + change.transpose()) / 2;
    const Mat3 strain = first_order + change.transpose() * change / 2;
    total.value += weight * (strain.squaredNorm() - first_order.squaredNorm()) / 2;
    by_amounts += Mat3(weight * (strain + change * strain - first_order)).lazyProduct(gradients.transpose());
  }
  return total;
}

void DeformationBlock::write_motions(const RayPoint& ray, Eigen::Ref<Eigen::Matrix3Xd> motions) const {
  const Vector modes = modes_at(ray.point);
  for (int k = 0; k < size(); ++k) motions(k % 3, k) = modes[k / 3];
}

}  // namespace rayfit
