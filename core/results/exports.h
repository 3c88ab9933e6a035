#pragma once

#include "core/io/output.h"
#include "core/registration/engine.h"
#include "core/results/result_json.h"

namespace rayfit {

/// The files to write of a result. An empty path leaves that one out.
struct Exports {
  Path result;
  Path overlay_folder;
  Path metric_folder;
  Path report;
  /// By extension: .tfm, .tra, .jts, .csv, .dcm or .mrb. A .tfm, .jts or .dcm holds one object, so with several objects
  /// NAME.tfm becomes NAME.0.tfm, ...
  std::vector<Path> poses;
  Path displacement_field;  ///< these two hold one object each as well
  Path deformed_volume;
  bool identifies = false;     ///< whether files other than the result may name the patient, or the inputs
  bool with_doubtful = false;  ///< whether doubtful poses go into the files that cannot mark them
  Path label_folder;           ///< for the X-rays with their masks and landmarks

  /// Every file that `write` will make. Throws InputError for an unknown extension.
  [[nodiscard]] std::vector<Path> files(const Case& input) const;
  /// Refuses, before the work, what could not be written after it.
  void claim(const Case& input, const LoadedCase& loaded, Outputs& outputs) const;

  /// Leaves the commit to the caller. Returns a warning for each file that is left out.
  [[nodiscard]] Warnings write(const Result& found, Engine& engine, Outputs& outputs) const;
};

/// The objects' poses in Autoscoper's frames. Throws InputError for a volume that has none.
std::vector<std::optional<Rigid>> to_autoscoper(const LoadedCase& loaded, std::vector<std::optional<Rigid>> poses);

}  // namespace rayfit
