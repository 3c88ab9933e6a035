#pragma once

#include "core/case/loaded_case.h"
#include "core/image/survey.h"
#include "core/registration/outcome.h"
#include "core/tracking/track.h"

namespace rayfit::gui {

using Poses = std::vector<Rigid>;
using TrackedFrames = std::map<int, TrackFrame>;

/// A registration, with all that it was run on.
struct Finding {
  Case input;
  LoadedCase loaded;
  Outcome outcome;
  Poses before;
  int frame = 0;
  Case as_edited;  ///< the case as the user had it, before it was fitted to this run
  std::string device;
  std::string hardware;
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
  std::vector<Pick> picks;
};

/// The files of a case at one frame.
struct Contents {
  std::string recipe;  ///< see `recipe_of`
  int frame = 0;
  int frames = 1;
  LoadedCase loaded;
  std::vector<std::shared_ptr<const Volume>> whole_volumes;  ///< before region and threshold
  std::vector<Shape> shapes;
};

/// What of a case decides its contents: all but its poses and settings.
std::string recipe_of(Case input);

}  // namespace rayfit::gui
