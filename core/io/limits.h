#pragma once

#include <cstddef>

// What a file may claim before it is refused. docs/formats.md lists these for users.
namespace rayfit::limits {

inline constexpr std::size_t kVoxels = std::size_t{1} << 31U;
inline constexpr std::size_t kPixels = std::size_t{1} << 27U;
inline constexpr int kSide = 32768;
inline constexpr int kFrames = 1'000'000;
inline constexpr int kViews = 256;
inline constexpr int kObjects = 256;
inline constexpr int kMarkers = 40;
inline constexpr int kScrews = 64;
inline constexpr double kScrewMm = 500;
inline constexpr int kJsonDepth = 32;
inline constexpr std::size_t kTextBytes = std::size_t{256} << 20U;
inline constexpr std::size_t kMeshBytes = std::size_t{1} << 30U;
inline constexpr std::size_t kFilesInFolder = 1'000'000;

}  // namespace rayfit::limits
