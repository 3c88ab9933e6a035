#include "core/markers/shadow_fit.h"

#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

/// A square of an image, turned so that its lines run along the background's structure. Each line has its own trend
/// taken out, of the image and of any model alike.
class Patch {
 public:
  Patch(const Image& image, const Vec2& centre, int half, double angle)
      : centre_(centre), turn_(Eigen::Rotation2Dd(angle)), side_(2 * half + 1), x_(side_ * side_), y_(x_), values_(x_) {
    for (int i = 0; i < side_ * side_; ++i) {
      const int line = i / side_;
      const Vec2 at(i % side_ - half, line - half);
      x_[i] = static_cast<float>(at.x());
      y_[i] = static_cast<float>(at.y());
      const Vec2 pixel = in_image(at).cwiseMax(0).cwiseMin(Vec2(image.width, image.height) - Vec2::Constant(1.001));
      const Eigen::Vector2i low = pixel.cast<int>();
      const Eigen::Vector2f within = (pixel - low.cast<double>()).cast<float>();
      const auto of_row = [&](int y) { return std::lerp(image(low.x(), y), image(low.x() + 1, y), within.x()); };
      values_[i] = std::lerp(of_row(low.y()), of_row(low.y() + 1), within.y());
    }
    remove_trends(values_.data());
  }

  [[nodiscard]] Vec2 in_image(const Vec2& at) const { return centre_ + turn_ * at; }
  [[nodiscard]] Vec2 in_patch(const Vec2& pixel) const { return turn_.transpose() * (pixel - centre_); }
  [[nodiscard]] const Eigen::ArrayXf& x() const { return x_; }
  [[nodiscard]] const Eigen::ArrayXf& y() const { return y_; }
  [[nodiscard]] const Eigen::ArrayXf& values() const { return values_; }

  void remove_trends(float* values) const {
    const auto ramp = x_.head(side_);
    const float squares = ramp.square().sum();
    for (int i = 0; i < side_; ++i) {
      auto line = Eigen::ArrayXf::Map(values + i * side_, side_);
      line -= line.mean() + (line * ramp).sum() / squares * ramp;
    }
  }

 private:
  Vec2 centre_;
  Eigen::Matrix2d turn_;
  int side_;
  Eigen::ArrayXf x_;
  Eigen::ArrayXf y_;
  Eigen::ArrayXf values_;
};

/// That in which least is left beside the shadows.
Patch patch_around(const Image& image, std::span<const Vec2> pixels, const ShadowOptions& options) {
  constexpr int kAngles = 8;
  const auto at = [&](double angle) { return Patch(image, pixels[0], static_cast<int>(options.reach), angle); };
  double best = 0;
  double least = HUGE_VAL;
  const auto weigh = [&](double angle) {
    const Patch patch = at(angle);
    Eigen::ArrayXf counts = Eigen::ArrayXf::Ones(patch.x().size());
    for (const Vec2& pixel : pixels) {
      const Eigen::Vector2f own = patch.in_patch(pixel).cast<float>();
      counts *= ((patch.x() - own.x()).square() + (patch.y() - own.y()).square() > std::pow(0.6 * options.length, 2))
                    .cast<float>();
    }
    const double left = (counts * patch.values().square()).sum();
    if (left < least) std::tie(least, best) = std::pair(left, angle);
  };
  for (int i = 0; i < kAngles; ++i) weigh(kPi * i / kAngles);
  for (const int finer : {2, 4}) {
    const double middle = best;
    for (const int sign : {-1, 1}) weigh(middle + sign * kPi / (finer * kAngles));
  }
  return at(best);
}

/// Of each shadow: its centre, its height, and the upper triangle of the matrix that makes it a unit Gaussian.
enum Parameter { kX, kY, kHeight, kXx, kXy, kYy, kEach };

