#pragma once

// The whole public C++ interface of rayfit.

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "error.h"

namespace rayfit {

/// A rigid motion in mm, as a list of rows that acts on column vectors.
using PoseMatrix = std::array<std::array<double, 4>, 4>;

struct Radiograph {
  int width = 0;
  int height = 0;
  std::vector<float> pixels;  ///< by rows; line integrals in mm
};

struct Progress {
  std::string object;
  std::string stage;
  double score = 0;
  PoseMatrix world_from_volume{};
};

struct FoundPose {
  std::string object;
  PoseMatrix world_from_volume{};
  std::string verdict;  ///< "trusted", "doubtful" or "failed"
  double score = 0;
  std::vector<std::string> reasons;
};

struct FoundPoses {
  std::vector<FoundPose> objects;
  bool cancelled = false;
  std::string json;  ///< the result file's text, with paths as they read from the case's folder
};

/// A case with its files read, on a device. One thread uses it at a time.
class Registrar {
 public:
  /// `device` is "auto", "cpu", "cuda" or "cuda:N". Throws InputError for a bad case or device.

  explicit Registrar(const std::filesystem::path& case_file, const std::string& device = "auto");
  Registrar(Registrar&& other) noexcept;
  Registrar& operator=(Registrar&& other) noexcept;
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
