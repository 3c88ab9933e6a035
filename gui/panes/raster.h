#pragma once

#include <QImage>
#include <functional>

#include "core/geometry/mesh.h"

namespace rayfit::gui {

/// Draws meshes with smooth shading, lit from the eye. Its third coordinate grows away from the eye.
class Raster {
 public:
  explicit Raster(const QSize& size = {});

  /// `colour_at` gives each vertex's. `owner` is what `pick` says of it.
  void draw(const Mesh& mesh, std::span<const Vec3> normals, const Affine& pixel_from_mesh, int owner,
            const std::function<QRgb(std::size_t vertex)>& colour_at);

  /// Transparent where nothing is.
  [[nodiscard]] const QImage& image() const { return image_; }
  /// The owner of what shows at a pixel, and its third coordinate.
  [[nodiscard]] std::optional<std::pair<int, double>> pick(const QPoint& pixel) const;

 private:
  struct Corner {
    float x;
    float y;
    float z;
    std::array<float, 3> colour;
  };

  void fill(const std::array<Corner, 3>& corners, int owner);

  QImage image_;
  std::vector<float> depths_;
  std::vector<int> owners_;
};

}  // namespace rayfit::gui
