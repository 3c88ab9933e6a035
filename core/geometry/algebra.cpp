#include "core/geometry/algebra.h"

#include <Eigen/Cholesky>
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

Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

Matrix gram_of(const Matrix& rows) {
  Matrix gram = Matrix::Zero(rows.cols(), rows.cols());
  gram.selfadjointView<Eigen::Lower>().rankUpdate(rows.transpose());
  return gram.selfadjointView<Eigen::Lower>();
}

Cholesky::Cholesky(Matrix matrix) {
  const Eigen::LLT<Eigen::Ref<Matrix>> factors(matrix);
  upper_ = factors.matrixU();
  if (factors.info() != Eigen::Success) upper_.setConstant(NAN);
}

Matrix Cholesky::solve(Matrix right_sides) const {
  upper_.transpose().triangularView<Eigen::Lower>().solveInPlace(right_sides);
  upper_.triangularView<Eigen::Upper>().solveInPlace(right_sides);
  return right_sides;
}

Matrix Cholesky::whitening() const {
  Matrix inverse = Matrix::Identity(upper_.rows(), upper_.rows());
  upper_.triangularView<Eigen::Upper>().solveInPlace(inverse);
  return inverse;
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
