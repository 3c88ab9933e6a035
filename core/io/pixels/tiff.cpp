#include "core/io/pixels/tiff.h"

#include <tiffio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "core/io/limits.h"
#include "core/io/output.h"
#include "core/io/pixels/stack.h"

namespace rayfit {
namespace {

using Options = std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)>;

/// Errors go into the string; warnings, which are about unknown tags, go nowhere.
Options quiet_options(std::string* last_error) {
  Options options(TIFFOpenOptionsAlloc(), &TIFFOpenOptionsFree);
  const auto keep = [](TIFF*, void* target, const char*, const char* format, va_list arguments) {
    std::array<char, 200> text{};
    if (target != nullptr && std::vsnprintf(text.data(), text.size(), format, arguments) > 0) {
      *static_cast<std::string*>(target) = text.data();
    }
    return 1;
  };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep, last_error);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep, nullptr);
  return options;
}

template <class Value>
Value field(TIFF* tiff, ttag_t tag, Value absent = 0) {
  TIFFGetFieldDefaulted(tiff, tag, &absent);
  return absent;
}

SampleType sample_type(const Path& file, TIFF* tiff) {
  const int bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int format = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  const bool is_signed = format == SAMPLEFORMAT_INT;
  if (format == SAMPLEFORMAT_IEEEFP && (bits == 32 || bits == 64))
    return bits == 32 ? SampleType::f32 : SampleType::f64;
  if (format != SAMPLEFORMAT_IEEEFP && bits == 8) return is_signed ? SampleType::i8 : SampleType::u8;
  if (format != SAMPLEFORMAT_IEEEFP && bits == 16) return is_signed ? SampleType::i16 : SampleType::u16;
  if (format != SAMPLEFORMAT_IEEEFP && bits == 32) return is_signed ? SampleType::i32 : SampleType::u32;
  refuse(file, "samples of {} bits are not supported; save it with 8, 16 or 32", bits);
}

void apply_photometric(TIFF* tiff, Image& image) {
  const int photometric = field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const int bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const bool is_unsigned = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT;
  std::array<std::uint16_t*, 3> map{};
  if (photometric == PHOTOMETRIC_MINISWHITE) {
    const float white = is_unsigned ? std::exp2(static_cast<float>(bits)) - 1 : std::ranges::max(image.pixels);
    for (float& value : image.pixels) value = white - value;
  } else if (photometric == PHOTOMETRIC_PALETTE && is_unsigned && bits <= 16 &&
             TIFFGetField(tiff, TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) == 1) {
    for (float& value : image.pixels) {
      const auto index = static_cast<std::size_t>(value);
      const std::array colour{map[0][index], map[1][index], map[2][index]};
      convert_samples(colour.data(), SampleType::u16, 3, 1, &value);
    }
  }
}

}  // namespace

TiffFile::TiffFile(Path file)
    : file_(std::move(file)),
      tiff_(TIFFOpenExt(file_.c_str(), "rm", quiet_options(last_error_.get()).get()), &TIFFClose) {
  if (!tiff_) refuse_as_damaged();
  while (true) {
    const bool is_thumbnail = (field<std::uint32_t>(tiff_.get(), TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
    if (!is_thumbnail) offsets_.push_back(TIFFCurrentDirOffset(tiff_.get()));
    if (TIFFLastDirectory(tiff_.get()) != 0) break;
    if (offsets_.size() >= limits::kFrames || TIFFReadDirectory(tiff_.get()) == 0) refuse_as_damaged();
  }
  if (offsets_.empty()) refuse_as_damaged();
  const char* description = nullptr;
  if (TIFFSetSubDirectory(tiff_.get(), offsets_[0]) == 1 &&
      TIFFGetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION, &description) == 1) {
    // ImageJ counts its pages here, which shows a file that was cut between two of them.
    const std::string_view text = description;
    const std::size_t at = text.find("\nimages=");
    if (text.starts_with("ImageJ") && at != std::string_view::npos &&
        std::strtol(description + at + 8, nullptr, 10) > pages()) {
      refuse(file_, "the file is cut short: it has fewer pages than ImageJ says it wrote");
    }
  }
}

void TiffFile::refuse_as_damaged() const { refuse(file_, "the TIFF file is cut short or damaged ({})", *last_error_); }

Image TiffFile::read(int page) {
  TIFF* tiff = tiff_.get();
  if (TIFFSetSubDirectory(tiff, offsets_.at(page)) != 1) refuse_as_damaged();
  if (field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 1) {
    refuse(file_, "YCbCr colour is not supported; save it as grey");
  }
  const auto width = field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  const auto height = field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  checked_count(file_, width, height, 1);
  Image image(static_cast<int>(width), static_cast<int>(height));
  read_blocks(image);
  apply_photometric(tiff, image);
  return image;
}

void TiffFile::read_blocks(Image& image) {
  TIFF* tiff = tiff_.get();
  const SampleType type = sample_type(file_, tiff);
  // Of colour stored in separate planes, the first is taken.
  const bool interleaved = field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
  const int channels = interleaved ? field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL) : 1;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::size_t across = tiled ? field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : image.width;
  const std::size_t down = tiled
                               ? field<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
                               : std::min<std::size_t>(field<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP), image.height);
  if (channels < 1 || channels > 4) refuse(file_, "it has {} values a pixel, and one is needed", channels);
  const std::size_t row_bytes = across * channels * size_of(type);
  const std::size_t block_bytes = checked_count(file_, across, down, 1) / across * row_bytes;
  const auto block = std::make_unique_for_overwrite<char[]>(block_bytes);
  for (int y = 0; y < image.height; y += static_cast<int>(down)) {
    const int rows = std::min(static_cast<int>(down), image.height - y);
    for (int x = 0; x < image.width; x += static_cast<int>(across)) {
      const auto wanted = static_cast<tmsize_t>(tiled ? block_bytes : rows * row_bytes);
      const tmsize_t found = tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, 0), block.get(), wanted)
                                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, 0), block.get(), wanted);
      if (found != wanted) refuse_as_damaged();
      for (int row = 0; row < rows; ++row) {
        convert_samples(block.get() + row * row_bytes, type, channels, std::min<std::size_t>(across, image.width - x),
                        &image(x, y + row));
      }
    }
  }
}

void write_tiff(const Path& file, const Image& image) {
  AtomicFile output(file);
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(
      TIFFFdOpenExt(dup(output.descriptor()), file.c_str(), "w", quiet_options(nullptr).get()), &TIFFClose);
  if (!tiff) throw WriteError(file, errno);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, image.width);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, image.height);
  TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, image.height);
  TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(tiff.get(), TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  std::vector<float> pixels = image.pixels;  // libtiff may change what it is given
  if (TIFFWriteEncodedStrip(tiff.get(), 0, pixels.data(), static_cast<tmsize_t>(pixels.size() * sizeof(float))) < 0 ||
      TIFFFlush(tiff.get()) != 1) {
    throw WriteError(file, errno);
  }
  output.commit();
}

}  // namespace rayfit
