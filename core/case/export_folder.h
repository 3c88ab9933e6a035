#pragma once

#include "core/case/case.h"
#include "core/case/image_sets.h"
#include "core/io/dicom/series.h"

namespace rayfit {

/// A planning system's export, with its headers read. One thread uses it at a time.
class ExportFolder {
 public:
  explicit ExportFolder(Path folder);

  /// Those of the patient whose names begin with `fraction`. There is one at least.
  [[nodiscard]] std::vector<ImageSet> sets(const std::string& fraction = "") const;
  [[nodiscard]] bool has_images() const { return by_modality_.contains("RTIMAGE"); }
  [[noreturn]] void refuse_choice(const char* what, Code code, std::span<const ImageSet> choices) const;

  /// Fills in what a case of one object lacks: its CT and series, the RT Images of one set-up, its plan and its
  /// structure set. It follows the files' references to each other, and refuses with a list of the choices where they
  /// leave several. Returns a line on each thing that it chose.
  std::vector<std::string> complete(Case& input, const std::string& fraction = "");
  /// The same, for a case that is to have these images.
  Case case_of(Case common, const Headers& images);

 private:
  [[nodiscard]] Headers of_modality(const std::string& modality) const;
  Headers choose_images(const std::string& fraction, bool are_simultaneous);
  /// Null if there is none; the images may then have the isocentre.
  Header choose_plan(const Headers& images);
  /// Null if there are none, or if nothing is asked of them and the choice is not plain.
  Header choose_structures(const Header& plan, bool are_needed);
  void choose_ct(const Header& plan, const Header& structures, ObjectEntry& object);
  [[nodiscard]] std::string line_for(const Header& file) const;
  Header only_one(const Headers& files, const char* title, const char* plural, Code code);

  Path folder_;
  std::map<std::string, Headers> by_modality_;
  std::optional<std::vector<Series>> series_;
  std::vector<std::string> lines_;
};

/// Whether a case that an export is to complete holds more than settings.
bool gives_anything(const Case& common);

}  // namespace rayfit
