#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/io/dicom/patient.h"
#include "core/io/files.h"

class DcmFileFormat;
class DcmItem;
class DcmPixelSequence;

namespace rayfit {

struct Tag {
  std::uint16_t group;
  std::uint16_t element;
  const char* name;

  /// Such as "Distance Source to Detector (0018,1110)".
  [[nodiscard]] std::string label() const { return fmt::format("{} ({:04X},{:04X})", name, group, element); }
};

/// An item of a sequence. It lives no longer than its file.
class DicomItem {
 public:
  explicit DicomItem(DcmItem& item) : item_(&item) {}

  [[nodiscard]] std::string text(const Tag& tag) const;
  [[nodiscard]] std::vector<DicomItem> items(const Tag& sequence) const;

 private:
  DcmItem* item_;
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

  /// A value for this frame: from its own functional groups or exposures, else the shared groups, else the top level.
  /// Empty if there is none. Several values are divided by backslashes.
  [[nodiscard]] std::string text(const Tag& tag, int frame = 0) const;
  [[nodiscard]] std::vector<double> numbers(const Tag& tag, int frame = 0) const;
  [[nodiscard]] std::optional<double> number(const Tag& tag, int frame = 0) const;
  /// Every value of the tag, however deep in sequences, or only in the one named.
  [[nodiscard]] std::vector<std::string> all_texts(const Tag& tag,
                                                   const std::optional<Tag>& within = std::nullopt) const;
  /// The values of an RT Image's frame, one for each of the exposures that were added up in it and that give one.
  [[nodiscard]] std::vector<double> by_exposure(const Tag& tag, int frame) const;
  [[nodiscard]] std::vector<DicomItem> items(const Tag& sequence) const { return DicomItem(dataset()).items(sequence); }
  /// A text of this file in UTF-8, by its Specific Character Set.
  [[nodiscard]] std::string in_utf8(const std::string& text) const;
  /// When it was made, as "2026-03-02 08:15:00", or as much of that as it says.
  [[nodiscard]] std::string date_and_time() const;
  /// By the Acquisition Time or else the Content Time, on a clock of no stated zone. None if it has neither.
  [[nodiscard]] std::optional<double> seconds_of_exposure() const;
  /// The patient's name and ID, for the user who asks for them.
  [[nodiscard]] std::string identity() const;
  /// The IDs, and each part of the name, so that they can be kept out of what is written.
  [[nodiscard]] std::vector<std::string> identifiers() const;
  [[nodiscard]] PatientKey patient() const;

  [[nodiscard]] bool has_frame_groups() const { return !frame_groups_.empty(); }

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
  /// Of compressed pixels, [first, last).
  [[nodiscard]] std::pair<unsigned, unsigned> fragments_of_frame(DcmPixelSequence& fragments, int frame) const;

  Path path_;
  std::unique_ptr<DcmFileFormat> file_;
  // DCMTK's lists are walked from their start, so these are gathered once.
  std::vector<DcmItem*> frame_groups_;
  std::multimap<int, DcmItem*> exposures_;         ///< by frame
  mutable std::vector<unsigned> first_fragments_;  ///< of each frame
};

/// The numbers in a text of backslash-separated values; none if any is not a finite number.
std::vector<double> parse_dicom_numbers(std::string_view text);

}  // namespace rayfit
