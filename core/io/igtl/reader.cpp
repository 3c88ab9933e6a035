#include "core/io/igtl/reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/io/pixels/stack.h"
#include "core/io/text.h"

namespace rayfit::igtl {
namespace {

constexpr std::uint64_t kLongestBody = std::uint64_t{1} << 30U;
constexpr std::size_t kPieceBytes = std::size_t{64} << 10U;
constexpr std::size_t kMostPixelBytes = 16;

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw InputError("it is shorter than its own sizes say");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  std::uint64_t whole(int count) {
    std::uint64_t value = 0;
    for (const unsigned char byte : take(count)) value = value << 8U | byte;
    return value;
  }
  std::string field(std::size_t count) {
    const std::string_view text = take(count);
    return std::string(text.substr(0, text.find('\0')));
  }
  std::array<std::uint64_t, 3> three_sizes() { return {whole(2), whole(2), whole(2)}; }
  [[nodiscard]] std::size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

SampleType sample_type_of(std::uint64_t code) {
  using enum SampleType;
  static const std::map<std::uint64_t, SampleType> types{{2, i8},  {3, u8},  {4, i16},  {5, u16},
                                                         {6, i32}, {7, u32}, {10, f32}, {11, f64}};
  if (!types.contains(code)) throw InputError(fmt::format("there is no scalar type {}", code));
  return types.at(code);
}

Mat34 parse_projection(std::string_view value) {
  std::string text = decode_text(value);
  // NumPy, JSON and MATLAB each print a matrix in their own brackets and rows.
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view("[]()\n;").find(letter) != std::string_view::npos; }, ' ');
  std::vector<double> numbers;
  for (const std::string_view piece : split(text, ',')) {
    const std::optional<std::vector<double>> own =
        trim(piece).empty() ? std::vector<double>() : parse_numbers(trim(piece));
    if (!own) numbers.push_back(NAN);
    if (own) numbers.insert(numbers.end(), own->begin(), own->end());
  }
  if (numbers.size() != 12 || !Mat34::Map(numbers.data()).allFinite())
    throw InputError("its projection is not twelve numbers with decimal points");
  return Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(numbers.data());
}

std::optional<Mat34> projection_in(Cursor index, Cursor entries) {
  for (std::uint64_t count = index.left() == 0 ? 0 : index.whole(2); count > 0; --count) {
    const std::string_view key = entries.take(index.whole(2));
    index.take(2);  // its encoding
    const std::string_view value = entries.take(index.whole(4));
    if (lower_case(trim(key)) == "projection") return parse_projection(value);
  }
  return std::nullopt;
}

Image parse_image(Cursor content, const std::array<int, 2>& expected) {
  constexpr int kBigEndian = 1;
  if (const std::uint64_t version = content.whole(2); version != 1)
    throw InputError(fmt::format("there is no image version {}", version));
  const auto channels = static_cast<int>(content.whole(1));
  const SampleType type = sample_type_of(content.whole(1));
  const std::uint64_t order = content.whole(1);
  content.take(1);  // the frame, and below the axes and the centre: the view's camera places the pixels
  const std::array size = content.three_sizes();
  content.take(12 * sizeof(float));
  if (const std::array first = content.three_sizes();
      first != std::array<std::uint64_t, 3>{} || content.three_sizes() != size)
    throw InputError("it holds only a part of its image");
  if (channels < 1 || channels > 4) throw InputError(fmt::format("expected from 1 to 4 components, not {}", channels));
  if (order != kBigEndian && order != 2) throw InputError(fmt::format("there is no byte order {}", order));
  // Some senders put a plain image's missing axis first.
  const auto [width, height] = size[0] == 1 && size[2] > 1 ? std::pair(size[1], size[2]) : std::pair(size[0], size[1]);
  if (std::cmp_not_equal(width, expected[0]) || std::cmp_not_equal(height, expected[1]) ||
      size[0] * size[1] * size[2] != width * height)
    throw InputError(
        fmt::format("its size is {}, but the view's is {}", fmt::join(size, " x "), fmt::join(expected, " x ")));
  const std::size_t each = size_of(type);
  const std::size_t row_bytes = width * channels * each;
  if (content.left() != row_bytes * height)
    throw InputError(
        fmt::format("it has {} bytes of pixels, where its size needs {}", content.left(), row_bytes * height));

  Image image(expected[0], expected[1]);
  std::vector<double> aligned(row_bytes / sizeof(double) + 1);
  const std::span row(reinterpret_cast<char*>(aligned.data()), row_bytes);
  int is_finite = 1;
  for (int y = 0; y < image.height; ++y) {
    std::ranges::copy(content.take(row_bytes), row.begin());
    for (std::size_t i = 0; (order == kBigEndian) != (std::endian::native == std::endian::big) && i < row_bytes;
         i += each)
      std::ranges::reverse(row.subspan(i, each));
    convert_samples(row.data(), type, channels, width, image.row(y));
    for (const float value : std::span(image.row(y), width)) is_finite &= static_cast<int>(std::abs(value) < 1e30F);
  }
  if (is_finite == 0) throw InputError("it holds values that are not finite numbers");
  return image;
}

}  // namespace

