#pragma once

#include "core/io/dicom/dicom_file.h"

// Which of an export's RT Images belong together.
namespace rayfit {

using Header = std::shared_ptr<const DicomFile>;
using Headers = std::vector<Header>;

/// The images of one set-up, or those that were taken one after another during a treatment.
struct ImageSet {
  std::string name;  ///< by its first image's time, such as "2026-03-02-081500"
  Headers images;    ///< by their times
  bool is_sequence = false;

  /// For a list to choose from.
  [[nodiscard]] std::string line() const;
};

/// In the order of their times.
std::vector<ImageSet> image_sets(Headers images);

/// Whether they are of one patient and plan, and at most an hour apart.
bool are_of_one_fraction(const DicomFile& earlier, const DicomFile& later);

/// Whether there are more moments among them than the two of a pair, so that a move between them would be averaged
/// away.
bool are_taken_over_time(std::span<const DicomFile* const> images);

}  // namespace rayfit
