#pragma once

#include "core/io/results/result_json.h"
#include "core/registration/engine.h"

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
  Path bend_field;  ///< these two hold one object each as well
  Path bent_ct;
  bool identifies = false;  ///< whether the report names the patient

  /// Every file that `write` will make. Throws InputError for an unknown extension.
  [[nodiscard]] std::vector<Path> files(const Case& input) const;
  /// Refuses, before the work, what could not be written after it.
  void check(const LoadedCase& loaded) const;
  /// For a run that was cut short. If any file is there already, all get other names, and it returns true.
  bool step_aside(const Case& input);
  void write(const Result& found, Engine& engine) const;
};

/// The objects' poses in Autoscoper's frames. Throws InputError for a volume that has none.
std::vector<std::optional<Rigid>> to_autoscoper(const LoadedCase& loaded, std::vector<std::optional<Rigid>> poses);

}  // namespace rayfit
