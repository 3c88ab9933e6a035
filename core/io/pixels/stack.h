#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "core/io/files.h"

// Plain types only: ITK carries an Eigen of its own, so no file that sees ITK may see ours.
namespace rayfit {

/// Where a file puts its voxels in LPS mm: the three steps between neighbours, then the first voxel's centre.
using VoxelFrame = std::array<std::array<double, 3>, 4>;

/// The grey values of a picture or a volume, x fastest.
struct Stack {
  std::array<int, 3> size{1, 1, 1};
  std::vector<float> values;
  std::optional<VoxelFrame> frame;  ///< none if the file gives no spacing
};

enum class SampleType { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

std::size_t size_of(SampleType type);

/// Converts `count` pixels of `channels` samples each. Alpha is ignored, and colour becomes its luminance.
void convert_samples(const void* samples, SampleType type, int channels, std::size_t count, float* values);

/// The number of values, once it is seen to be within the limits.
std::size_t checked_count(const Path& file, std::size_t width, std::size_t height, std::size_t depth);

[[noreturn]] void refuse_as_cut(const Path& file, std::size_t found_bytes, std::size_t expected_bytes);

}  // namespace rayfit
