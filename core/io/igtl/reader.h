#pragma once

#include <map>
#include <optional>
#include <variant>

#include "core/base/diagnostic.h"
#include "core/io/igtl/messages.h"

namespace rayfit::igtl {

/// What a connection takes.
struct Expected {
  std::map<std::string, std::array<int, 2>> sizes;  ///< of the images, by their names
  bool checks_sums = true;
};

struct ImageMessage {
  std::string name;
  Stamp stamp = 0;
  Image image;
  std::optional<Mat34> projection;  ///< from the metadata of that name
};

struct Refused {
  Diagnostic why;
  bool ends_connection = false;  ///< as nothing says where the next message begins
};

/// Takes the `IMAGE` messages out of one connection's bytes. Its memory grows only with the bytes that have come, and
/// no further than the expected image needs. Any other message is passed over without being kept.
class Reader {
 public:
  using Event = std::variant<std::monostate, ImageMessage, Refused>;

  explicit Reader(Expected expected) : expected_(std::move(expected)) {}

  /// Where the next bytes go. It is never empty, and ends no later than the message does.
  std::span<char> room();
  /// Says how many have been put there.
  Event took(std::size_t count);

 private:
  struct Header {
    int version = 0;
    std::string type;
    std::string name;
    Stamp stamp = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
  };

  Event begin_body();
  [[nodiscard]] ImageMessage parse_body() const;
  [[nodiscard]] Refused refused(const Diagnostic& cause) const;

  Expected expected_;
  Header header_;
  enum class Part { header, body, skipped_body } part_ = Part::header;
  std::uint64_t received_ = 0;  ///< of that part
  std::string bytes_;
};

}  // namespace rayfit::igtl
