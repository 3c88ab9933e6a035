#include "gui/panes/raster.h"

namespace rayfit::gui {

Raster::Raster(const QSize& size)
    : image_(size, QImage::Format_ARGB32_Premultiplied),
      depths_(static_cast<std::size_t>(image_.width()) * image_.height(), HUGE_VALF),
      owners_(depths_.size()) {
  image_.fill(0);
}

void Raster::draw(const Mesh& mesh, std::span<const Vec3> normals, const Affine& pixel_from_mesh, int owner,
                  const std::function<QRgb(std::size_t)>& colour_at) {
  constexpr double kCrease = 0.75;  // the cosine beyond which a vertex's normal is of an edge, and not of this face
  const Vec3 to_eye = -pixel_from_mesh.linear().row(2).normalized();
  std::vector<Corner> corners;
  corners.reserve(mesh.vertices.size());
  for (const Vec3& vertex : mesh.vertices) {
    const Eigen::Vector3f at = (pixel_from_mesh * vertex).cast<float>();
    const QRgb colour = colour_at(corners.size());
    corners.push_back(
        {at.x(),
         at.y(),
         at.z(),
         {static_cast<float>(qRed(colour)), static_cast<float>(qGreen(colour)), static_cast<float>(qBlue(colour))}});
  }
  for (const auto& triangle : mesh.triangles) {
    std::array<Corner, 3> own{corners[triangle[0]], corners[triangle[1]], corners[triangle[2]]};
    const auto [left, right] = std::minmax({own[0].x, own[1].x, own[2].x});
    const auto [top, bottom] = std::minmax({own[0].y, own[1].y, own[2].y});
    if (std::floor(left) == std::floor(right) || std::floor(top) == std::floor(bottom)) continue;
    const Vec3& first = mesh.vertices[triangle[0]];
    const Vec3 face = (mesh.vertices[triangle[1]] - first).cross(mesh.vertices[triangle[2]] - first).normalized();
    for (int k = 0; k < 3; ++k) {
      const Vec3& normal = normals[triangle[k]];
      const auto light =
          static_cast<float>(0.28 + 0.72 * std::abs((normal.dot(face) > kCrease ? normal : face).dot(to_eye)));
      for (float& part : own[k].colour) part *= light;
    }
    fill(own, owner);
  }
}

void Raster::fill(const std::array<Corner, 3>& corners, int owner) {
  const auto& [a, b, c] = corners;
  const float area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
  if (!(std::abs(area) > 1e-12F)) return;
  const auto within = [](float value, int size) {
    return static_cast<int>(std::clamp(std::ceil(value), 0.0F, static_cast<float>(size)));
  };
  const int left = within(std::min({a.x, b.x, c.x}), image_.width());
  const int right = within(std::max({a.x, b.x, c.x}), image_.width());
  const int bottom = within(std::max({a.y, b.y, c.y}), image_.height());
  auto* pixels = reinterpret_cast<QRgb*>(image_.bits());
  for (int y = within(std::min({a.y, b.y, c.y}), image_.height()); y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const float across = static_cast<float>(x) - a.x;
      const float down = static_cast<float>(y) - a.y;
      const float of_b = (across * (c.y - a.y) - (c.x - a.x) * down) / area;
      const float of_c = ((b.x - a.x) * down - across * (b.y - a.y)) / area;
      const std::array<float, 3> shares{1 - of_b - of_c, of_b, of_c};
      if (std::min({shares[0], of_b, of_c}) < -1e-4F) continue;
      const std::size_t index = static_cast<std::size_t>(y) * image_.width() + x;
      const float depth = shares[0] * a.z + of_b * b.z + of_c * c.z;
      if (depth >= depths_[index]) continue;
      const auto part = [&](int k) {
        return std::min(255, static_cast<int>(shares[0] * corners[0].colour[k] + of_b * corners[1].colour[k] +
                                              of_c * corners[2].colour[k]));
      };
      depths_[index] = depth;
      owners_[index] = owner;
      pixels[index] = qRgb(part(0), part(1), part(2));
    }
  }
}

std::optional<std::pair<int, double>> Raster::pick(const QPoint& pixel) const {
  if (!image_.valid(pixel) || qAlpha(image_.pixel(pixel)) == 0) return std::nullopt;
  const std::size_t index = static_cast<std::size_t>(pixel.y()) * image_.width() + pixel.x();
  return std::pair(owners_[index], depths_[index]);
}

}  // namespace rayfit::gui
