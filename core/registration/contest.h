#pragma once

#include "core/evidence/evidence.h"
#include "core/search/population.h"

namespace rayfit {

/// Sizes the levels for where a pose has the object, if they are far from that. Returns whether they were.
bool suit_levels(Evaluator& evaluator, const Rigid& pose);

/// The poses that an object's searches have found, and the one that leads. All are scored on the judging level, and
/// scored again whenever that level changes. A new leader settles any polarity that is a guess.
class Contest {
 public:
  /// With no start, the object stands where the levels were sized until a pose is entered.
  Contest(Evaluator& evaluator, const std::optional<Rigid>& start);

  [[nodiscard]] const Rigid& leader() const { return leader_; }
  /// The leader's match.
  [[nodiscard]] const Evidence& match() const { return match_; }
  [[nodiscard]] const Candidates& contenders() const { return contenders_; }

  /// Returns whether a distinct pose, or the first, has taken the lead. Between close rivals, which leave the verdict
  /// doubtful either way, the one that is turned far from the start gives way.
  bool enter(Candidates candidates);
  /// For poses that may not take the lead.
  void enter_as_rivals(const Candidates& candidates);
  /// Makes this pose the leader, whatever it scores.
  void crown(const Rigid& pose);
  /// For a refinement of the leader, whose match is taken to stay as it is.
  void move_leader(const Rigid& pose) { leader_ = pose; }
  /// Forgets all but the leader's pose.
  void clear();

  /// Sizes the levels for where the leader is, if they are far from that.
  void suit_levels_to_leader();
  /// Mutes clutter, or stops that, if the best contender then stands out further from chance. Returns whether it did;
  /// that contender then leads.
  bool suit_weights(const SearchSpace& space);
  void rescore();

 private:
  [[nodiscard]] bool beats_leader(const Candidate& newcomer) const;

  Evaluator& evaluator_;
  std::optional<Rigid> start_;
  Rigid leader_;
  Evidence match_;
  Candidates contenders_;
};

}  // namespace rayfit
