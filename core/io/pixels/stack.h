#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/io/files.h"

// Plain types only: ITK carries an Eigen of its own, so no file that sees ITK may see ours.
namespace rayfit {

/// Where a file puts its voxels in LPS mm: the three steps between neighbours, then the first voxel's centre.
using VoxelFrame = std::array<std::array<double, 3>, 4>;

enum class SampleType { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

/// From a stored number to what it means.
struct Rescale {
  double slope = 1;
  double intercept = 0;

  void apply(std::span<float> values) const;
};

/// Planes of one sample a pixel that lie in a file uncompressed, one after another.
struct RawPlanes {
  Path file;
  std::size_t offset = 0;
  SampleType type = SampleType::u8;
  bool is_swapped = false;
  Rescale rescale;

  /// Fills `values` from plane `index`, which has as many.
  void read(std::size_t index, std::span<float> values) const;
};

/// The grey values of an image or a volume, x fastest.
struct Stack {
  std::array<int, 3> size{1, 1, 1};
  std::vector<float> values;
  std::optional<VoxelFrame> frame;            ///< none if the file gives no spacing
  std::optional<RawPlanes> unread;            ///< in place of `values`
  int layers = 1;                             ///< of a segmentation; `values` holds one of them
  std::array<double, 2> print_spacing{1, 1};  ///< what ITK makes of a PNG's or JPEG's scale, which is no geometry
};

struct StackRequest {
  bool may_leave_unread = false;  ///< for a film, whose frames are needed one at a time
  std::optional<int> layer;       ///< for labels
};

std::size_t size_of(SampleType type);

/// Converts `count` pixels of `channels` samples each. Alpha is ignored, and colour becomes its luminance.
void convert_samples(const void* samples, SampleType type, int channels, std::size_t count, float* values);

/// Samples that fill no whole bytes are packed from the highest bit down.
void unpack_bits(const char* packed, unsigned bits, std::span<std::uint16_t> samples);

/// The number of values, once it is seen to be within the limits.
std::size_t checked_count(const Path& file, std::size_t width, std::size_t height, std::size_t depth);

/// Makes room for `more` values on the way to `count`. Room grows with the data that has come, so a header that lies
/// costs no memory.
std::span<float> append_room(std::vector<float>& values, std::size_t more, std::size_t count);

[[noreturn]] void refuse_as_cut(const Path& file, std::size_t found_bytes, std::size_t expected_bytes);

}  // namespace rayfit
