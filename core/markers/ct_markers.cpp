#include "core/markers/ct_markers.h"

#include "core/base/statistics.h"
#include "core/image/interpolation.h"

namespace rayfit {
namespace {

using Voxel = Eigen::Vector3i;
constexpr double kLargestBlobMm = 18;

template <class Visit>
void for_voxels_in(const Volume& volume, const Eigen::AlignedBox3d& box, const Visit& visit) {
  const Eigen::AlignedBox3d voxels =
      box.transformed(volume.volume_from_voxel.inverse()).intersection(voxel_box(volume));
  if (voxels.isEmpty()) return;
  const Voxel first = voxels.min().array().ceil().cast<int>();
  const Voxel last = voxels.max().array().floor().cast<int>();
  for (int z = first.z(); z <= last.z(); ++z) {
    for (int y = first.y(); y <= last.y(); ++y) {
      for (int x = first.x(); x <= last.x(); ++x) visit(Voxel(x, y, z), volume(x, y, z));
    }
  }
}

Vec3 place_of_voxel(const Volume& volume, const Voxel& voxel) {
  return volume.volume_from_voxel * voxel.cast<double>();
}

Eigen::AlignedBox3d grown(const Eigen::AlignedBox3d& box, double mm) {
  return {box.min().array() - mm, box.max().array() + mm};
}

/// All that reach `least` and touch the first, which are then `taken`.
std::vector<Voxel> piece_from(const Volume& volume, const Voxel& first, float least, std::vector<bool>& taken) {
  std::vector<Voxel> piece;
  const auto take = [&](const Voxel& voxel) {
    if (!voxel_box(volume).contains(voxel.cast<double>())) return;
    const std::size_t index = voxel_index(volume.size, voxel.x(), voxel.y(), voxel.z());
    if (taken[index] || volume.voxels[index] < least) return;
    taken[index] = true;
    piece.push_back(voxel);
  };
  take(first);
  for (std::size_t next = 0; next < piece.size(); ++next) {
    for (int k = 0; k < 27; ++k) take(piece[next] + Voxel(k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1));
  }
  return piece;
}

std::optional<Blob> blob_of(const Volume& volume, std::span<const Voxel> piece) {
  Eigen::AlignedBox3d extent;
  Blob blob;
  for (const Voxel& voxel : piece) {
    extent.extend(place_of_voxel(volume, voxel));
    blob.peak = std::max(blob.peak, volume(voxel.x(), voxel.y(), voxel.z()));
  }
  if (extent.sizes().maxCoeff() > kLargestBlobMm) return std::nullopt;
  blob.width_mm = std::cbrt(6 / kPi * static_cast<double>(piece.size()) *
                            std::abs(volume.volume_from_voxel.linear().determinant()));

  const double voxel_mm = volume.spacing().maxCoeff();
  const Eigen::AlignedBox3d inner = grown(extent, 1.2 * voxel_mm);
  std::vector<float> around;
  for_voxels_in(volume, grown(inner, 1.5 * voxel_mm), [&](const Voxel& voxel, float value) {
    if (!inner.contains(place_of_voxel(volume, voxel))) around.push_back(value);
  });
  constexpr float kBoneHu = 300;
  constexpr float kAirHu = -930;
  blob.borders_soft_tissue =
      volume.units == Units::hu && quantile(around, 0.25) < kBoneHu && quantile(around, 0.2) > kAirHu;
  blob.is_in_soft_tissue = blob.borders_soft_tissue && quantile(around, 0.7) < kBoneHu;

  blob.box = grown(inner, voxel_mm);
  blob.around = median(around);
  // The faint rim holds streaks as much as it does the marker.
  const float rim = std::lerp(blob.around, blob.peak, 0.08F);
  Eigen::Vector4d sum = Eigen::Vector4d::Zero();
  for_voxels_in(volume, inner, [&](const Voxel& voxel, float value) {
    sum += std::max(value - rim, 0.0F) * place_of_voxel(volume, voxel).homogeneous();
  });
  blob.centre = sum.w() > 0 ? Vec3(sum.hnormalized()) : extent.center();
  blob.mass = sum.w();
  return blob;
}

}  // namespace

std::vector<Blob> blobs_in(const Volume& volume, const Eigen::AlignedBox3d& box, float least) {
  std::vector<Blob> blobs;
  std::vector<bool> taken;
  for_voxels_in(volume, box, [&](const Voxel& voxel, float value) {
    if (value < least) return;
    taken.resize(volume.voxels.size());
    const std::vector<Voxel> piece = piece_from(volume, voxel, least, taken);
    if (const std::optional<Blob> blob = piece.empty() ? std::nullopt : blob_of(volume, piece)) blobs.push_back(*blob);
  });
  return blobs;
}

Volume without_blobs(Volume volume, std::span<const Blob> blobs) {
  for (const Blob& blob : blobs) {
    for_voxels_in(volume, blob.box, [&](const Voxel& voxel, float value) {
      volume.voxels[voxel_index(volume.size, voxel.x(), voxel.y(), voxel.z())] = std::min(value, blob.around);
    });
  }
  return volume;
}

float metal_value(const Volume& volume) {
  constexpr float kMetalHu = 2000;
  return volume.units == Units::hu ? kMetalHu : 0.7F * volume.highest;
}

std::optional<Blob> blob_at(const Volume& volume, const Vec3& point) {
  if (volume.material) return std::nullopt;
  const double reach_mm = std::max(3.0, 1.5 * volume.spacing().maxCoeff());
  const Eigen::AlignedBox3d box = grown(Eigen::AlignedBox3d(point), reach_mm);
  std::vector<float> values;
  for_voxels_in(volume, box, [&](const Voxel&, float value) { values.push_back(value); });
  if (values.empty()) return std::nullopt;
  constexpr float kLeastHu = 700;
  const float peak = std::ranges::max(values);
  const float usual = quantile(values, 0.3);
  if (!(peak > usual) || (peak < metal_value(volume) && !(volume.units == Units::hu && peak > usual + kLeastHu)))
    return std::nullopt;
  std::vector<Blob> blobs = blobs_in(volume, box, std::min((peak + usual) / 2, metal_value(volume)));
  const auto distance = [&](const Blob& blob) { return (blob.centre - point).norm(); };
  // Only metal can be told from the bone around it.
  std::erase_if(blobs, [&](const Blob& blob) {
    return distance(blob) > reach_mm || (blob.peak < metal_value(volume) && !blob.is_in_soft_tissue);
  });
  return blobs.empty() ? std::nullopt : std::optional(std::ranges::min(blobs, {}, distance));
}

}  // namespace rayfit
