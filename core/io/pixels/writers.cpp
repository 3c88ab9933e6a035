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
  OutputFile output(outputs, file);
  output.write(fmt::format(
      "ObjectType = Image\nNDims = 2\nBinaryData = True\nBinaryDataByteOrderMSB = {}\nCompressedData = False\n"
      "{}DimSize = {} {}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n",
      std::endian::native == std::endian::big ? "True" : "False",
      description.empty() ? "" : fmt::format("Comment = {}\n", description), image.width, image.height));
  output.write({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size() * sizeof(float)});
  output.finish();
}

void write_meta_field(Outputs& outputs, const Path& file, const std::array<int, 3>& size,
                      const std::array<double, 3>& origin, double spacing, std::span<const float> vectors) {
  OutputFile output(outputs, file);
  output.write(fmt::format(
      "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = {0}\nCompressedData = False\nDimSize "
      "= {1}\n"
      "TransformMatrix = 1 0 0 0 1 0 0 0 1\nOffset = {2}\nElementSpacing = {3} {3} {3}\nElementNumberOfChannels = 3\n"
      "ElementType = MET_FLOAT\nElementDataFile = LOCAL\n",
      std::endian::native == std::endian::big ? "True" : "False", fmt::join(size, " "), fmt::join(origin, " "),
      spacing));
  output.write({reinterpret_cast<const char*>(vectors.data()), vectors.size_bytes()});
  output.finish();
}

}  // namespace rayfit
