#include "core/io/pixels/tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "core/io/limits.h"
#include "core/io/output.h"
#include "core/io/text.h"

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
  if (format != SAMPLEFORMAT_IEEEFP && !is_signed && bits > 0 && bits < 16) return SampleType::u16;  // once unpacked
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
  pages_ = static_cast<int>(offsets_.size());
  const char* description = nullptr;
  if (TIFFSetSubDirectory(tiff_.get(), offsets_[0]) == 1 &&
      TIFFGetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION, &description) == 1 &&
      std::string_view(description).starts_with("ImageJ"))
    imagej_notes_ = description;
  // ImageJ counts its pages, which shows a file that was cut between two of them.
  if (imagej_number("images") > pages_) find_planes_behind_first();
}

bool TiffFile::is_plain_floats() const {
  const char* description = nullptr;
  return pages_ == 1 && TIFFGetStrileOffset(tiff_.get(), 0) == sizeof(TIFFHeaderClassic) &&
         field<std::uint16_t>(tiff_.get(), TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP &&
         TIFFGetField(tiff_.get(), TIFFTAG_IMAGEDESCRIPTION, &description) == 0;
}

std::optional<double> TiffFile::imagej_number(std::string_view key) const {
  for (const std::string_view line : lines_of(imagej_notes_)) {
    if (line.starts_with(key) && line.substr(key.size()).starts_with('='))
      return parse_number(line.substr(key.size() + 1));
  }
  return std::nullopt;
}

/// Beyond 4 GB, ImageJ writes one directory and all planes behind it.
void TiffFile::find_planes_behind_first() {
  TIFF* tiff = tiff_.get();
  const RawPlanes planes{file_, TIFFGetStrileOffset(tiff, 0), sample_type(file_, tiff), TIFFIsByteSwapped(tiff) != 0};
  const std::size_t plane_bytes =
      size_of(planes.type) * checked_count(file_, field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                                           field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), 1);
  const auto count = static_cast<int>(std::min<double>(imagej_number("images").value_or(0), limits::kFrames));
  const bool is_plain = pages_ == 1 && field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                        field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL) == 1;
  if (!is_plain || require_file(file_) < planes.offset + count * plane_bytes)
    refuse(file_, "the file is cut short: it has fewer pages than ImageJ says it wrote");
  planes_ = planes;
  pages_ = count;
}

void TiffFile::refuse_as_damaged() const { refuse(file_, "the TIFF file is cut short or damaged ({})", *last_error_); }

Image TiffFile::read_stored(int page) {
  TIFF* tiff = tiff_.get();
  if (TIFFSetSubDirectory(tiff, offsets_.at(planes_ ? 0 : page)) != 1) refuse_as_damaged();
  if (field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) != 1) {
    refuse(file_, "YCbCr colour is not supported; save it as grey");
  }
  const auto width = field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH);
  const auto height = field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH);
  const std::size_t count = checked_count(file_, width, height, 1);
  if (TIFFIsCODECConfigured(field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION)) == 0)
    refuse(file_, "its compression is not supported; save it uncompressed, or with LZW or deflate");
  Image image;
  image.width = static_cast<int>(width);
  image.height = static_cast<int>(height);
  planes_ ? planes_->read(page, append_room(image.pixels, count, count)) : read_blocks(image);
  return image;
}

Image TiffFile::read_shown(int page) {
  Image image = read_stored(page);
  apply_photometric(tiff_.get(), image);
  return image;
}

Stack TiffFile::read_volume() {
  if (imagej_number("channels") > 1 || (imagej_number("slices") > 1 && imagej_number("frames") > 1))
    refuse(file_, "it is an ImageJ hyperstack of several channels or times; save one volume of it");
  if (imagej_number("cf").value_or(0) != 0)
    refuse(file_, "ImageJ's calibration of its values is not a straight line, which is not supported");
  Stack stack;
  for (int page = 0; page < pages_; ++page) {
    const Image image = read_stored(page);
    if (page == 0) stack.size = {image.width, image.height, pages_};
    if (image.width != stack.size[0] || image.height != stack.size[1])
      refuse(file_, "page {} has another size than the first", page);
    std::ranges::copy(image.pixels, append_room(stack.values, image.pixels.size(),
                                                checked_count(file_, image.width, image.height, pages_))
                                        .begin());
  }
  if (imagej_number("cf"))
    Rescale{imagej_number("c1").value_or(1), imagej_number("c0").value_or(0)}.apply(stack.values);
  return stack;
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
  const unsigned bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const std::size_t row_bytes = (across * channels * bits + 7) / 8;
  const std::size_t block_bytes = checked_count(file_, across, down, 1) / across * row_bytes;
  const auto block = std::make_unique_for_overwrite<char[]>(block_bytes);
  std::vector<std::uint16_t> unpacked(bits % 8 == 0 ? 0 : across * channels);
  for (int y = 0; y < image.height; y += static_cast<int>(down)) {
    const int rows = std::min(static_cast<int>(down), image.height - y);
    for (int x = 0; x < image.width; x += static_cast<int>(across)) {
      const auto wanted = static_cast<tmsize_t>(tiled ? block_bytes : rows * row_bytes);
      const tmsize_t found = tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, 0), block.get(), wanted)
                                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, 0), block.get(), wanted);
      if (found != wanted) refuse_as_damaged();
      if (x == 0)
        append_room(image.pixels, std::size_t{1} * rows * image.width, std::size_t{1} * image.height * image.width);
      for (int row = 0; row < rows; ++row) {
        const char* stored = block.get() + row * row_bytes;
        unpack_bits(stored, bits, unpacked);
        convert_samples(unpacked.empty() ? static_cast<const void*>(stored) : unpacked.data(), type, channels,
                        std::min<std::size_t>(across, image.width - x), &image(x, y + row));
      }
    }
  }
}

void write_tiff(Outputs& outputs, const Path& file, const Image& image, const std::string& description) {
  OutputFile output(outputs, file);
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(
      TIFFOpenExt(output.draft().c_str(), "w", quiet_options(nullptr).get()), &TIFFClose);
  if (!tiff) throw WriteError(file, errno);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, image.width);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, image.height);
  TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, image.height);
  TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(tiff.get(), TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (!description.empty()) TIFFSetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  std::vector<float> pixels = image.pixels;  // libtiff may change what it is given
  if (TIFFWriteEncodedStrip(tiff.get(), 0, pixels.data(), static_cast<tmsize_t>(pixels.size() * sizeof(float))) < 0 ||
      TIFFFlush(tiff.get()) != 1) {
    throw WriteError(file, errno);
  }
  output.finish();
}

}  // namespace rayfit
