#pragma once

#include "core/geometry/rigid.h"

// Decompositions of symmetric matrices. They are slow to compile, so each is instantiated here alone.
namespace rayfit {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

struct Eigensystem {
  Vector values;  ///< ascending
  Matrix vectors;

  /// The matrix with these eigenvectors and other values.
  [[nodiscard]] Matrix with_values(const Vector& others) const;
};

Eigensystem eigensystem_of(const Matrix& symmetric);

/// `outer symmetric outer'`.
Matrix congruent(const Matrix& outer, const Matrix& symmetric);

/// `a b`, and `rows' rows`, for matrices of hundreds of rows.
Matrix product(const Matrix& a, const Matrix& b);
Matrix gram_of(const Matrix& rows);

/// Of a large positive definite matrix. If it is not one, the results are not finite.
class Cholesky {
 public:
  explicit Cholesky(Matrix matrix);

  [[nodiscard]] Matrix solve(Matrix right_sides) const;
  /// The upper triangular W with `W' matrix W = I`.
  [[nodiscard]] Matrix whitening() const;
  [[nodiscard]] double log_determinant() const { return 2 * upper_.diagonal().array().log().sum(); }

 private:
  Matrix upper_;
};

/// These need a positive definite matrix.
Vec6 solve_positive(const Mat6& matrix, const Vec6& right_side);
Mat6 inverse_of_positive(const Mat6& matrix);
/// The upper triangular W with `W' matrix W = I`.
Mat6 whitening_of(const Mat6& matrix);

}  // namespace rayfit
