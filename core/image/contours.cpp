#include "core/image/contours.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/image.h"
#include "core/base/statistics.h"

namespace rayfit {
namespace {

/// In voxels.
using Plane = std::vector<Contour>;

Raster<std::uint8_t> inside_of(const Contour& contour, const Eigen::AlignedBox3i& box) {
  Raster<std::uint8_t> inside(box.sizes().x() + 1, box.sizes().y() + 1);
  for (int row = 0; row < inside.height; ++row) {
    const double y = box.min().y() + row;
    std::vector<double> crossings;
    const Vec3* last = &contour.points.back();
    for (const Vec3& next : contour.points) {
      if ((last->y() > y) != (next.y() > y))
        crossings.push_back(std::lerp(last->x(), next.x(), (y - last->y()) / (next.y() - last->y())) - box.min().x());
      last = &next;
    }
    std::ranges::sort(crossings);
    const auto column_at = [&](double x) {
      return static_cast<int>(std::clamp<double>(std::ceil(x), 0, inside.width));
    };
    for (std::size_t i = 0; i + 1 < crossings.size(); i += 2)
      std::fill(inside.row(row) + column_at(crossings[i]), inside.row(row) + column_at(crossings[i + 1]), 1);
  }
  return inside;
}

/// Returns whether a plain contour lay partly on what was filled before it. The larger ones come first, so a hole lies
/// wholly on it.
bool fill_plane(const Plane& plane, const Eigen::AlignedBox3i& box, std::span<float> slice) {
  bool has_crossing = false;
  for (const Contour& contour : plane) {
    const Raster<std::uint8_t> inside = inside_of(contour, box);
    std::array<int, 2> on{};
    for (std::size_t i = 0; i < slice.size(); ++i) {
      if (inside.pixels[i] == 0) continue;
      ++on[slice[i] > 0 ? 1 : 0];
      slice[i] = 1 - slice[i];
    }
    has_crossing = has_crossing || (!contour.is_exclusive && std::min(on[0], on[1]) > 2);
  }
  return has_crossing;
}

Eigen::AlignedBox3d bounds_of(const Contour& contour) {
  Eigen::AlignedBox3d bounds;
  for (const Vec3& point : contour.points) bounds.extend(point);
  return bounds;
}

/// Half of the usual step between planes, in slices: as far as one reaches.
double reach_of(const std::map<double, Plane>& planes) {
  std::vector<double> gaps;
  for (auto plane = planes.begin(), next = std::next(plane); next != planes.end(); ++plane, ++next)
    gaps.push_back(next->first - plane->first);
  // Two planes far apart are two parts of a structure, not thick slices.
  constexpr double kThickestSlices = 5;
  const double step = gaps.size() < 2 ? 1 : median(gaps);
  return (step > kThickestSlices ? 1 : std::max(step, 1.0)) / 2;
}

}  // namespace

FilledContours fill_contours(std::span<const Contour> contours, const SliceGrid& grid) {
  constexpr double kFlatSlices = 0.25;
  const auto& [size, volume_from_voxel, scanned] = grid;
  const Affine voxel_from_volume = volume_from_voxel.inverse();
  std::map<double, Plane> planes;
  Eigen::AlignedBox3d bounds;
  for (Contour contour : contours) {
    if (contour.points.size() < 3) continue;
    for (Vec3& point : contour.points) point = voxel_from_volume * point;
    const Eigen::AlignedBox3d own = bounds_of(contour);
    if (!(own.sizes().z() < kFlatSlices)) throw InputError("its contours are not parallel to the CT's slices");
    bounds.extend(own);
    Plane& plane = planes[std::round(20 * grid.slice_at(own.center().z())) / 20];
    // One that is stored twice would cancel itself.
    if (contour.is_exclusive || std::ranges::count(plane, contour.points, &Contour::points) == 0)
      plane.push_back(std::move(contour));
  }
  if (planes.empty()) return {};
  const double reach = reach_of(planes);
  const Vec3 margin(2, 2, (reach + 1) * grid.thickest() + 1);
  bounds = Eigen::AlignedBox3d(bounds.min() - margin, bounds.max() + margin)
               .intersection({Vec3::Zero(), Vec3(size[0] - 1, size[1] - 1, size[2] - 1)});
  if (bounds.isEmpty()) return {};
  const Eigen::AlignedBox3i box = bounds.cast<int>();

  FilledContours filled{{.size = {box.sizes().x() + 1, box.sizes().y() + 1, box.sizes().z() + 1},
                         .volume_from_voxel = volume_from_voxel * Eigen::Translation3d(box.min().cast<double>()),
                         .units = Units::density,
                         .highest = 1}};
  Volume& mask = filled.mask;
  mask.voxels.resize(voxel_count(mask.size));
  const std::size_t area = voxel_count({mask.size[0], mask.size[1], 1});
  for (auto& [height, plane] : planes)
    std::ranges::stable_sort(plane, std::greater{},
                             [](const Contour& contour) { return bounds_of(contour).sizes().head<2>().prod(); });
  for (int slice = 0; slice < mask.size[2]; ++slice) {
    const double height = grid.slice_at(box.min().z() + slice);
    const auto nearest =
        std::ranges::min_element(planes, {}, [&](const auto& plane) { return std::abs(plane.first - height); });
    if (nearest->first - height < -reach || nearest->first - height >= reach) continue;
    if (fill_plane(nearest->second, box, std::span(mask.voxels).subspan(slice * area, area)))
      filled.has_crossings = true;
  }
  if (std::ranges::max(mask.voxels) == 0) return {};
  return filled;
}

}  // namespace rayfit
