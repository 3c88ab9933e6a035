#pragma once

#include <list>
#include <memory>

#include "core/registration/model.h"
#include "core/registration/run.h"
#include "core/registration/scene.h"
#include "core/registration/settings.h"

namespace rayfit {

/// What the metric compares of one view on the finest level, which may cover only the object's surroundings.
struct MetricImages {
  Image xray;  ///< as attenuation, scaled to about 0..1; the border holds no patch
  Image drr;   ///< with the other objects drawn in
};

/// Registers scenes on one device, one at a time. Volumes that the next scene shares stay on the device.
/// It never prints or exits, and a pose that cannot be found is a verdict, not an exception.
class Engine {
 public:
  explicit Engine(Device& device) : device_(device) {}

  /// The same scene, settings and device give the same poses, bit for bit, unless the run is stopped early.
  /// Throws InputError if the settings do not suit the scene, or the device's memory is too small.
  Outcome run(const Scene& scene, const Settings& settings, Control control = {});

  /// For each view, at the poses of an outcome of this scene.
  std::vector<MetricImages> metric_images(const Scene& scene, const Settings& settings, const Outcome& outcome,
                                          std::size_t object);

  /// Each pose's score for one object alone, on a level from 0 (coarse) to 2. Empty if it is stopped.
  std::vector<double> score(const Scene& scene, const Settings& settings, std::size_t object,
                            std::span<const Rigid> poses, int level, const std::stop_token& stop = {});

  [[nodiscard]] Device& device() const { return device_; }

 private:
  std::vector<Model*> models_for(const Scene& scene, const Settings& settings, Run& run);

  Device& device_;
  std::list<Model> models_;
};

}  // namespace rayfit
