#include "core/workflow/inputs.h"

#include "core/base/stopwatch.h"
#include "core/case/case_file.h"
#include "core/devices/open_device.h"
#include "core/image/deformed_volume.h"
#include "core/results/result_reader.h"

namespace rayfit {

Inputs read_inputs(Case input, InputCache& cache, std::optional<int> frame) {
  const Stopwatch clock;
  LoadedCase loaded = load_case(input, cache.volumes, frame);
  Hashes hashes = cache.hashes.of(input);
  if (const std::optional<Diagnostic> changed = changed_inputs(input, hashes)) loaded.warn(*changed);
  return {std::move(input), std::move(loaded), std::move(hashes), clock.seconds()};
}

std::optional<Outcome> stored_outcome(const Inputs& inputs) {
  const Case& input = inputs.input;
  if (!input.recorded) return std::nullopt;
  const Json result = read_result(input.file);
  Case then = case_of_result(result, input.file);
  Outcome outcome = naming(input.file, [&] { return read_outcome(result, then, inputs.loaded, inputs.hashes); });
  // The case itself may have been given other views, points or cameras since it was read.
  if (!changed_inputs(then, inputs.hashes) &&
      data_fingerprint(then, then.recorded.value_or(Hashes{})) != data_fingerprint(input, inputs.hashes)) {
    for (ObjectOutcome& object : outcome.objects)
      object.cast_doubt({ReasonCode::inputs_changed, "The case is not the one that the result was made for."});
  }
  return outcome;
}

Scene registered_scene(const Inputs& inputs, Warnings& warnings) {
  const std::optional<Outcome> outcome = stored_outcome(inputs);
  if (!outcome) refuse(Code::not_a_result, inputs.input.file, "this is not a result file");
  Scene scene = inputs.loaded.scene;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    scene.views[i] = as_used(scene.views[i], outcome->views[i]);
    scene.views[i].camera_kind = CameraKind::exact;
  }
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    const ObjectOutcome& found = outcome->objects[i];
    Object& object = scene.objects[i];
    object.initial_pose = found.world_from_volume;
    if (!found.deformation.is_none())
      object.volume = std::make_shared<Volume>(deformed_volume(*object.volume, found.deformation));
    if (found.as_pose_alone().verdict != Verdict::trusted)
      warnings.emplace_back(fmt::format("The pose of '{}' is not trusted.", found.name));
  }
  return scene;
}

EngineSource engine_on_demand(std::string device) {
  struct Opened {
    std::once_flag once;
    std::unique_ptr<Device> device;
    std::unique_ptr<Engine> engine;
  };
  return [name = std::move(device), opened = std::make_shared<Opened>()]() -> Engine& {
    std::call_once(opened->once, [&] {
      opened->device = open_device(name).device;
      opened->engine = std::make_unique<Engine>(*opened->device);
    });
    return *opened->engine;
  };
}

}  // namespace rayfit
