#pragma once

#include "core/case/joints.h"
#include "core/image/surface.h"
#include "core/image/survey.h"
#include "core/results/result_json.h"
#include "core/workflow/track/saved_track.h"

namespace rayfit::gui {

using Poses = std::vector<Rigid>;
using TrackedFrames = std::map<int, TrackFrame>;

/// A verdict on each object, with all that it was reached on.
struct Finding {
  Case input;
  LoadedCase loaded;
  Hashes hashes;
  Outcome outcome;
  Poses before;
  int frame = 0;
  Case as_edited;  ///< the case as the user had it, before it was fitted to this run
  std::string device;
  std::string hardware;
  std::vector<View> views;                             ///< as the run used them
  std::vector<std::shared_ptr<const Volume>> volumes;  ///< in their deformed shapes

  /// With `stated` in place of its own case.
  [[nodiscard]] Result result(const Case& stated) const {
    return {stated, loaded, outcome, device, hardware, 0, hashes};
  }
};

/// A landmark while it is being clicked.
struct Pick {
  Vec3 in_volume;
  std::map<int, Vec2> pixels;  ///< by view
};

/// All that undo brings back.
struct State {
  Case input;
  std::shared_ptr<const Finding> finding;
  std::shared_ptr<const TrackedFrames> track = std::make_shared<TrackedFrames>();
  Stamps track_stamps;
  std::vector<Pick> picks;
  std::map<int, Vec2> clicks;  ///< by view, on a thing that is to be located, in stored pixels
  int edition = 0;             ///< states of one edition have the same objects and views
};

/// What is worked out once of an object's volume.
struct Body {
  Survey survey;
  std::shared_ptr<const Mesh> surface;
  std::vector<Vec3> normals;
};

/// The files of a case at one frame.
struct Contents {
  std::string recipe;  ///< see `recipe_of`
  int frame = 0;
  LoadedCase loaded;
  std::shared_ptr<const CaseFrames> sequence;                ///< null unless it is one
  std::vector<std::shared_ptr<const Volume>> whole_volumes;  ///< before region and threshold
  std::vector<std::shared_ptr<const Body>> bodies;
  std::vector<std::string> titles;  ///< of the views
  std::string patient;              ///< with the date of the images, as their DICOM headers have them
  std::shared_ptr<const TrackMeter> meter;

  Hashes hashes;
  Stamps stamps;

  [[nodiscard]] int frames() const { return sequence ? sequence->frames() : 1; }
  [[nodiscard]] const Vec3& centroid(std::size_t object) const { return bodies[object]->survey.shape.centroid; }
  [[nodiscard]] bool has_unknown_camera() const {
    return std::ranges::count(loaded.scene.views, CameraKind::unknown, &View::camera_kind) > 0;
  }
  /// For an object that has no pose yet: where these views cross.
  [[nodiscard]] Rigid resting_pose(std::size_t object, std::span<const View> views) const {
    return Rigid(Eigen::Translation3d(expected_place(views) - centroid(object)));
  }
};

}  // namespace rayfit::gui
