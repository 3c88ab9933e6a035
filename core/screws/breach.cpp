#include "core/screws/breach.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/image/distance.h"
#include "core/image/interpolation.h"

namespace rayfit {
namespace {

/// Around the screw. Deeper breaches are all of one grade.
constexpr double kAroundScrewMm = 10;

struct BoneRule {
  float cortex;
  float marrow;       ///< counts only well within such values, as the cortex's blur has them too
  double closing_mm;  ///< half of the widest gap in a cortex; a joint is hardly wider
};
constexpr std::array kHounsfieldRules{BoneRule{160, 80, 1.5}, BoneRule{240, 115, 0.6}};

/// Gaps up to twice `closing` nodes wide count as bone.
std::vector<float> signed_distances(std::vector<std::uint8_t> bone, const Size3& size, float closing, double step_mm) {
  const int reach = static_cast<int>(kAroundScrewMm / step_mm);
  if (closing > 0) {
    const int near = static_cast<int>(closing) + 2;
    std::ranges::transform(distances_to(bone, size, true, near), bone.begin(),
                           [&](float own) { return own <= closing; });
    std::ranges::transform(distances_to(bone, size, false, near), bone.begin(),
                           [&](float own) { return own > closing; });
  }
  std::vector<float> distances = distances_to(bone, size, true, reach);
  const std::vector<float> inside = distances_to(bone, size, false, reach);
  // The surface lies between two nodes.
  for (std::size_t i = 0; i < bone.size(); ++i)
    distances[i] = static_cast<float>(step_mm) * (bone[i] != 0 ? 0.5F - inside[i] : distances[i] - 0.5F);
  return distances;
}

std::vector<std::uint8_t> bone_by(const BoneRule& rule, const std::vector<float>& values, const Size3& size,
                                  int within) {
  std::vector<std::uint8_t> bone(values.size());
  std::ranges::transform(values, bone.begin(), [&](float value) { return value > rule.marrow; });
  const std::vector<float> depths = distances_to(bone, size, false, within + 1);
  for (std::size_t i = 0; i < bone.size(); ++i)
    bone[i] = values[i] > rule.cortex || depths[i] > static_cast<float>(within) ? 1 : 0;
  return bone;
}

double radius_at(std::span<const ProfileKnot> profile, double from_tip_mm) {
  const auto after = std::ranges::upper_bound(profile, from_tip_mm, {}, &ProfileKnot::from_tip_mm);
  if (after == profile.begin() || after == profile.end())
    return (after == profile.end() ? after[-1] : *after).radius_mm;
  return std::lerp(after[-1].radius_mm, after->radius_mm,
                   (from_tip_mm - after[-1].from_tip_mm) / (after->from_tip_mm - after[-1].from_tip_mm));
}

}  // namespace

char Breach::grade_of(double depth_mm) {
  return depth_mm <= 0 ? 'A' : static_cast<char>('B' + static_cast<int>(std::min(depth_mm / 2, 3.0)));
}

std::string Breach::possible_grades() const {
  std::string all;
  for (char own = grade_of(least_mm); own <= grade_of(most_mm); ++own) all += own;
  return all;
}

const char* Breach::side() const {
  constexpr std::array kSides{"left", "right", "posterior", "anterior", "superior", "inferior"};
  Eigen::Index axis = 0;
  outwards.cwiseAbs().maxCoeff(&axis);
  return kSides[2 * axis + (outwards[axis] < 0 ? 1 : 0)];
}

bool has_unsegmented_bone(const Object& object) { return object.volume->units == Units::hu && !object.is_labelled; }

BoneAround::BoneAround(const Object& object, const Segment& shaft, double radius_mm)
    : shaft_(shaft), radius_mm_(radius_mm) {
  const bool is_unsegmented = has_unsegmented_bone(object);
  const Volume& volume = is_unsegmented ? object.scan() : *object.volume;
  voxel_mm_ = volume.spacing().maxCoeff();
  const int half = static_cast<int>((radius_mm + kAroundScrewMm) / step_mm_);
  size_ = {2 * half + 1, 2 * half + 1, static_cast<int>((shaft.length() + 2 * kAroundScrewMm) / step_mm_)};
  const Vec3 along = shaft.direction();
  Mat3 axes;
  axes << along.unitOrthogonal(), along.cross(along.unitOrthogonal()), along;
  volume_from_node_ =
      Eigen::Translation3d(shaft.at(-kAroundScrewMm)) * Affine(step_mm_ * axes) * Eigen::Translation3d(-half, -half, 0);
  node_from_volume_ = volume_from_node_.inverse();

  // A segmentation's voxels count as in or out, whatever their values.
  Volume marked;
  if (!is_unsegmented) {
    marked.voxels.resize(volume.voxels.size());
    std::ranges::transform(volume.voxels, marked.voxels.begin(),
                           [empty = volume.empty_value()](float value) { return value > empty ? 1.0F : 0.0F; });
  }
  const Affine voxel_from_node = volume.volume_from_voxel.inverse() * volume_from_node_;
  const Eigen::AlignedBox3d scanned = voxel_box(volume);
  std::vector<float> values(voxel_count(size_));
  parallel_for(size_[2], 8, [&](int z) {
    for (int y = 0; y < size_[1]; ++y) {
      for (int x = 0; x < size_[0]; ++x) {
        const Vec3 voxel = voxel_from_node * Vec3(x, y, z);
        values[voxel_index(size_, x, y, z)] =
            scanned.contains(voxel) ? interpolated(is_unsegmented ? volume.voxels : marked.voxels, volume.size, voxel)
                                    : 0;
      }
    }
  });

  surfaces_.resize(is_unsegmented ? kHounsfieldRules.size() : 1);
  parallel_for(static_cast<int>(surfaces_.size()), 1, [&](int i) {
    const int blur = static_cast<int>(std::lround(std::clamp(voxel_mm_, 0.8, 2.0) / step_mm_));
    // A bone that was masked by its values has pores, and a label has none.
    const BoneRule rule = is_unsegmented ? kHounsfieldRules[i] : BoneRule{0.5F, 1, object.is_labelled ? 0 : 1.5};
    surfaces_[i] = signed_distances(bone_by(rule, values, size_, blur), size_,
                                    static_cast<float>(rule.closing_mm / step_mm_), step_mm_);
  });
}

double BoneAround::depth_at(const Vec3& point, std::size_t surface) const {
  return interpolated(surfaces_[surface], size_, node_from_volume_ * point);
}

double BoneAround::depth_at(const Vec3& point) const {
  return (depth_at(point, 0) + depth_at(point, surfaces_.size() - 1)) / 2;
}

std::optional<double> BoneAround::entry_mm() const {
  std::optional<double> entry;
  for (double mm = 0; mm <= shaft_.length(); mm += step_mm_ / 4) {
    entry = depth_at(shaft_.at(mm)) < 0 ? std::optional(entry.value_or(mm)) : std::nullopt;
    if (entry && mm - *entry >= 2 * radius_mm_) return entry;
  }
  return std::nullopt;
}

Breach BoneAround::breach(std::span<const ProfileKnot> profile, double first_mm) const {
  constexpr int kAround = 32;
  const Vec3 along = shaft_.direction();
  std::array<Vec3, kAround + 1> asides{};
  asides.back().setZero();
  for (int k = 0; k < kAround; ++k)
    asides[k] = Eigen::AngleAxisd(2 * kPi * k / kAround, along) * along.unitOrthogonal();

  Breach found{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (double from_tip = 0; from_tip <= std::max(shaft_.length() - first_mm, 0.0); from_tip += step_mm_ / 2) {
    for (const Vec3& aside : asides) {
      const Vec3 point = shaft_.tip - from_tip * along + radius_at(profile, from_tip) * aside;
      found.least_mm = std::max(found.least_mm, depth_at(point, 0));
      found.most_mm = std::max(found.most_mm, depth_at(point, surfaces_.size() - 1));
      if (const double depth = depth_at(point); depth > found.depth_mm) {
        found.depth_mm = depth;
        found.place = point;
        found.outwards = aside.isZero() ? along : aside;
      }
    }
  }
  Vec3 slope;
  for (int k = 0; k < 3; ++k)
    slope[k] = depth_at(found.place + step_mm_ * Vec3::Unit(k)) - depth_at(found.place - step_mm_ * Vec3::Unit(k));
  // It is flat far out, and midway between two bones.
  if (slope.norm() > step_mm_) found.outwards = slope.normalized();
  const double of_voxels = std::hypot(voxel_mm_ / 3, step_mm_ / 2);
  found.least_mm = std::min(found.least_mm, found.depth_mm - of_voxels);
  found.most_mm = std::max(found.most_mm, found.depth_mm + of_voxels);
  return found;
}

}  // namespace rayfit
