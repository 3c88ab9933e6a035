#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

struct Segment {
  Vec3 entry = Vec3::Zero();
  Vec3 tip = Vec3::Zero();

  [[nodiscard]] double length() const { return (tip - entry).norm(); }
  [[nodiscard]] Vec3 direction() const { return (tip - entry).normalized(); }
  [[nodiscard]] Vec3 middle() const { return (entry + tip) / 2; }
  [[nodiscard]] Vec3 at(double mm) const { return entry + mm * direction(); }
  /// How far along it a point lies, from the entry.
  [[nodiscard]] double along(const Vec3& point) const { return direction().dot(point - entry); }
  /// From its line, which goes on beyond the ends.
  [[nodiscard]] double distance(const Vec3& point) const { return (point - at(along(point))).norm(); }
  /// At the tips, or across this one at the other's entry.
  [[nodiscard]] double apart_from(const Segment& other) const {
    return std::max((tip - other.tip).norm(), distance(other.entry));
  }
};

inline Segment operator*(const Rigid& motion, const Segment& segment) {
  return {motion * segment.entry, motion * segment.tip};
}

/// A place on the outline of a solid of revolution.
struct ProfileKnot {
  double from_tip_mm = 0;
  double radius_mm = 0;
};

/// A screw or a wire that is to be found in a bone.
struct Screw {
  std::string name;
  double diameter_mm = 0;
  std::optional<double> length_mm;            ///< of the shaft
  std::vector<ProfileKnot> profile;           ///< of a mesh, from its tip; with none, the tip and the head are fitted
  std::optional<Segment> plan;                ///< in the volume
  std::map<int, std::array<Vec2, 2>> clicks;  ///< by view: on its entry and its tip, in stored pixels
};

}  // namespace rayfit