/// What the shadows leave of the patch, in the last column, after their derivatives.
Eigen::MatrixXf linearised(const Patch& patch, const Vector& parameters) {
  Eigen::MatrixXf columns(patch.x().size(), parameters.size() + 1);
  Eigen::ArrayXf drawn = Eigen::ArrayXf::Zero(patch.x().size());
  for (int first = 0; first < parameters.size(); first += kEach) {
    const Eigen::Vector<float, kEach> own = parameters.segment<kEach>(first).cast<float>();
    const Eigen::ArrayXf x = patch.x() - own[kX];
    const Eigen::ArrayXf y = patch.y() - own[kY];
    const Eigen::ArrayXf u = own[kXx] * x + own[kXy] * y;
    const Eigen::ArrayXf v = own[kYy] * y;
    const Eigen::ArrayXf shape = (-0.5F * (u.square() + v.square()).min(40)).exp();
    const Eigen::ArrayXf value = own[kHeight] * shape;
    columns.middleCols<kEach>(first) << value * u * own[kXx], value * (u * own[kXy] + v * own[kYy]), shape,
        -value * u * x, -value * u * y, -value * v * y;
    drawn += value;
  }
  columns.rightCols<1>() = -drawn;
  for (int k = 0; k < columns.cols(); ++k) patch.remove_trends(columns.col(k).data());
  columns.rightCols<1>() += patch.values().matrix();
  return columns;
}

Matrix products_of(const Eigen::MatrixXf& columns) {
  Matrix products(columns.cols(), columns.cols());
  for (int i = 0; i < columns.cols(); ++i) {
    for (int k = 0; k <= i; ++k) products(i, k) = products(k, i) = columns.col(i).dot(columns.col(k));
  }
  return products;
}

}  // namespace

std::vector<Shadow> fit_shadows(const Image& attenuation, std::span<const Vec2> pixels, const ShadowOptions& options) {
  constexpr int kMostSteps = 12;
  // Neighbouring pixels share their noise, and the anatomy's is wider still.
  constexpr double kPixelsAlike = 5;
  const Patch patch = patch_around(attenuation, pixels, options);
  const int size = kEach * static_cast<int>(pixels.size());
  const double height = std::max(patch.values().maxCoeff(), 1e-20F);
  const double steepness = 1 / std::hypot(0.3 * std::sqrt(options.width * options.length), 0.6);
  const double slack = options.are_run_together ? 0.2 : 0.5;
  Vector begun(size);
  Vector precisions(size);
  for (int i = 0; i < std::ssize(pixels); ++i) {
    begun.segment<kEach>(kEach * i) << patch.in_patch(pixels[i]), 0.8 * height, steepness, 0, steepness;
    precisions.segment<kEach>(kEach * i) << Vec2::Constant(slack * options.length), 2 * slack * height,
        Vec3::Constant(2 * slack * steepness);
  }
  precisions = precisions.cwiseAbs2().cwiseInverse();

  Vector parameters = begun;
  Matrix products = products_of(linearised(patch, parameters));
  const auto variance = [&] {
    return kPixelsAlike * products(size, size) / static_cast<double>(patch.x().size()) + 1e-6 * height * height;
  };
  const auto hessian = [&] {
    return Matrix(products.topLeftCorner(size, size) / variance() + Matrix(precisions.asDiagonal()));
  };
  double damping = 0.03;
  for (int step = 0; step < kMostSteps; ++step) {
    const auto cost = [&](const Vector& own, const Matrix& of_own) {
      return of_own(size, size) / variance() + (own - begun).cwiseAbs2().dot(precisions);
    };
    Matrix damped = hessian();
    damped.diagonal() *= 1 + damping;
    const Vector next = parameters + Cholesky(damped).solve(products.topRightCorner(size, 1) / variance() -
                                                            precisions.cwiseProduct(parameters - begun));
    Matrix of_next = products_of(linearised(patch, next));
    const double gain = cost(parameters, products) - cost(next, of_next);
    damping *= gain > 0 ? 0.3 : 8;
    if (!(gain > 0)) continue;
    parameters = next;
    products = std::move(of_next);
    if (gain < 0.05) break;
  }

  const Matrix covariance = Cholesky(hessian()).solve(Matrix::Identity(size, size));
  const auto largest_of = [](const Eigen::Matrix2d& own) {
    return own.trace() / 2 + std::hypot((own(0, 0) - own(1, 1)) / 2, own(0, 1));
  };
  std::vector<Shadow> shadows;
  for (int first = 0; first < size; first += kEach) {
    const Eigen::Matrix2d spread =
        Eigen::Matrix2d{{parameters[first + kXx], parameters[first + kXy]}, {0, parameters[first + kYy]}}.inverse();
    // An even bar is about three times as long as the deviation of the Gaussian that fits it.
    shadows.push_back({patch.in_image(parameters.segment<2>(first)),
                       std::sqrt(largest_of(covariance.block<2, 2>(first, first))),
                       2.8 * std::sqrt(largest_of(spread * spread.transpose()))});
  }
  return shadows;
}

}  // namespace rayfit