std::span<char> Reader::room() {
  constexpr std::size_t kGrowth = 8;
  const std::uint64_t whole = part_ == Part::header ? kHeaderBytes : header_.size;
  const std::size_t first = part_ == Part::skipped_body ? 0 : received_;
  if (bytes_.size() <= first || bytes_.size() < kPieceBytes)
    bytes_.resize(std::max<std::size_t>(kPieceBytes, std::min<std::uint64_t>(whole, kGrowth * first)));
  return std::span(bytes_).subspan(first, std::min<std::uint64_t>(bytes_.size() - first, whole - received_));
}

Reader::Event Reader::took(std::size_t count) {
  received_ += count;
  if (received_ < (part_ == Part::header ? kHeaderBytes : header_.size)) return {};
  received_ = 0;
  const Part ended = std::exchange(part_, Part::header);
  if (ended == Part::header) return begin_body();
  if (ended == Part::skipped_body) return {};
  try {
    return parse_body();
  } catch (const InputError& error) {
    return refused(diagnostic_of(error));
  }
}

Reader::Event Reader::begin_body() {
  Cursor cursor(bytes_);
  header_ = {static_cast<int>(cursor.whole(2)),
             cursor.field(12),
             cursor.field(kLongestName),
             cursor.whole(8),
             cursor.whole(8),
             cursor.whole(8)};
  if (header_.version != 1 && header_.version != 2)
    return Refused{{Code::message_refused,
                    "A connection was closed, as it does not speak OpenIGTLink with header version 1 or 2."},
                   true};
  if (header_.size > kLongestBody)
    return Refused{refused(fmt::format("its {} bytes exceed the limit of {}, so its connection was closed",
                                       header_.size, kLongestBody))
                       .why,
                   true};
  if (header_.size > 0) part_ = Part::skipped_body;
  if (header_.type != "IMAGE") return refused("only IMAGE messages are taken");
  const auto view = expected_.sizes.find(header_.name);
  if (view == expected_.sizes.end()) {
    std::vector<std::string> names;
    for (const auto& [name, size] : expected_.sizes) names.push_back(name);
    return refused(names.empty() ? "the frames come from elsewhere"
                                 : "no view has that name; " + suggestion_for(printable(header_.name), names));
  }
  const std::uint64_t most = kMostPixelBytes * view->second[0] * view->second[1] + kPieceBytes;
  if (header_.size == 0 || header_.size > most)
    return refused(fmt::format("it has {} bytes, but an image of {} has from 1 to {}", header_.size,
                               fmt::join(view->second, " x "), most));
  part_ = Part::body;
  return {};
}

ImageMessage Reader::parse_body() const {
  const std::string_view body(bytes_.data(), header_.size);
  if (expected_.checks_sums && checksum_of(body) != header_.checksum)
    throw Refusal({Code::wrong_checksum, "its checksum is wrong"});
  ImageMessage message{header_.name, header_.stamp};
  Cursor rest(body);
  std::string_view content = body;
  if (header_.version == 2) {
    Cursor extension(body);
    rest.take(extension.whole(2));
    const std::uint64_t index_bytes = extension.whole(2);
    const std::uint64_t entry_bytes = extension.whole(4);
    content = rest.take(rest.left() - index_bytes - entry_bytes);  // too much, if that wraps round
    const Cursor index(rest.take(index_bytes));
    message.projection = projection_in(index, Cursor(rest.take(entry_bytes)));
  }
  message.image = parse_image(Cursor(content), expected_.sizes.at(header_.name));
  return message;
}

Refused Reader::refused(const Diagnostic& cause) const {
  return {{cause.code == Code::bad_input ? Code::message_refused : cause.code,
           fmt::format("The {} message '{}' was refused: {}.", printable(header_.type), printable(header_.name),
                       cause.cause)}};
}

}  // namespace rayfit::igtl
