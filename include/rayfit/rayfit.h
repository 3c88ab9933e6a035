#pragma once

// The public C++ interface of rayfit.

#include "error.h"
#include "results.h"
#include "session.h"

namespace rayfit {

/// The shortest way from a case file to its poses. `Session` does more. One thread uses it at a time.
class Registrar {
 public:
  /// `device` is "auto", "cpu", "cuda" or "cuda:N". Throws InputError for a bad case or device.
  explicit Registrar(const std::filesystem::path& case_file, const std::string& device = "auto");
  /// Takes the case over.
  Registrar(Registrar&& other) noexcept;
  /// Closes its own case, and takes the other over.
  Registrar& operator=(Registrar&& other) noexcept;
  /// Frees the device's memory.
  ~Registrar();

  /// The DRR of a view, with one pose for each object or else their initial poses.
  Radiograph render(int view, const std::vector<PoseMatrix>& world_from_volume = {});

  /// Registers the case with its own settings. `progress` is called on this thread.
  /// After a stop the result holds the best poses so far, and none that was cut short is trusted.
  FoundPoses run(const std::function<void(const Progress&)>& progress = {}, const std::stop_token& stop = {});

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace rayfit
