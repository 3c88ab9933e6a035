#pragma once

#include "core/results/exports.h"
#include "core/workflow/inputs.h"
#include "core/workflow/standing.h"

namespace rayfit {

struct RegisterRequest {
  std::vector<Mat4> initial;         ///< one for each object, in place of the case's own
  std::vector<std::string> objects;  ///< to fit, while the others are only drawn in; none means all
  bool stays_near = false;           ///< the guard against jumps; see `reconcile`
  /// How each object stands. If this is empty, they stand as the case's result has them, or else at their initial
  /// poses.
  std::vector<Standing> before;
  Exports exports;
  Control control;
};

/// An outcome, with all that it was reached on.
struct Registered : Inputs {
  Outcome outcome;
  std::string device;
  std::string hardware;
  Warnings notices;  ///< about the request and its files, which the result does not store

  [[nodiscard]] Result result() const { return {input, loaded, outcome, device, hardware, seconds, hashes}; }
};

/// Registers one frame of a case, and writes the files that are asked for.
Registered run_register_job(Inputs inputs, RegisterRequest request, Engine& engine);

/// Throws InputError unless each matrix is a rigid motion.
std::vector<Rigid> rigid_poses(std::span<const Mat4> matrices);

/// The same, and unless there is one for each of the scene's objects.
std::vector<Rigid> poses_of_objects(std::span<const Mat4> matrices, const Scene& scene);

/// A pose decides the beam's side, as an initial one in the case would.
Camera facing(const Camera& camera, const Rigid& pose, const Object& object);

}  // namespace rayfit
