#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/image.h"
#include "core/io/files.h"

struct tiff;

namespace rayfit {

/// The pages of a TIFF file, read one at a time. Rows stay in their stored order, and white-is-zero is undone.
/// ITK's reader does neither, and loads all pages at once.
class TiffFile {
 public:
  explicit TiffFile(Path file);

  [[nodiscard]] int pages() const { return static_cast<int>(offsets_.size()); }
  Image read(int page);

 private:
  [[noreturn]] void refuse_as_damaged() const;
  void read_blocks(Image& image);

  Path file_;
  std::unique_ptr<std::string> last_error_ = std::make_unique<std::string>();
  std::unique_ptr<tiff, void (*)(tiff*)> tiff_;
  std::vector<std::uint64_t> offsets_;
};

/// One page of 32-bit floats.
void write_tiff(const Path& file, const Image& image);

}  // namespace rayfit
