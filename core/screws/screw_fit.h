#pragma once

#include <functional>

#include "core/objective/run.h"
#include "core/screws/proposals.h"

namespace rayfit {

/// A screw that the X-rays show, in the world.
struct FittedScrew {
  ScrewBody body;
  ScrewMatch match;
  Mat6 covariance;              ///< of the tip and the base
  std::vector<Segment> rivals;  ///< other axes that fit about as well
  double seen_mm = HUGE_VAL;    ///< from the tip, if the rest lies beyond all that was matched
  std::string doubt;            ///< why it may lie on metal that is not its own, if so
};

/// What the screws are sought in.
struct ScrewViews {
  std::vector<View> views;                         ///< with any distortion undone
  std::function<Image(const Camera&)> draw_bones;  ///< in mm of dense bone
};

/// Finds several screws together, so that each explains its own share where they overlap.
/// It books its work in `log`, which throws Interrupted if the run must stop.
class ScrewFit {
 public:
  ScrewFit(ObjectLog& log, std::vector<ScrewClues> clues, int seed);

  void search(const ScrewViews& seen);
  /// For cameras that have changed a little. `motions` take each screw into their world.
  void carry_over(const ScrewViews& seen, std::span<const Rigid> motions);
  /// Refines all on the finest level and tries the other ways of pairing their ends. None for one that is not found.
  std::vector<std::optional<FittedScrew>> conclude();

  [[nodiscard]] const std::optional<ScrewBody>& body(std::size_t screw) const { return bodies_[screw]; }
  /// Empty if nothing was sought.
  [[nodiscard]] std::span<const MetalView> finest() const { return fine_; }
  [[nodiscard]] ScrewBodies bodies_but(std::span<const int> left_out = {}) const;

 private:
  using Level = std::vector<MetalView>;
  using Freed = MetalTerm::Freed;
  /// In chi-squared, by which a fit must beat another for that to be no rival.
  static constexpr double kDecisive = 25;
  static constexpr double kOtherPlaceMm = 2;
  static constexpr int kMostRetries = 3;

  void make_levels(const ScrewViews& seen, const Eigen::AlignedBox3d& region);
  [[nodiscard]] Eigen::AlignedBox3d region_to_search() const;
  [[nodiscard]] Eigen::AlignedBox3d region_of_bodies() const;
  void guess_laws();
  /// It is made as the others of its size are, if there are any.
  [[nodiscard]] ScrewBody body_at(int screw, const Segment& axis) const;
  /// Tries new places for these screws, with the others where they are. Returns whether any has moved far.
  bool improve(std::span<const int> screws);
  /// Two screws that overlap may each sit on a part of the other, from which neither can move alone.
  bool improve_pairs();
  /// Empty if none of the places that these two have tried beats where they are.
  [[nodiscard]] ScrewBodies better_pair(const std::array<int, 2>& pair) const;
  /// With no plan, two may share one screw between them. This seeks the worst one afresh, with each neighbour.
  void seek_worst_afresh();
  [[nodiscard]] std::vector<std::array<int, 2>> unplanned_coplanar_pairs() const;
  /// Those that cross, that point far apart, or of which one is far shorter or has a rival.
  void doubt_odd_pairs(std::vector<std::string>& doubts) const;
  /// Tries both side by side. Returns whether that fits better.
  bool seek_from_heads(const std::array<int, 2>& pair);
  [[nodiscard]] ScrewBodies in_parallel(const std::array<int, 2>& pair, const Vec3& direction, double length_mm) const;
  /// The screws that some view shows near where this one is expected. None if it was found there itself.
  [[nodiscard]] std::vector<int> neighbours_of_missing(int screw) const;
  /// Lets each screw that is missing or astray choose before each of its neighbours.
  void seek_missing_afresh();
  /// Those neighbours, if metal is left over there. Otherwise any that end nearer to its path than to their own.
  [[nodiscard]] std::vector<int> may_have_metal_of(int missing);
  [[nodiscard]] std::vector<std::string> doubts_of_identity();
  void give_each_its_own_path();
  void polish(Level& level, int steps);
  /// A taper does not shrink to a flat end by small steps.
  void try_flat_ends();
  void take(const ScrewBodies& all);
  /// Returns whether any was dropped.
  bool drop_unseen();
  /// Returns whether that gave a better fit. Otherwise it has gathered the rivals.
  bool try_other_pairings();
  /// Tries its tip at other depths along the clear view's beam, if this view hides it. Returns whether it has moved.
  bool slide_hidden_tip(int screw, std::size_t view);
  bool slide_hidden_tips();

  ObjectLog& log_;
  std::vector<ScrewClues> clues_;
  Random random_;
  std::vector<Camera> cameras_;
  Level coarse_;
  Level fine_;
  std::vector<std::optional<ScrewBody>> bodies_;
  std::vector<ScrewBodies> runners_up_;
  std::vector<ScrewBodies> tried_;
  bool has_makes_ = false;
  std::vector<std::vector<Segment>> rivals_;
};

}  // namespace rayfit
