#include "core/image/spots.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/base/filters.h"

namespace rayfit {
namespace {

/// The difference of two Gaussians, as a share of the local brightness, so that a dark rim does not shift a spot.
Image spot_response(const Image& image, double sigma, bool are_bright) {
  // Wide spots lose nothing in fewer pixels.
  const double shrink = std::max(1.0, sigma / 2.5);
  const auto fewer = [&](int pixels) { return std::max(3, static_cast<int>(pixels / shrink)); };
  Image response = resample(image, fewer(image.width), fewer(image.height), sigma / shrink);
  const Image around = blur(response, 1.7 * sigma / shrink);
  const ValueRange range = extremes_of(response);
  const float black = std::min(0.0F, range.low) - 0.05F * (range.high - range.low) - 1e-20F;
  for (std::size_t i = 0; i < response.pixels.size(); ++i)
    response.pixels[i] =
        (are_bright ? 1.0F : -1.0F) * (response.pixels[i] - around.pixels[i]) / (around.pixels[i] - black);
  return response;
}

/// The top of the quadratic through a pixel and its neighbours, unless that is a ridge, as along an edge.
std::optional<Vec2> top_near(const Image& response, int x, int y) {
  constexpr double kMostElongation = 4;
  const auto at = [&](int right, int down) { return double{response(x + right, y + down)}; };
  for (int n = 0; n < 9; ++n) {
    const double other = at(n % 3 - 1, n / 3 - 1);
    if (n < 4 ? other >= at(0, 0) : other > at(0, 0)) return std::nullopt;
  }
  const double mixed = (at(1, -1) + at(-1, 1) - at(1, 1) - at(-1, -1)) / 4;
  Eigen::Matrix2d fall;
  fall << 2 * at(0, 0) - at(1, 0) - at(-1, 0), mixed, mixed, 2 * at(0, 0) - at(0, 1) - at(0, -1);
  if (!(fall.trace() * fall.trace() < (kMostElongation + 2 + 1 / kMostElongation) * fall.determinant()))
    return std::nullopt;
  return Vec2(x, y) + fall.inverse() * Vec2(at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1)) / 2;
}

}  // namespace

std::vector<Spot> find_spots(const Image& image, double radius_pixels, bool are_bright) {
  constexpr double kSigmaPerRadius = 0.6;
  constexpr std::size_t kMostSpots = 30'000;
  const Image response = spot_response(image, kSigmaPerRadius * radius_pixels, are_bright);
  const Vec2 scale = Vec2(image.width, image.height).cwiseQuotient(Vec2(response.width, response.height));
  std::vector<Spot> spots;
  for (int y = 1; y + 1 < response.height; ++y) {
    for (int x = 1; x + 1 < response.width; ++x) {
      if (!(response(x, y) > 1e-4F)) continue;
      if (const std::optional<Vec2> top = top_near(response, x, y))
        spots.push_back({(top->array() + 0.5) * scale.array() - 0.5, response(x, y)});
    }
  }
  std::ranges::stable_sort(spots, std::greater{}, &Spot::contrast);
  spots.resize(std::min(spots.size(), kMostSpots));
  return spots;
}

std::vector<double> spot_radii(const Image& image) {
  std::vector<double> radii;
  for (double radius = 2; radius < std::min(image.width, image.height) / 30.0; radius *= 1.5) radii.push_back(radius);
  return radii;
}

SpotIndex::SpotIndex(std::span<const Spot> spots) : spots_(spots), by_column_(spots.size()) {
  std::iota(by_column_.begin(), by_column_.end(), 0);
  std::ranges::stable_sort(by_column_, {}, [&](int index) { return spots_[index].pixel.x(); });
}

std::vector<int> SpotIndex::near(const Vec2& pixel, double reach) const {
  const auto column_of = [&](int index) { return spots_[index].pixel.x(); };
  const auto squared_distance = [&](int index) { return (spots_[index].pixel - pixel).squaredNorm(); };
  std::vector<int> found;
  for (auto next = std::ranges::lower_bound(by_column_, pixel.x() - reach, {}, column_of);
       next != by_column_.end() && column_of(*next) <= pixel.x() + reach; ++next) {
    if (squared_distance(*next) <= reach * reach) found.push_back(*next);
  }
  std::ranges::stable_sort(found, {}, squared_distance);
  return found;
}

}  // namespace rayfit
