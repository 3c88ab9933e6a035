#include "core/io/pixels/stack.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>

#include "core/io/limits.h"

namespace rayfit {
namespace {

template <class Visit>
auto with_type(SampleType type, const Visit& visit) {
  switch (type) {
    case SampleType::u8:
      return visit(std::uint8_t{});
    case SampleType::i8:
      return visit(std::int8_t{});
    case SampleType::u16:
      return visit(std::uint16_t{});
    case SampleType::i16:
      return visit(std::int16_t{});
    case SampleType::u32:
      return visit(std::uint32_t{});
    case SampleType::i32:
      return visit(std::int32_t{});
    case SampleType::u64:
      return visit(std::uint64_t{});
    case SampleType::i64:
      return visit(std::int64_t{});
    case SampleType::f32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

}  // namespace

std::size_t size_of(SampleType type) {
  return with_type(type, [](auto sample) { return sizeof sample; });
}

void convert_samples(const void* samples, SampleType type, int channels, std::size_t count, float* values) {
  with_type(type, [&]<class Sample>(Sample) {
    const auto at = [&](std::size_t index) {
      Sample sample;
      std::memcpy(&sample, static_cast<const char*>(samples) + index * sizeof sample, sizeof sample);
      return static_cast<float>(sample);
    };
    if (channels == 1) {
      for (std::size_t i = 0; i < count; ++i) values[i] = at(i);
      return;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t first = i * channels;
      // Written as differences from red, so that grey stored as colour comes back exactly.
      values[i] = channels < 3
                      ? at(first)
                      : at(first) + 0.587F * (at(first + 1) - at(first)) + 0.114F * (at(first + 2) - at(first));
    }
  });
}

void unpack_bits(const char* packed, unsigned bits, std::span<std::uint16_t> samples) {
  std::uint32_t held = 0;
  unsigned count = 0;
  for (std::uint16_t& sample : samples) {
    for (; count < bits; count += 8) held = held << 8U | static_cast<std::uint8_t>(*packed++);
    count -= bits;
    sample = static_cast<std::uint16_t>(held >> count & ((1U << bits) - 1));
  }
}

void Rescale::apply(std::span<float> values) const {
  if (slope == 1 && intercept == 0) return;
  for (float& value : values) value = value * static_cast<float>(slope) + static_cast<float>(intercept);
}

void RawPlanes::read(std::size_t index, std::span<float> values) const {
  const auto bytes = static_cast<std::ptrdiff_t>(size_of(type));
  std::string samples(values.size() * bytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(static_cast<std::streamoff>(offset + index * samples.size()))
           .read(samples.data(), std::ssize(samples)))
    refuse(file, "the file is cut short, or cannot be read, at plane {}", index);
  for (auto sample = samples.begin(); is_swapped && sample != samples.end(); sample += bytes)
    std::reverse(sample, sample + bytes);
  convert_samples(samples.data(), type, 1, values.size(), values.data());
  rescale.apply(values);
}

std::span<float> append_room(std::vector<float>& values, std::size_t more, std::size_t count) {
  constexpr std::size_t kFirstRoom = std::size_t{1} << 24U;
  constexpr std::size_t kGrowth = 32;  // so that an honest file is seldom copied, and only its first part
  const std::size_t done = values.size();
  if (done + more > values.capacity())
    values.reserve(std::min(count, std::max({kFirstRoom, done + more, kGrowth * done})));
  values.resize(done + more);
  return std::span(values).subspan(done);
}

std::size_t checked_count(const Path& file, std::size_t width, std::size_t height, std::size_t depth) {
  if (width == 0 || height == 0 || depth == 0)
    refuse(file, "the header is damaged: it gives a size of {} x {} x {}", width, height, depth);
  if (width > limits::kSide || height > limits::kSide || depth > limits::kFrames || width * height > limits::kPixels ||
      width * height * depth > limits::kVoxels) {
    refuse(
        file,
        "its size of {} x {} x {} exceeds the limits ({} a side, {} pixels a plane, {} in all); is the header damaged?",
        width, height, depth, limits::kSide, limits::kPixels, limits::kVoxels);
  }
  return width * height * depth;
}

void refuse_as_cut(const Path& file, std::size_t found_bytes, std::size_t expected_bytes) {
  refuse(file, "the file is cut short or damaged: its header promises {} bytes of pixels, but it holds {}",
         expected_bytes, found_bytes);
}

}  // namespace rayfit
