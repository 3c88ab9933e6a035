#pragma once

#include <memory>
#include <mutex>

#include "core/registration/registration.h"

namespace rayfit {

/// What the metric compares of one view on the finest level, which may cover only the object's surroundings.
struct MetricImages {
  Image xray;  ///< as attenuation, scaled to about 0..1; the border holds no patch
  Image drr;   ///< with the other objects drawn in
};

/// Throws InputError if the settings need an initial pose, and the object has none.
void require_start(const Object& object, const Settings& settings);

/// Registers scenes on one device, from any number of threads. Volumes that the next scene shares stay there.
/// It never prints or exits, and a pose that cannot be found is a verdict, not an exception.
class Engine {
 public:
  explicit Engine(Device& device) : device_(device) {}

  /// The same scene, settings and device give the same poses, bit for bit, unless the run is stopped early.
  /// Throws InputError if the settings do not suit the scene, or the device's memory is too small.
  Outcome run(const Scene& scene, const Settings& settings, Control control = {});

  /// Puts the objects on the device ahead of their first run.
  void prepare(std::span<const Object> objects, const Settings& settings) { models_for(objects, settings); }

  /// A run that has been begun.
  struct Begun {
    /// Where each object is once those that are followed have their final poses. Empty if that cannot be told yet.
    std::vector<std::optional<Rigid>> poses;
    std::function<Outcome()> finish;  ///< for any one thread
  };
  /// `run` in two steps, with a plan of choice for each object. `xrays` are the views', if they are on the device
  /// already.
  Begun begin(const Scene& scene, const Settings& settings, std::vector<Plan> plans, Control control = {},
              SharedXrays xrays = nullptr);

  /// For each view, at the poses of an outcome of this scene.
  std::vector<MetricImages> metric_images(const Scene& scene, const Settings& settings, const Outcome& outcome,
                                          std::size_t object);

  /// Each pose's score for one object alone, on a level from 0 (coarse) to 3. Empty if it is stopped.
  std::vector<double> score(const Scene& scene, const Settings& settings, int object, std::span<const Rigid> poses,
                            int level, const std::stop_token& stop = {});

  [[nodiscard]] Device& device() const { return device_; }

 private:
  RunContext context_for(const Settings& settings, Control control);
  std::vector<std::shared_ptr<const Model>> models_for(std::span<const Object> objects, const Settings& settings);

  Device& device_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Model>> models_;
};

}  // namespace rayfit
