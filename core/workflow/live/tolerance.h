#pragma once

#include "core/case/couch_correction.h"
#include "core/tracking/target_path.h"

namespace rayfit {

struct ToleranceOptions {
  /// "first" for each object's first trusted pose, "initial" for the case's, or a file of poses. If it is empty, a
  /// treatment plan serves, or else "first" once a limit is given.
  std::string reference;
  std::optional<double> mm;  ///< by default the plan's, or 2 and 1
  std::optional<double> degrees;
};

/// One view sees no motion along its beam, so it can never say more than `within_across_beam`.
enum class Position { within, within_across_beam, outside, unknown };
template <>
struct Names<Position> {
  static constexpr std::array values{"within", "within-across-beam", "outside", "unknown"};
};

/// How an object stands against its reference in one frame.
struct Deviation {
  Position position = Position::unknown;  ///< also if the error bound reaches past the tolerance
  bool has_crossed = false;               ///< it has just left the tolerance, or come back
  std::optional<double> mm;               ///< none unless the pose is trusted
  std::optional<double> degrees;
  double tolerance_mm = 0;
  double tolerance_degrees = 0;
  // Of a trusted pose against a plan, along the couch's axes.
  std::optional<double> across_beam_mm;  ///< if there is only one beam
  std::optional<TargetDetection> detection;
  std::optional<TargetShift> shift;  ///< from this frame and the earlier ones

  /// "left", "returned" or empty.
  [[nodiscard]] std::string event() const {
    return !has_crossed ? "" : position == Position::outside ? "left" : "returned";
  }
};

/// Holds each frame's trusted poses against a plan or a reference pose.
class ToleranceWatch {
 public:
  /// Throws InputError if the case cannot be held to these.
  ToleranceWatch(const ToleranceOptions& options, const Case& input, const LoadedCase& loaded, Warnings& warnings);

  [[nodiscard]] bool is_set() const { return !was_outside_.empty(); }

  /// For each object, if it is set.
  std::vector<Deviation> measure(double seconds, const Case& input, const LoadedCase& loaded, const Outcome& outcome);

 private:
  struct Reference {
    Rigid pose;
    std::optional<ObjectOutcome> found;  ///< if it was measured, and so has errors of its own
    std::optional<Camera> only_camera;   ///< along whose beam it is not known
  };

  [[nodiscard]] Deviation from_plan(Correction correction, const ObjectOutcome& found, const TargetDetection& detection,
                                    const TargetShift& shift) const;
  [[nodiscard]] Deviation from_reference(const Reference& reference, const Object& object, const ObjectOutcome& found,
                                         const Camera& camera) const;

  double mm_;
  double degrees_;
  bool is_of_plan_;
  std::vector<std::optional<Reference>> references_;
  std::vector<bool> was_outside_;
  std::vector<TargetFilter> filters_;
};

}  // namespace rayfit
