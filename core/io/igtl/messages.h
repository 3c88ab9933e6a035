#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/base/image.h"
#include "core/geometry/rigid.h"

// OpenIGTLink's messages as bytes. They take rayfit's LPS, and send RAS, which is what 3D Slicer expects.
namespace rayfit::igtl {

inline constexpr std::size_t kHeaderBytes = 58;
inline constexpr std::size_t kLongestName = 20;
inline constexpr std::size_t kLongestString = 65535;

/// Seconds since 1970 in the upper half, and their fraction in the lower.
using Stamp = std::uint64_t;
Stamp stamp_of(double seconds);
double seconds_of(Stamp stamp);

std::uint64_t checksum_of(std::string_view body);

struct Point {
  std::string name;
  std::string group;
  Vec3 place;
  double radius_mm = 0;
};

/// Of UTF-8, which is cut to `kLongestString`.
std::string string_message(std::string_view name, Stamp stamp, std::string_view text);
std::string transform_message(std::string_view name, Stamp stamp, const Rigid& target_from_source);
std::string point_message(std::string_view name, Stamp stamp, std::span<const Point> points);
/// It lies upright in an axial slice.
std::string image_message(std::string_view name, Stamp stamp, const ColourImage& image);

}  // namespace rayfit::igtl
