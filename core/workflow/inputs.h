#pragma once

#include "core/case/input_hashes.h"
#include "core/case/loaded_case.h"
#include "core/registration/engine.h"

namespace rayfit {

/// What one reading of a case keeps for the next. Several threads may use it at once.
struct InputCache {
  VolumeCache volumes;
  InputHashes hashes;
};

/// A case with its files read and hashed.
struct Inputs {
  Case input;
  LoadedCase loaded;
  Hashes hashes;
  double seconds = 0;  ///< that reading took
};

/// Of a sequence it reads `frame`. If the case came from a result whose files have changed, a warning says so.
Inputs read_inputs(Case input, InputCache& cache, std::optional<int> frame = std::nullopt);

/// What the result that the case came from has found, without trust if its files have changed. None for any other case.
std::optional<Outcome> stored_outcome(const Inputs& inputs);

/// The scene as that result left it, with its poses for the initial ones. Warns of each that is not trusted.
Scene registered_scene(const Inputs& inputs, Warnings& warnings);

/// A job asks for its engine only once it needs one, since the device may still be starting.
using EngineSource = std::function<Engine&()>;

/// Opens the device when it is first asked for its engine, on any thread.
EngineSource engine_on_demand(std::string device);

}  // namespace rayfit
