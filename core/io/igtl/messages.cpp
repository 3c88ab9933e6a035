#include "core/io/igtl/messages.h"

#include <isa-l/crc64.h>

#include <algorithm>
#include <bit>

#include "core/image/overlay.h"

namespace rayfit::igtl {
namespace {

constexpr double kTicksPerSecond = 0x1p32;

Rigid ras_from_lps() { return Rigid(Mat3(Vec3(-1, -1, 1).asDiagonal())); }

struct Writer {
  void whole(std::uint64_t value, int count) {
    while (count-- > 0) bytes.push_back(static_cast<char>(value >> (8U * count)));
  }
  /// By columns.
  void numbers(const Eigen::MatrixXd& matrix) {
    for (const double value : matrix.reshaped()) whole(std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4);
  }
  void field(std::string_view text, std::size_t size) {
    bytes += text;
    bytes.append(size - text.size(), '\0');
  }

  std::string bytes;
};

/// Never within a character.
std::string_view cut_to(std::string_view text, std::size_t size) {
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return text.substr(0, size);
}

/// Header version 1, which every program reads.
std::string message_of(std::string_view type, std::string_view name, Stamp stamp, const Writer& body) {
  Writer whole;
  whole.whole(1, 2);
  whole.field(type, 12);
  whole.field(cut_to(name, kLongestName), kLongestName);
  for (const std::uint64_t value : {stamp, std::uint64_t{body.bytes.size()}, checksum_of(body.bytes)})
    whole.whole(value, 8);
  return whole.bytes + body.bytes;
}

}  // namespace

Stamp stamp_of(double seconds) {
  return static_cast<Stamp>(std::clamp(seconds, 0.0, kTicksPerSecond - 1) * kTicksPerSecond);
}

double seconds_of(Stamp stamp) { return static_cast<double>(stamp) / kTicksPerSecond; }

std::uint64_t checksum_of(std::string_view body) {
  // ISA-L inverts the value before and after, and the protocol does neither.
  return ~crc64_ecma_norm(~std::uint64_t{0}, reinterpret_cast<const unsigned char*>(body.data()), body.size());
}

std::string string_message(std::string_view name, Stamp stamp, std::string_view text) {
  constexpr int kAscii = 3;
  constexpr int kUtf8 = 106;
  text = cut_to(text, kLongestString);
  Writer body;
  body.whole(std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }) ? kAscii : kUtf8, 2);
  body.whole(text.size(), 2);
  body.bytes += text;
  return message_of("STRING", name, stamp, body);
}

std::string transform_message(std::string_view name, Stamp stamp, const Rigid& target_from_source) {
  Writer body;
  body.numbers((ras_from_lps() * target_from_source * ras_from_lps()).affine());
  return message_of("TRANSFORM", name, stamp, body);
}

std::string point_message(std::string_view name, Stamp stamp, std::span<const Point> points) {
  Writer body;
  for (const Point& point : points) {
    body.field(cut_to(point.name, 63), 64);
    body.field(cut_to(point.group, 31), 32);
    for (const int channel : {+kPointColour.red, +kPointColour.green, +kPointColour.blue, 255}) body.whole(channel, 1);
    body.numbers((Eigen::Vector4d() << ras_from_lps() * point.place, 2 * point.radius_mm).finished());
    body.field("", kLongestName);
  }
  return message_of("POINT", name, stamp, body);
}

std::string image_message(std::string_view name, Stamp stamp, const ColourImage& image) {
  static_assert(sizeof(Rgb) == 3);
  Writer body;
  body.whole(1, 2);
  for (const int code : {3, 3, 2, 1}) body.whole(code, 1);  // three components of uint8, little-endian, RAS
  for (const int size : {image.width, image.height, 1}) body.whole(size, 2);
  body.numbers(ras_from_lps().affine());
  for (const int index : {0, 0, 0, image.width, image.height, 1}) body.whole(index, 2);
  body.bytes.append(reinterpret_cast<const char*>(image.pixels.data()), sizeof(Rgb) * image.pixels.size());
  return message_of("IMAGE", name, stamp, body);
}

}  // namespace rayfit::igtl
