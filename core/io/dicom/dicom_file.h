#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/io/files.h"

class DcmFileFormat;
class DcmItem;

namespace rayfit {

struct Tag {
  std::uint16_t group;
  std::uint16_t element;
  const char* name;

  /// Such as "Distance Source to Detector (0018,1110)".
  [[nodiscard]] std::string label() const { return fmt::format("{} ({:04X},{:04X})", name, group, element); }
};

/// One DICOM file, through DCMTK: GDCM, which ITK uses, ends the process on damaged files.
/// Pixels are read only when asked for. One thread uses a file at a time.
class DicomFile {
 public:
  explicit DicomFile(Path file);
  DicomFile(DicomFile&&) noexcept;
  DicomFile& operator=(DicomFile&&) noexcept;
  ~DicomFile();

  [[nodiscard]] const Path& path() const { return path_; }

  /// A value for this frame: from its own functional groups, else the shared ones, else the top level.
  /// Empty if there is none. Several values are divided by backslashes.
  [[nodiscard]] std::string text(const Tag& tag, int frame = 0) const;
  [[nodiscard]] std::vector<double> numbers(const Tag& tag, int frame = 0) const;
  [[nodiscard]] std::optional<double> number(const Tag& tag, int frame = 0) const;
  /// Every value of the tag, however deep in sequences.
  [[nodiscard]] std::vector<std::string> all_texts(const Tag& tag) const;

  [[nodiscard]] bool has_pixels() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] int rows() const;
  [[nodiscard]] int frames() const;
  /// Refuses the file unless it can hold the pixels that it claims. It reads none of them.
  void check_pixel_length() const;
  /// The stored values of one frame, with neither rescale nor inversion.
  void read_stored(int frame, std::span<float> values) const;

 private:
  [[nodiscard]] DcmItem& dataset() const;

  Path path_;
  std::unique_ptr<DcmFileFormat> file_;
};

/// The numbers in a text of backslash-separated values; none if any is not a finite number.
std::vector<double> parse_dicom_numbers(std::string_view text);

}  // namespace rayfit
