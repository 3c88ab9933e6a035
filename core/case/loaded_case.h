#pragma once

#include <map>

#include "core/case/case.h"
#include "core/case/joints.h"
#include "core/case/radiotherapy.h"
#include "core/case/structures.h"

namespace rayfit {

/// What is known of an object beyond what a registration needs.
struct ObjectDetails {
  ObjectVolume source;
  std::string initial_origin;      ///< where the initial pose came from; empty if there is none
  bool initial_is_stated = false;  ///< as the entry's `initial`
  std::optional<Rigid> truth;
  std::map<int, Rigid> key_frames;
  bool has_patient_frame = false;  ///< it is a CT whose file says which way the patient lies
};

/// A case with its files read and every `auto` resolved.
struct LoadedCase : Findings {
  Scene scene;
  std::vector<ObjectDetails> objects;
  std::vector<Calibration> calibrations;
  std::optional<TreatmentSetUp> plan;  ///< if the world is a treatment room, and the planned set-up is known
  TreatmentRecord record;
  std::vector<Structure> structures;
  std::vector<std::shared_ptr<const ViewReader>> readers;  ///< of a sequence, for its other frames
  Warnings other_patients;
  std::vector<Joint> joints;

  /// Doubts the files of other patients, or else assumes that they are one's. A run's settings may differ from the
  /// case's.
  void heed(const Settings& settings);
};

std::vector<std::shared_ptr<const ViewReader>> open_views(const Case& input);

/// Holds the views of a stream's frame against each other and against the case, as `load_case` does, and turns their
/// cameras to face `pose`, which is the first object's if one is known. `findings` may know of patients already.
/// If RT Images state a set-up of their own, it returns the case with that.
std::optional<LoadedCase> check_frame(std::vector<LoadedView>& views, const Case& input, const LoadedCase& loaded,
                                      const std::optional<Rigid>& pose, Findings& findings);

/// Validates the case, and reads its volumes, and of each view its one image or else `frame`.
LoadedCase load_case(const Case& input, VolumeCache& volumes, std::optional<int> frame = std::nullopt);
LoadedCase load_case(const Case& input, std::optional<int> frame = std::nullopt);

}  // namespace rayfit
