#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/image.h"
#include "core/io/pixels/stack.h"

struct tiff;

namespace rayfit {

class Outputs;

/// The pages of a TIFF file, read one at a time. Rows stay in their stored order. ITK's reader turns some over, and
/// loads all pages at once.
class TiffFile {
 public:
  explicit TiffFile(Path file);

  [[nodiscard]] int pages() const { return pages_; }
  /// Whether it is as `write_tiff` makes them: one page of floats right behind the header, and no description.
  [[nodiscard]] bool is_plain_floats() const;
  /// The numbers in the file.
  Image read_stored(int page);
  /// As a viewer shows them: white-is-zero is undone, and a palette's colours become grey.
  Image read_shown(int page);
  /// All pages as a volume, in the units that ImageJ may have noted. A palette is only for show there.
  Stack read_volume();

 private:
  [[noreturn]] void refuse_as_damaged() const;
  [[nodiscard]] std::optional<double> imagej_number(std::string_view key) const;
  void find_planes_behind_first();
  void read_blocks(Image& image);

  Path file_;
  std::unique_ptr<std::string> last_error_ = std::make_unique<std::string>();
  std::unique_ptr<tiff, void (*)(tiff*)> tiff_;
  std::vector<std::uint64_t> offsets_;
  int pages_ = 0;
  std::string imagej_notes_;
  std::optional<RawPlanes> planes_;  ///< if they have one directory for all
};

/// One page of 32-bit floats.
void write_tiff(Outputs& outputs, const Path& file, const Image& image, const std::string& description = {});

}  // namespace rayfit
