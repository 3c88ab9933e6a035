#include "core/io/pixels/png_reader.h"

#include <libdeflate.h>
#include <lodepng.h>

#include <cstdlib>
#include <memory>

#include "core/io/text.h"

// Decoding sets the pace of a track. LodePNG can inflate with libdeflate, which is three times as quick as libpng's
// zlib.
namespace rayfit {
namespace {

constexpr std::size_t kBestDeflateRatio = 1032;

unsigned inflate_quickly(unsigned char** to, std::size_t* size, const unsigned char* from, std::size_t from_size,
                         const LodePNGDecompressSettings* settings) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
  *to = static_cast<unsigned char*>(std::malloc(settings->max_output_size));  // LodePNG frees it
  if (*to == nullptr || !inflater) return 1;
  return libdeflate_zlib_decompress(inflater.get(), from, from_size, *to, settings->max_output_size, size);
}

/// The sCAL chunk holds a unit's number, and two texts with a zero between them.
std::array<double, 2> print_spacing_of(const unsigned char* chunks, const unsigned char* end) {
  const unsigned char* chunk = lodepng_chunk_find_const(chunks, end, "sCAL");
  if (chunk == nullptr || lodepng_chunk_length(chunk) < 4 || lodepng_chunk_length(chunk) > end - chunk - 12)
    return {1, 1};
  const auto sides = split(
      {reinterpret_cast<const char*>(lodepng_chunk_data_const(chunk)) + 1, lodepng_chunk_length(chunk) - 1}, '\0');
  return {parse_number(sides.front()).value_or(1), parse_number(sides.back()).value_or(1)};
}

}  // namespace

Stack read_png(const Path& file) {
  const std::string bytes = read_head(file, require_file(file));
  const auto* encoded = reinterpret_cast<const unsigned char*>(bytes.data());
  const auto check = [&](unsigned error) {
    if (error != 0) refuse(file, "the file is cut short or damaged ({})", lodepng_error_text(error));
  };
  lodepng::State state;
  unsigned width = 0;
  unsigned height = 0;
  check(lodepng_inspect(&width, &height, &state, encoded, bytes.size()));
  const std::size_t count = checked_count(file, width, height, 1);
  const LodePNGColorMode stored = state.info_png.color;
  const bool is_wide = stored.bitdepth == 16;
  const int channels = lodepng_is_greyscale_type(&stored) != 0 ? 1 : 3;
  state.info_raw = lodepng_color_mode_make(channels == 1 ? LCT_GREY : LCT_RGB, is_wide ? 16 : 8);
  state.decoder.read_text_chunks = 0;
  state.decoder.ignore_crc = stored.colortype == LCT_PALETTE ? 0 : 1;  // the pixels have a checksum of their own
  state.decoder.zlibsettings.custom_zlib = inflate_quickly;
  // With room for the filters' bytes and the rounded rows of an interlaced image.
  state.decoder.zlibsettings.max_output_size =
      lodepng_get_raw_size(width, height, &stored) + 4 * (std::size_t{height} + 8);
  if (const std::size_t raw = lodepng_get_raw_size(width, height, &stored); raw > kBestDeflateRatio * bytes.size())
    refuse(file, "the file is cut short or damaged: {} bytes cannot hold {} x {} pixels", bytes.size(), width, height);
  unsigned char* samples = nullptr;
  const unsigned error = lodepng_decode(&samples, &width, &height, &state, encoded, bytes.size());
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(samples, &std::free);
  check(error);

  auto* words = reinterpret_cast<std::uint16_t*>(samples);
  for (std::size_t i = 0; is_wide && i < count * channels; ++i)
    words[i] = static_cast<std::uint16_t>(words[i] << 8U | words[i] >> 8U);
  Stack stack{{static_cast<int>(width), static_cast<int>(height), 1}, std::vector<float>(count)};
  convert_samples(samples, is_wide ? SampleType::u16 : SampleType::u8, channels, count, stack.values.data());
  stack.print_spacing = print_spacing_of(encoded, encoded + bytes.size());
  return stack;
}

}  // namespace rayfit
