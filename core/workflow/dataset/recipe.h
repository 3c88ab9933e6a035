#pragma once

#include <optional>

#include "core/backend/physics.h"
#include "core/io/json.h"
#include "core/results/identifiers.h"

namespace rayfit {

/// One CT of a training set.
struct DatasetSubject {
  Source volume;
  std::optional<Source> segmentation;
  std::optional<Source> points;

  /// The volume first.
  [[nodiscard]] std::vector<Source> sources() const;
  void require_files() const;
  /// Of each source.
  [[nodiscard]] std::vector<std::string> hashes() const;

  /// A set is made to be passed on, so its texts must hold none of these.
  [[nodiscard]] Identifiers identifiers() const;
  /// Without those, and without the names of its files.
  [[nodiscard]] Warnings anonymous(const Warnings& warnings) const;
};

/// What is drawn anew for each image, evenly between two ends.
enum Varied {
  kPrimary,
  kSecondary,
  kRoll,
  kOffCentre,
  kField,
  kSourceToIsocentre,
  kKvp,
  kFilter,
  kPhotons,
  kScatter,
  kBlur,
  kCollimation,
  kTools,
  kVariedCount
};

struct VariedKey {
  const char* key;
  std::array<double, 2> usual;
  std::array<double, 2> limits;
  const char* help;
};

extern const std::array<VariedKey, kVariedCount> kVariedKeys;

/// All that an image depends on, but its number.
struct DatasetRecipe {
  std::vector<DatasetSubject> subjects;
  std::vector<Path> tools;  ///< meshes
  std::string tool_material = "steel";
  int pixels = 256;
  int seed = 0;
  std::array<std::vector<double>, kVariedCount> ranges;  ///< one number or two; with none, the usual

  [[nodiscard]] std::array<double, 2> range(Varied which) const;
  [[nodiscard]] Matter tool_matter() const { return tool_material == "steel" ? kSteel : kTitanium; }
  /// Throws InputError.
  void validate() const;
  /// With no file named.
  [[nodiscard]] Json settings() const;
};

/// From a table with the columns `volume`, `segmentation` and `points`.
std::vector<DatasetSubject> read_subjects(const Path& table, Warnings& warnings);

}  // namespace rayfit
