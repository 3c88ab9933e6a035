#include "core/screws/metal_view.h"

#include "core/base/filters.h"
#include "core/base/statistics.h"

namespace rayfit {
namespace {

constexpr int kLeastSide = 8;

/// Of the stored image; never empty.
Eigen::AlignedBox2i pixels_showing(const Eigen::AlignedBox3d& region, const Camera& camera) {
  const Eigen::AlignedBox2d whole(Vec2::Zero(), 2 * camera.middle());
  Eigen::AlignedBox2d box;
  for (int k = 0; k < 8; ++k) {
    const Vec3 corner = region.corner(static_cast<Eigen::AlignedBox3d::CornerType>(k));
    if (!(camera.depth(corner) > 1)) return whole.cast<int>();
    box.extend(camera.project(corner));
  }
  box.clamp(whole);
  return (box.sizes().minCoeff() >= kLeastSide ? box : whole).cast<int>();
}

}  // namespace

Gradients gradients_of(const PixelArray& drawn) {
  const Eigen::Index width = drawn.rows() - 2 * kGradientBorder;
  const Eigen::Index height = drawn.cols() - 2 * kGradientBorder;
  Gradients gradients{PixelArray(width, height), PixelArray(width, height)};
  Eigen::ArrayXf smooth(drawn.rows());
  Eigen::ArrayXf slope(drawn.rows());
  for (Eigen::Index y = 0; y < height; ++y) {
    const auto row = [&](int k) { return drawn.col(y + k); };
    smooth = (row(0) + row(4) + 4 * (row(1) + row(3)) + 6 * row(2)) * (1.0F / 128);
    slope = (row(4) - row(0) + 2 * (row(3) - row(1))) * (1.0F / 128);
    const auto from = [&](const Eigen::ArrayXf& line, int k) { return line.segment(k, width); };
    gradients.x.col(y) = from(smooth, 4) - from(smooth, 0) + 2 * (from(smooth, 3) - from(smooth, 1));
    gradients.y.col(y) = from(slope, 0) + from(slope, 4) + 4 * (from(slope, 1) + from(slope, 3)) + 6 * from(slope, 2);
  }
  return gradients;
}

PixelArray MetalLaw::operator()(const PixelArray& path) const {
  // A Padé form of 1 - exp(-x), which costs a third as much.
  const auto stopped = [](const auto& x) { return 1 - 1 / (1 + x * (1 + x * (0.5F + x * (1.0F / 6)))); };
  return contrast / stopped(saturation) * stopped(saturation / usual_mm * path);
}

MetalView::MetalView(const View& view, const Image& attenuation, const Eigen::AlignedBox3d& region,
                     double wanted_pixel_mm)
    : camera(view.camera) {
  constexpr double kBlur = 0.8;
  const Eigen::AlignedBox2i box = pixels_showing(region, camera);
  const Eigen::Vector2i size = box.sizes().array() + 1;
  const double depth = std::max(camera.depth(region.center()), 1.0);
  const Eigen::Vector2i shrunk =
      (size.cast<double>().array() * (camera.pixel_size(depth) / wanted_pixel_mm).array().min(1))
          .cast<int>()
          .max(kLeastSide);
  camera = camera.cropped(box.min().x(), box.min().y(), size.x(), size.y()).resized(shrunk.x(), shrunk.y());
  pixel_mm = camera.pixel_size(depth).mean();
  const auto level_of = [&](const Image& stored, double blur) {
    const Image part =
        resample(crop(stored, box.min().x(), box.min().y(), size.x(), size.y()), shrunk.x(), shrunk.y(), blur);
    return PixelArray(PixelArray::Map(part.pixels.data(), part.width, part.height));
  };

  const PixelArray picture = level_of(attenuation, kBlur);
  const auto inner = [&](auto& plane, int x, int y) {
    return plane.block(1 + x, 1 + y, shrunk.x() - 2, shrunk.y() - 2);
  };
  weight = xray.x = xray.y = PixelArray::Zero(shrunk.x(), shrunk.y());
  inner(weight, 0, 0) = 1;
  if (view.mask) {
    Image kept = *view.mask;
    for (float& value : kept.pixels) value = value > 0 ? 1 : 0;
    weight *= (level_of(kept, 2 * kBlur) > 0.95F).cast<float>();
  }
  for (int aside = -1; aside <= 1; ++aside) {
    const float share = aside == 0 ? 0.25F : 0.125F;
    inner(xray.x, 0, 0) += share * (inner(picture, 1, aside) - inner(picture, -1, aside));
    inner(xray.y, 0, 0) += share * (inner(picture, aside, 1) - inner(picture, aside, -1));
  }
  xray.x *= weight;
  xray.y *= weight;

  std::vector<float> edges;
  for (Eigen::Index i = 0; i < weight.size(); i += 1 + weight.size() / 6007) {
    if (const float edge = std::hypot(xray.x(i), xray.y(i)); edge > 0) edges.push_back(edge);
  }
  usual_edge = std::max(median(edges), 1e-12F);
  strong_edge = std::max(quantile(edges, 0.98), usual_edge);
}

float MetalView::outlier_scale() const { return std::max(1.5F * usual_edge, 0.2F * kFlankSlope * law.contrast); }

}  // namespace rayfit
