#pragma once

#include <memory>

#include "core/base/image.h"
#include "core/geometry/algebra.h"

namespace rayfit {

/// How an image as it is stored differs from the corrected one, which a pinhole camera would have taken.
/// Both have the same size.
class Distortion {
 public:
  static constexpr int kDegree = 5;
  static constexpr int kTerms = (kDegree + 1) * (kDegree + 2) / 2;
  using Terms = Eigen::Matrix<double, kTerms, 1>;
  using Coefficients = Eigen::Matrix<double, 2, kTerms>;

  /// `corrected = stored + radius() * coefficients * terms(stored)`.
  Distortion(int width, int height, const Coefficients& coefficients = Coefficients::Zero())
      : width_(width), height_(height), coefficients_(coefficients) {}
  /// From the stored column and row of each corrected pixel. A pixel with -1 in either is not covered.
  Distortion(Image columns, Image rows);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] double radius() const { return std::max(width_, height_) / 2.0; }
  [[nodiscard]] bool is_table() const { return table_ != nullptr; }
  [[nodiscard]] const Coefficients& coefficients() const { return coefficients_; }
  /// 1, x, y, x², xy, y², x³, ..., with x and y from the image's middle in units of `radius()`.
  [[nodiscard]] Terms terms(const Vec2& stored) const;

  [[nodiscard]] Vec2 corrected(const Vec2& stored) const;
  /// Not finite where a table does not cover the pixel.
  [[nodiscard]] Vec2 stored(const Vec2& corrected) const;

 private:
  int width_;
  int height_;
  Coefficients coefficients_;
  std::shared_ptr<const std::array<Image, 2>> table_;
};

}  // namespace rayfit
