#pragma once

#include "core/geometry/triangulation.h"
#include "core/scene/scene.h"

namespace rayfit {

/// A small shadow that may be a marker's.
struct MarkerSpot {
  Vec2 pixel;               ///< of its `MarkerView`
  double significance = 0;  ///< in standard deviations of the noise and the anatomy around it
  double error_mm = 0;      ///< of its place, on each axis
  double chance = 0;        ///< how many such spots to expect in the whole region if it held no marker
  bool is_fitted = false;
};

/// The part of a view in which markers are sought, and the spots in it.
class MarkerView {
 public:
  /// They may lie `reach_mm` from these places in the world. A polarity that is a guess is settled by the spots.
  MarkerView(const View& view, const Markers& markers, std::span<const Vec3> expected, double reach_mm);

  /// Strongest first, and then those that were split off.
  [[nodiscard]] const std::vector<MarkerSpot>& spots() const { return spots_; }
  [[nodiscard]] const Camera& camera() const { return camera_; }
  [[nodiscard]] const Intensity& intensity() const { return intensity_; }
  [[nodiscard]] double area_mm2() const { return area_mm2_; }
  /// Whether a marker at this place in the world would give a spot.
  [[nodiscard]] bool shows(const Vec3& point) const;
  [[nodiscard]] SightLine line_of(const MarkerSpot& spot) const {
    return {camera_.source(spot.pixel), camera_.ray(spot.pixel).normalized()};
  }

  /// Places a spot to a fraction of a pixel.
  [[nodiscard]] MarkerSpot fitted(std::size_t spot) const;
  void replace(std::size_t spot, const MarkerSpot& by) { spots_[spot] = by; }
  /// For a spot in which the shadows of markers at these places have run together.
  void split(std::size_t spot, std::span<const Vec3> places);

 private:
  void find_spots(std::size_t markers);
  /// Fits one shadow from each of these pixels, along with the spots beside them.
  [[nodiscard]] std::vector<MarkerSpot> fit_at(std::size_t spot, std::vector<Vec2> pixels) const;

  Camera camera_;
  Intensity intensity_;
  Image attenuation_;
  Image open_;  ///< 0 where the view is masked; empty if it is nowhere
  double pixel_mm_ = 0;
  double width_ = 0;  ///< these three are in pixels: a marker's
  double length_ = 0;
  double flank_ = 0;  ///< from its middle to where its shadow has ended
  double area_mm2_ = 0;
  std::vector<MarkerSpot> spots_;
};

}  // namespace rayfit
