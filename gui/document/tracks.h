#pragma once

#include "gui/document/state.h"

// A window's track: its files, and how long its verdicts hold.
namespace rayfit::gui {

inline bool has_reason(const TrackPoint& point, ReasonCode code) {
  return point.reasons[static_cast<std::size_t>(code)];
}
inline bool is_accepted_by_hand(const TrackPoint& point) {
  return has_reason(point, ReasonCode::by_hand) && !has_reason(point, ReasonCode::not_registered) &&
         !has_reason(point, ReasonCode::inputs_changed);
}

/// No pose stays trusted of an object whose stamp has changed.
TrackedFrames under_stamps(TrackedFrames track, const Stamps& then, const Stamps& now);

/// `track` with the poses that `run` has for the chosen objects, but for those that were accepted by hand.
TrackedFrames merged(TrackedFrames track, const TrackedFrames& run, const std::set<std::size_t>& chosen);

std::vector<TrackFrame> every_frame(const TrackedFrames& track, const Contents& contents);

/// The track that was saved beside a sequence's case, if any.
TrackedFrames read_saved_track(const Case& input, const Contents& contents);

/// See `import_track`. A pose that rayfit cannot vouch for is doubtful, unless it was accepted by hand.
/// Its rate is that of the table's times, if the case would give another.
std::pair<TrackedFrames, std::optional<double>> imported_track(const Path& file, const Case& input,
                                                               const Contents& contents, std::size_t object);

}  // namespace rayfit::gui
