#include "core/io/pixels/writers.h"

#include <png.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <bit>

#include "core/io/output.h"

namespace rayfit {
namespace {

std::string encode(int width, int height, png_uint_32 format, const void* pixels) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = width;
  png.height = height;
  png.format = format;
  png.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, pixels, 0, nullptr) == 0) {
    throw std::runtime_error(fmt::format("cannot encode a PNG: {}", png.message));
  }
  bytes.resize(size);
  return bytes;
}

/// `keys` are the lines that give its size.
void write_floats(Outputs& outputs, const Path& file, const std::string& keys,
                  std::span<const std::span<const float>> parts) {
  OutputFile output(outputs, file);
  output.write(fmt::format("ObjectType = Image\n{}ElementType = MET_FLOAT\nElementDataFile = LOCAL\n", keys));
  for (const std::span<const float> part : parts)
    output.write({reinterpret_cast<const char*>(part.data()), part.size_bytes()});
  output.finish();
}

std::string storage_keys(int dimensions) {
  return fmt::format("NDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = {}\nCompressedData = False\n", dimensions,
                     std::endian::native == std::endian::big ? "True" : "False");
}

}  // namespace

std::string encode_png(const ColourImage& image) {
  return encode(image.width, image.height, PNG_FORMAT_RGB, image.pixels.data());
}

std::string encode_png(const Image& image, float scale) {
  std::vector<std::uint16_t> samples(image.pixels.size());
  std::ranges::transform(image.pixels, samples.begin(), [&](float value) {
    return static_cast<std::uint16_t>(std::clamp(value * scale + 0.5F, 0.0F, 65535.0F));
  });
  return encode(image.width, image.height, PNG_FORMAT_LINEAR_Y, samples.data());
}

void write_meta_image(Outputs& outputs, const Path& file, const Image& image, const std::string& description) {
  const std::string comment = description.empty() ? "" : fmt::format("Comment = {}\n", description);
  write_floats(outputs, file, fmt::format("{}{}DimSize = {} {}\n", storage_keys(2), comment, image.width, image.height),
               std::array{std::span(image.pixels)});
}

void write_meta_stack(Outputs& outputs, const Path& file, std::span<const Image> images) {
  std::vector<std::span<const float>> slices;
  for (const Image& image : images) slices.emplace_back(image.pixels);
  write_floats(outputs, file,
               fmt::format("{}DimSize = {} {} {}\n", storage_keys(3), images[0].width, images[0].height, images.size()),
               slices);
}

void write_meta_field(Outputs& outputs, const Path& file, const std::array<int, 3>& size,
                      const std::array<double, 3>& origin, double spacing, std::span<const float> vectors) {
  write_floats(outputs, file,
               fmt::format("{0}DimSize = {1}\nTransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = {2}\n"
                           "ElementSpacing = {3} {3} {3}\nElementNumberOfChannels = 3\n",
                           storage_keys(3), fmt::join(size, " "), fmt::join(origin, " "), spacing),
               std::array{vectors});
}

}  // namespace rayfit
