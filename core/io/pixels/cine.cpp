#include "core/io/pixels/cine.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/io/limits.h"
#include "core/io/pixels/stack.h"

namespace rayfit {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number{};
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

/// Packed in 10 bits, a sample has been through the curve of ITU-R BT.709, with black at 64 and white at 1014. This
/// gives the sensor's own 12 bits, to within two counts of the format's table.
std::uint16_t linearised(std::uint16_t sample) {
  static const std::array<std::uint16_t, 1024> table = [] {
    std::array<std::uint16_t, 1024> counts{};
    for (int i = 0; i < std::ssize(counts); ++i) {
      const double signal = (i - 64) / 950.0;
      const double light = signal < 0.081 ? signal / 4.5 : std::pow((signal + 0.099) / 1.099, 1 / 0.45);
      counts[i] = i > 1014 ? 4095 : static_cast<std::uint16_t>(std::lround(64 + 4000 * light));
    }
    return counts;
  }();
  return table[sample];
}

class CineFile final : public VideoFile {
 public:
  explicit CineFile(Path file) : file_(std::move(file)), size_(require_file(file_)) {
    const std::string head = bytes_at(0, 44);
    const auto field = [&](std::size_t offset) -> std::size_t { return number_at<std::uint32_t>(head, offset); };
    const std::string setup = bytes_at(field(28), 900);
    const std::size_t count = field(20);
    if (setup.substr(140, 2) != "ST" || count < 1 || count > limits::kFrames)
      refuse(file_, "the cine file's header is damaged");
    read_layout(number_at<std::uint16_t>(head, 4), bytes_at(field(24), 20), number_at<std::uint32_t>(setup, 896));

    const std::size_t each = number_at<std::uint16_t>(head, 6) == 0 ? 4 : 8;
    const std::string table = bytes_at(field(32), each * count);
    offsets_.resize(count);
    for (std::size_t i = 0; i < count; ++i) std::memcpy(&offsets_[i], &table[each * i], each);
    const auto is_there = [&](std::size_t offset) { return offset < size_ && size_ - offset >= 8 + frame_bytes(); };
    if (const auto found = std::ranges::count_if(offsets_, is_there); std::cmp_less(found, count))
      refuse(file_, "the video is cut short: it holds {} of its {} frames", found, count);

    header_.first_number = number_at<std::int32_t>(head, 16);
    for (const std::size_t flip_or_rotation : {756, 760, 884})
      header_.asks_for_a_turn = header_.asks_for_a_turn || number_at<std::int32_t>(setup, flip_or_rotation) != 0;
    header_.seconds = time_stamps(field(28) + number_at<std::uint16_t>(setup, 142), field(32));
    const double rate = number_at<std::uint32_t>(setup, 768);
    for (std::size_t i = header_.seconds.size(); i < count; ++i)
      header_.seconds.push_back(rate > 0 ? static_cast<double>(i) / rate : 0);
  }

  [[nodiscard]] Frame read(int frame) const override {
    // A remark of any length stands before the pixels, and ends with their size.
    const std::size_t remark = number_at<std::uint32_t>(bytes_at(offsets_[frame], 4), 0);
    const std::string bytes = bytes_at(offsets_[frame] + remark - 4, 4 + frame_bytes());
    if (remark < 8 || number_at<std::uint32_t>(bytes, 0) < frame_bytes()) refuse(file_, "frame {} is damaged", frame);

    Image image(width_, height_);
    std::vector<std::uint16_t> samples(std::size_t{1} * width_ * channels_);
    const bool is_packed = bits_ % 8 != 0;
    for (int y = 0; y < height_; ++y) {
      const char* row = &bytes[4 + row_bytes_ * (is_packed ? y : height_ - 1 - y)];
      bits_ == 16 ? void(std::memcpy(samples.data(), row, 2 * samples.size())) : unpack_bits(row, bits_, samples);
      if (bits_ == 10) std::ranges::transform(samples, samples.begin(), linearised);
      if (channels_ == 3) {
        for (std::size_t blue = 0; blue < samples.size(); blue += 3) std::swap(samples[blue], samples[blue + 2]);
      }
      convert_samples(samples.data(), SampleType::u16, channels_, width_, image.row(y));
    }
    for (float& value : image.pixels) value *= scale_;
    return {is_mosaic_ ? without_mosaic(image) : std::move(image)};
  }

