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

Gradients gradients_of(const PixelArray& drawn, const cpu::Rows<const float>& factor) {
  Gradients gradients{PixelArray(factor.width, factor.height), PixelArray(factor.width, factor.height)};
  cpu::blurred_gradients(rows_of(drawn), factor, {rows_of(gradients.x), rows_of(gradients.y)});
  return gradients;
}

Gradients gradients_of(const PixelArray& drawn) {
  const int width = static_cast<int>(drawn.rows()) - 2 * kGradientBorder;
  const std::vector<float> ones(width, 1);
  return gradients_of(drawn, {ones.data(), 0, width, static_cast<int>(drawn.cols()) - 2 * kGradientBorder});
}

PixelArray MetalLaw::operator()(PixelArray path) const {
  float of_usual = saturation;
  cpu::saturate_paths({&of_usual, 1, 1, 1}, 1, 1);
  cpu::saturate_paths(rows_of(path), saturation / usual_mm, contrast / of_usual);
  return path;
}

MetalView::MetalView(const View& view, const Image& attenuation, const Eigen::AlignedBox3d& region,
                     double wanted_pixel_mm)
    : camera(view.camera) {
  // In pixels. With the detector's own, the X-ray is as blurred as the drawn metal.
  constexpr double kBlur = 0.8;
  constexpr double kDetectorBlur = 0.7;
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

  const PixelArray picture = level_of(
      attenuation, std::sqrt(kBlur * kBlur - std::pow(kDetectorBlur * std::min(1.0, 1.0 * shrunk.x() / size.x()), 2)));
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
  gain = weight;

  std::vector<float> edges;
  for (Eigen::Index i = 0; i < weight.size(); i += 1 + weight.size() / 6007) {
    if (const float edge = std::hypot(xray.x(i), xray.y(i)); edge > 0) edges.push_back(edge);
  }
  usual_edge = std::max(median(edges), 1e-12F);
  strong_edge = std::max(quantile(edges, 0.98), usual_edge);
}

void MetalView::subtract(const PixelArray& drr) {
  constexpr double kAroundMm = 15;
  const Gradients drawn = gradients_of(drr);
  const PixelArray beside_metal =
      weight / (1 + ((xray.x.square() + xray.y.square()) / (16 * usual_edge * usual_edge)).square());
  const PixelArray factor = weight * local_gain(*this, drawn, beside_metal, kAroundMm, 0).max(0);
  const PixelArray energy = beside_metal * (drawn.x.square() + drawn.y.square());
  bone_per_mm = (factor * energy).sum() / std::max(energy.sum(), 1e-30F);
  xray.x -= factor * drawn.x;
  xray.y -= factor * drawn.y;
}

PixelArray local_gain(const MetalView& view, const Gradients& drawn, const PixelArray& weight, double around_mm,
                      float usual) {
  const int width = view.camera.width();
  const int height = view.camera.height();
  const auto cells = [&](int pixels) {
    return std::max(2, static_cast<int>(pixels * view.pixel_mm / around_mm * 1.5));
  };
  const auto around = [&](const PixelArray& values) {
    return resample({width, height, std::span<const float>(values.data(), values.size())}, cells(width), cells(height),
                    1.5);
  };
  Image gains = around(weight * (drawn.x * view.xray.x + drawn.y * view.xray.y));
  const Image energies = around(weight * (drawn.x.square() + drawn.y.square()));
  const float slight = 0.02F * std::ranges::max(energies.pixels) + 1e-30F;
  for (std::size_t i = 0; i < gains.pixels.size(); ++i)
    gains.pixels[i] = (gains.pixels[i] + slight * usual) / (energies.pixels[i] + slight);
  return PixelArray::Map(resample(gains, width, height, 0).pixels.data(), width, height);
}

float MetalView::outlier_scale() const { return std::max(1.5F * usual_edge, 0.2F * kFlankSlope * law.contrast); }

}  // namespace rayfit
