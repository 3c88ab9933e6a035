#pragma once

#include "core/case/loaded_case.h"
#include "core/objective/renderer.h"
#include "core/registration/engine.h"

namespace rayfit {

/// A case that a program keeps open on a device: what the C++ and Python interfaces share.
class OpenCase {
 public:
  /// Of a sequence it reads the first frame, unless the views pick one.
  OpenCase(Case input, const std::string& device);

  [[nodiscard]] const Case& input() const { return input_; }
  [[nodiscard]] const LoadedCase& loaded() const { return loaded_; }
  [[nodiscard]] Engine& engine() { return engine_; }

  /// With no poses given, the initial ones are used.
  Image render(int view, const std::vector<Eigen::Matrix4d>& poses);

  /// With these settings laid over the case's, and any starts in place of its own. Also returns the result file's
  /// text, as it must read in `folder`.
  std::pair<Outcome, std::string> run(const Json& settings, const std::vector<Eigen::Matrix4d>& starts, Control control,
                                      const Path& folder);

  /// Throws InputError unless every matrix is a rigid motion.
  static std::vector<Rigid> rigid_poses(const std::vector<Eigen::Matrix4d>& matrices);

 private:
  [[nodiscard]] std::vector<std::optional<Rigid>> poses_or_initial(const std::vector<Eigen::Matrix4d>& matrices) const;

  Stopwatch clock_;
  Case input_;
  std::unique_ptr<Device> device_;
  LoadedCase loaded_;
  std::vector<std::string> hashes_;
  double load_seconds_;
  Engine engine_;
  std::optional<Renderer> renderer_;
};

/// Whether some view has `frames` and picks none of them.
bool is_sequence(const Case& input);

}  // namespace rayfit
