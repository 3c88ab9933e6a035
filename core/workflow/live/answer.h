#pragma once

#include "core/io/json.h"
#include "core/workflow/live/tolerance.h"

namespace rayfit {

/// What a stream says of one frame.
struct Answer {
  int frame = 0;             ///< counts all that have come, from 0
  int dropped = 0;           ///< since the last answer, for a newer frame
  double time = 0;           ///< the frame's own
  double seconds = 0;        ///< since the first frame; these grow even if the frames' times do not
  double delay_seconds = 0;  ///< from the frame's arrival
  std::shared_ptr<const LoadedCase> loaded;
  std::vector<View> views;
  Outcome outcome;
  std::vector<Deviation> deviations;   ///< by object, if there is a tolerance
  Findings findings;                   ///< of the case and of this frame
  std::optional<std::uint64_t> stamp;  ///< as its sender gave it
};

/// With the `objects` and the `views` of a result.
Json answer_json(const Answer& answer, const Case& input);

/// One line for each object that has crossed its tolerance.
std::vector<std::string> crossings_of(const Answer& answer);

}  // namespace rayfit
