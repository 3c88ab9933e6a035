#pragma once

#include "core/io/calibration.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// Reads a camera's numbers from a header, if there is one. It writes down where each came from, what was assumed and
/// what is missing.
class GeometryTags {
 public:
  GeometryTags(const DicomFile* header, int frame) : header_(header), frame_(frame) {}

  [[nodiscard]] std::string text(const Tag& tag) const { return header_ == nullptr ? "" : header_->text(tag, frame_); }
  /// `count` numbers, or none.
  std::vector<double> find(const Tag& tag, std::size_t count);
  std::optional<double> number(const Tag& tag);
  /// A length of 0 counts as absent.
  std::optional<double> length(const Tag& tag);
  /// Between columns and then between rows, which is the other way round from DICOM.
  std::optional<Vec2> spacing(const Tag& tag);
  /// Warns if it overrules the first of `in_header` that is there.
  std::optional<double> from_case(const char* key, std::optional<double> value, std::initializer_list<Tag> in_header);

  /// The value, or else 1 and a note that `tag` is missing, and that the case's `key` can stand in for it.
  double need(std::optional<double> value, const Tag& tag, const char* key);
  /// Throws InputError for all that is missing at once. The keys belong in the calibration's `form`, if it has one.
  void require_complete(const char* form = nullptr) const;
  /// Refuses an angle that the camera's model has no room for, unless it is 0.
  void require_level(std::initializer_list<Tag> tags) const;

  void note(std::string origin) { origins_.push_back(std::move(origin)); }
  void assume(const std::string& what) { note(std::string(kAssumed) + what); }
  void warn(Diagnostic warning) { warnings_.push_back(std::move(warning)); }
  void doubt(std::string conflict) { conflicts_.push_back(std::move(conflict)); }
  [[nodiscard]] Calibration calibration(const Camera& camera, World world, const Vec2& pixel_spacing_mm) const;

 private:
  const DicomFile* header_;
  int frame_;
  std::vector<std::string> origins_;
  Warnings warnings_;
  std::vector<std::string> conflicts_;

  std::vector<std::string> missing_tags_;
  std::vector<std::string> missing_keys_;
};

}  // namespace rayfit
