#pragma once

#include "core/evidence/evidence.h"
#include "core/search/population.h"

namespace rayfit {

/// Sizes the levels for where a pose has the object, if they are far from that. Returns whether they were.
bool suit_levels(Evaluator& evaluator, const Rigid& pose);

/// The poses that an object's searches have found, and the best of them. All are scored on the judging level, and
/// scored again whenever that level changes; but a mesh at another depth in one view keeps the score of its own levels.
/// A new best one settles any polarity that is a guess.
class HypothesisSet {
 public:
  /// With no initial pose, the object stands where the levels were sized until a pose is entered.
  /// A `prior` must outlive the set.
  HypothesisSet(Evaluator& evaluator, const std::optional<Rigid>& initial_pose, const PosePrior* prior = nullptr);

  [[nodiscard]] const Rigid& best() const { return best_; }
  /// The best one's.
  [[nodiscard]] const Evidence& match() const { return match_; }
  [[nodiscard]] const Candidates& hypotheses() const { return hypotheses_; }

  /// Returns whether a distinct pose, or the first, has become the best. Between close rivals, which leave the verdict
  /// doubtful either way, the one that is turned far from the initial one gives way.
  bool enter(Candidates candidates);
  /// For poses that may not become the best.
  void enter_as_rivals(const Candidates& candidates);
  /// Makes this pose the best, whatever it scores.
  void choose(const Rigid& pose);
  /// For a refinement of the best, whose match is taken to stay as it is.
  void move_best(const Rigid& pose) { best_ = pose; }
  /// Forgets all but the best's pose.
  void clear();

  /// Sizes the levels for where the best is, if they are far from that.
  void suit_levels_to_best();
  /// Mutes clutter, or stops that, if the best hypothesis then stands out further from chance. Returns whether it did;
  /// that hypothesis is then the best.
  bool suit_weights(const SearchSpace& space);
  void rescore();

  /// Whether the best is a promising match near the initial pose.
  [[nodiscard]] bool bears_out_initial_pose() const;

 private:
  [[nodiscard]] bool is_near_initial_pose(const Rigid& pose) const;
  /// Whether the best pose is near the initial one, and this is neither that nor clearly better than chance.
  [[nodiscard]] bool leaves_start_for_chance(const Rigid& pose) const;
  [[nodiscard]] bool beats_best(const Candidate& newcomer) const;

  Evaluator& evaluator_;
  std::optional<Rigid> initial_pose_;
  const PosePrior* prior_;
  Rigid best_;
  Evidence match_;
  Candidates hypotheses_;
};

}  // namespace rayfit