 private:
  /// A binomial filter weighs the three colours of a Bayer mosaic alike at every pixel.
  static Image without_mosaic(const Image& mosaic) {
    const auto inside = [](int at, int size) { return std::max(0, size - 1 - std::abs(size - 1 - std::abs(at))); };
    Image grey(mosaic.width, mosaic.height);
    for (int y = 0; y < grey.height; ++y) {
      for (int x = 0; x < grey.width; ++x) {
        for (int k = 0; k < 9; ++k)
          grey(x, y) += mosaic(inside(x + k % 3 - 1, grey.width), inside(y + k / 3 - 1, grey.height)) *
                        (k % 3 == 1 ? 0.5F : 0.25F) * (k / 3 == 1 ? 0.5F : 0.25F);
      }
    }
    return grey;
  }

  [[nodiscard]] std::size_t frame_bytes() const { return row_bytes_ * height_; }

  [[nodiscard]] std::string bytes_at(std::size_t offset, std::size_t count) const {
    if (offset > size_ || count > size_ - offset) refuse(file_, "the video is cut short or damaged");
    std::string bytes(count, '\0');
    if (!std::ifstream(file_, std::ios::binary)
             .seekg(static_cast<std::streamoff>(offset))
             .read(bytes.data(), std::ssize(bytes)))
      refuse(Code::unreadable_file, file_, "cannot read the file");
    return bytes;
  }

  void read_layout(int compression, std::string_view bitmap, unsigned bits_used) {
    constexpr int kMosaic = 2;
    constexpr unsigned kPacked10 = 256;
    constexpr unsigned kPacked12 = 1024;
    checked_count(file_, number_at<std::uint32_t>(bitmap, 4), number_at<std::uint32_t>(bitmap, 8), 1);
    width_ = number_at<std::int32_t>(bitmap, 4);
    height_ = number_at<std::int32_t>(bitmap, 8);
    const unsigned depth = number_at<std::uint16_t>(bitmap, 14);
    const unsigned packing = number_at<std::uint32_t>(bitmap, 16);
    channels_ = packing == 0 && (depth == 24 || depth == 48) ? 3 : 1;
    bits_ = packing == kPacked10 ? 10 : packing == kPacked12 ? 12 : depth / channels_;
    is_mosaic_ = compression == kMosaic;
    const bool is_packed = (packing == kPacked10 || packing == kPacked12) && width_ * bits_ % 8 == 0;
    if ((compression != 0 && !is_mosaic_) || !(is_packed || (packing == 0 && (bits_ == 8 || bits_ == 16))))
      refuse(file_, "this kind of cine file is not supported; save it uncompressed");
    row_bytes_ = std::size_t{1} * width_ * channels_ * bits_ / 8;
    const unsigned used = bits_ == 16 && bits_used >= 8 && bits_used < 16 ? bits_used : is_packed ? 12 : bits_;
    scale_ = 65535 / (std::exp2(static_cast<float>(used)) - 1);
  }

  /// From the tagged blocks between these two places. They show dropped frames, and a rate that an outside clock set.
  [[nodiscard]] std::vector<double> time_stamps(std::size_t at, std::size_t end) const {
    constexpr int kTimes = 1002;
    while (at + 8 <= end) {
      const std::string tag = bytes_at(at, 8);
      const std::size_t size = number_at<std::uint32_t>(tag, 0);
      if (size < 8) break;
      if (number_at<std::uint16_t>(tag, 4) == kTimes && size >= 8 + 8 * offsets_.size()) {
        const std::string stamps = bytes_at(at + 8, 8 * offsets_.size());
        std::vector<double> seconds;
        for (std::size_t i = 0; i < stamps.size(); i += 8) {
          const std::uint64_t ticks = number_at<std::uint64_t>(stamps, i) - number_at<std::uint64_t>(stamps, 0);
          seconds.push_back(std::ldexp(static_cast<double>(static_cast<std::int64_t>(ticks)), -32));
        }
        if (std::ranges::adjacent_find(seconds, std::greater_equal{}) == seconds.end()) return seconds;
      }
      at += size;
    }
    return {};
  }

  Path file_;
  std::size_t size_;
  int width_ = 0;
  int height_ = 0;
  int channels_ = 1;
  unsigned bits_ = 0;  ///< of a stored sample
  std::size_t row_bytes_ = 0;
  float scale_ = 1;
  bool is_mosaic_ = false;
  std::vector<std::size_t> offsets_;
};

}  // namespace

std::unique_ptr<VideoFile> open_cine(const Path& file) { return std::make_unique<CineFile>(file); }

}  // namespace rayfit
