#pragma once

#include <fmt/format.h>

#include "core/verdict/verdict.h"

// The questions that `judge` asks. Each adds a reason for every doubt. docs/method.md lists their limits.
namespace rayfit {

/// No rigid pose is sharp or suits all views of a body that has deformed. The radii of its named places then say more.
bool rests_on_places(const Evidence& evidence);

class Reasons : public std::vector<Reason> {
 public:
  template <class... Arguments>
  void add(ReasonCode code, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    push_back({code, fmt::format(text, std::forward<Arguments>(arguments)...)});
  }
};

/// In standard deviations, below which a score is chance.
inline constexpr double kPlausibleSignificance = 6;

// Is there a match?
bool is_no_match(const Evidence& evidence, Reasons& reasons);
void doubt_the_match(const Evidence& evidence, Reasons& doubts);

// Is it unique?
void doubt_the_uniqueness(const Evidence& evidence, Reasons& doubts);
/// Says where that rests on more than the images.
void remark_on_priors(const Evidence& evidence, Reasons& reasons);
/// Both questions again, for each view whose camera was free.
void doubt_the_cameras(const Evidence& evidence, Reasons& doubts);

// Do the settings and the inputs allow for it?
void doubt_the_limits(const Evidence& evidence, Reasons& doubts);
void doubt_the_plan(const Evidence& evidence, Reasons& doubts);
void doubt_the_mesh(const Evidence& evidence, Reasons& doubts);

// What do its markers say?
/// For a pose that rests on them.
Judgement weigh_markers(const Evidence& evidence);
/// These two are for the bone's.
void doubt_the_bone_by_markers(const Evidence& evidence, Reasons& doubts);
void remark_on_markers(const Evidence& evidence, Reasons& reasons);

// Is it precise enough?
void doubt_the_precision(const Evidence& evidence, Reasons& doubts);
void doubt_the_bound(const Evidence& evidence, Reasons& doubts);
/// Says where a pose that is right where it matters does not hold.
void remark_on_moves(const Evidence& evidence, Reasons& reasons);
/// Then the verdict covers the pose against the images, and not in the world.
bool has_loose_world(const Evidence& evidence);

}  // namespace rayfit
