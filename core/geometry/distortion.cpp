#include "core/geometry/distortion.h"

#include <cmath>

namespace rayfit {
namespace {

/// The place that `map`, which moves places but little, takes to `wanted`.
template <class Map>
Vec2 inverted(const Map& map, const Vec2& wanted) {
  constexpr int kMostSteps = 12;
  Vec2 place = wanted;
  for (int step = 0; step < kMostSteps; ++step) {
    const Vec2 here = map(place);
    if (!((here - wanted).squaredNorm() > 1e-10)) return here.allFinite() ? place : here;
    Eigen::Matrix2d slopes;
    slopes << map(place + Vec2(0.1, 0)) - here, map(place + Vec2(0, 0.1)) - here;
    // Far outside the image a polynomial folds over.
    if (!(slopes.determinant() > 1e-3)) slopes = 0.1 * Eigen::Matrix2d::Identity();
    place += 0.1 * slopes.inverse() * (wanted - here);
  }
  return (map(place) - wanted).norm() < 0.1 ? place : Vec2::Constant(NAN);
}

}  // namespace

Distortion::Distortion(Image columns, Image rows) : Distortion(columns.width, columns.height) {
  for (std::size_t i = 0; i < columns.pixels.size(); ++i) {
    if (columns.pixels[i] == -1 || rows.pixels[i] == -1) columns.pixels[i] = rows.pixels[i] = NAN;
  }
  table_ = std::make_shared<std::array<Image, 2>>(std::array{std::move(columns), std::move(rows)});
}

Distortion::Terms Distortion::terms(const Vec2& stored) const {
  const Vec2 place = (stored - Vec2(width_ - 1, height_ - 1) / 2) / radius();
  Terms terms;
  terms[0] = 1;
  for (int degree = 1, first = 1; degree <= kDegree; first += ++degree) {
    for (int i = 0; i < degree; ++i) terms[first + i] = place.x() * terms[first - degree + i];
    terms[first + degree] = place.y() * terms[first - 1];
  }
  return terms;
}

Vec2 Distortion::corrected(const Vec2& stored) const {
  if (table_) return inverted([this](const Vec2& pixel) { return this->stored(pixel); }, stored);
  return stored + radius() * coefficients_.lazyProduct(terms(stored));
}

Vec2 Distortion::stored(const Vec2& corrected) const {
  if (!table_) return inverted([this](const Vec2& pixel) { return this->corrected(pixel); }, corrected);
  if (!corrected.allFinite()) return corrected;
  const Eigen::Vector2i cell = corrected.cwiseMin(Vec2(width_ - 2, height_ - 2)).cwiseMax(0).cast<int>();
  const Vec2 within = corrected - cell.cast<double>();
  // std::lerp would lose the NaN of a pixel that is not covered.
  const auto mix = [](double a, double b, double share) { return share == 0 ? a : a + share * (b - a); };
  const auto read = [&](const Image& plane) {
    const auto along = [&](int y) { return mix(plane(cell.x(), y), plane(cell.x() + 1, y), within.x()); };
    return mix(along(cell.y()), along(cell.y() + 1), within.y());
  };
  return {read((*table_)[0]), read((*table_)[1])};
}

}  // namespace rayfit
