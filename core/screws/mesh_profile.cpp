#include "core/screws/mesh_profile.h"

#include <algorithm>

#include "core/base/error.h"

namespace rayfit {
namespace {

/// Adds those knots after `first`, up to `last`, that a straight line would miss.
void add_corners(std::span<const ProfileKnot> all, std::size_t first, std::size_t last, double tolerance_mm,
                 std::vector<ProfileKnot>& kept) {
  std::size_t worst = first;
  double widest = tolerance_mm;
  for (std::size_t i = first + 1; i < last; ++i) {
    const double share = static_cast<double>(i - first) / static_cast<double>(last - first);
    const double gap = std::abs(all[i].radius_mm - std::lerp(all[first].radius_mm, all[last].radius_mm, share));
    if (gap <= widest) continue;
    widest = gap;
    worst = i;
  }
  if (worst == first) return kept.push_back(all[last]);
  add_corners(all, first, worst, tolerance_mm, kept);
  add_corners(all, worst, last, tolerance_mm, kept);
}

struct Slab {
  double cubic_mm = 0;
  double crest_mm = 0;
  Vec3 offsets = Vec3::Zero();  ///< from the axis, summed by volume
};

}  // namespace

Screw screw_of_mesh(const Volume& filled, const Segment& axis) {
  const double step_mm = std::max(axis.length() / 100, filled.spacing().maxCoeff());
  const double voxel = std::abs(filled.volume_from_voxel.linear().determinant()) / filled.highest;
  const Vec3 back = -axis.direction();
  std::map<int, Slab> slabs;
  for (std::size_t i = 0; i < filled.voxels.size(); ++i) {
    if (!(filled.voxels[i] > 0)) continue;
    const int row = static_cast<int>(i / filled.size[0]);
    const Eigen::Vector3i at(static_cast<int>(i % filled.size[0]), row % filled.size[1], row / filled.size[1]);
    const Vec3 arm = filled.volume_from_voxel * at.cast<double>() - axis.tip;
    const double place = std::clamp(arm.dot(back) / step_mm, -1e6, 1e6);
    const Vec3 offset = arm - arm.dot(back) * back;
    // Shared between the two nearest, or slabs would hold unequal numbers of voxels.
    for (const double slab : {std::floor(place), std::floor(place) + 1}) {
      Slab& own = slabs[static_cast<int>(slab)];
      const double share = voxel * filled.voxels[i] * (1 - std::abs(place - slab));
      own.cubic_mm += share;
      own.offsets += share * offset;
      if (filled.voxels[i] > filled.highest / 2) own.crest_mm = std::max(own.crest_mm, offset.norm());
    }
  }

  Screw screw{.length_mm = axis.length()};
  const auto in_shaft = [&](double share) { return static_cast<int>(share * axis.length() / step_mm); };
  bool is_centred = !slabs.empty() && std::abs(slabs.begin()->first * step_mm) < 1 + 2 * step_mm;
  for (int i = in_shaft(0.25); i <= in_shaft(0.75); ++i)
    screw.diameter_mm = std::max(screw.diameter_mm, 2 * slabs[i].crest_mm);
  for (int i = in_shaft(0.25); i <= in_shaft(0.75); ++i)
    is_centred = is_centred && slabs[i].offsets.norm() < 0.15 * screw.diameter_mm * slabs[i].cubic_mm;
  if (!is_centred)
    throw InputError("the axis must run down the middle of the mesh's shaft, from under its head to its tip");

  std::vector<ProfileKnot> all;
  const int last = slabs.rbegin()->first;
  for (int i = 0; i < last; ++i) {
    // The first slab lies half beyond the tip.
    all.push_back({i * step_mm, std::sqrt((i == 0 ? 2 : 1) * slabs[i].cubic_mm / (kPi * step_mm))});
  }
  screw.profile = {all[0]};
  add_corners(all, 0, all.size() - 1, 0.04 * screw.diameter_mm, screw.profile);
  return screw;
}

}  // namespace rayfit
