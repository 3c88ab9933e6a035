#include "core/geometry/algebra.h"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace rayfit {

Matrix congruent(const Matrix& outer, const Matrix& symmetric) {
  return Matrix(outer.lazyProduct(symmetric)).lazyProduct(outer.transpose());
}

Matrix Eigensystem::with_values(const Vector& others) const { return congruent(vectors, others.asDiagonal()); }

Eigensystem eigensystem_of(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

Mat6 whitening_of(const Mat6& matrix) {
  // Gram-Schmidt on the unit vectors, under the matrix's inner product.
  Mat6 whitening = Mat6::Identity();
  for (int i = 0; i < 6; ++i) {
    const Vec6 column = matrix.col(i);
    for (int j = 0; j < i; ++j) whitening.col(i) -= column.dot(whitening.col(j)) * whitening.col(j);
    whitening.col(i) /= std::sqrt(column.dot(whitening.col(i)));
  }
  return whitening;
}

Vec6 solve_positive(const Mat6& matrix, const Vec6& right_side) {
  const Mat6 whitening = whitening_of(matrix);
  return whitening * (whitening.transpose() * right_side);
}

Mat6 inverse_of_positive(const Mat6& matrix) {
  const Mat6 whitening = whitening_of(matrix);
  return whitening * whitening.transpose();
}

}  // namespace rayfit
