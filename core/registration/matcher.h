#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/geometry/shot.h"
#include "core/registration/levels.h"
#include "core/registration/run.h"

namespace rayfit {

/// What to score poses by.
struct Query {
  int level = 0;
  Metric metric = Metric::patch_gradient;
  std::optional<int> only_view;
  /// Fixes the windows around this pose. Metrics that are not local need it, or they would reward a shrinking one.
  std::optional<Rigid> window_pose;
};

/// Where a scan found the best place for one DRR.
struct Sighting {
  double value = 0;
  Vec3 direction;  ///< of the ray on which the anchor then lies
};

/// Scores poses of one object against the views, on any level. It throws Interrupted when the run must stop.
class Matcher {
 public:
  static constexpr int kCoarsest = 0;
  static constexpr int kJudging = 2;  ///< fine enough to tell rivals apart, at an eighth of the finest's cost
  static constexpr int kFinest = 3;

  /// The levels suit an object at `place` in the world. For faint bone the coarsest has more pixels.
  Matcher(Run& run, Model& model, std::vector<View> views, const Vec3& place, std::vector<Placed> others,
          TargetUse coarsest_use = TargetUse::scanning);

  [[nodiscard]] Run& run() const { return run_; }
  [[nodiscard]] Model& model() const { return model_; }
  [[nodiscard]] const Shape& shape() const { return model_.shape(); }
  [[nodiscard]] const std::vector<View>& views() const { return views_; }
  [[nodiscard]] int view_count() const { return static_cast<int>(views_.size()); }
  [[nodiscard]] const Level& level(int index) const { return levels_[index]; }
  [[nodiscard]] const Vec3& place() const { return place_; }
  [[nodiscard]] const std::vector<Placed>& others() const { return others_; }

  [[nodiscard]] bool seeks_faint_bone() const { return coarsest_use_ == TargetUse::scanning_faint; }

  void set_view(int index, View view);
  void set_polarity_is_guess(int index, bool is_guess) { views_[index].polarity_is_guess = is_guess; }
  void set_others(std::vector<Placed> others);
  void set_place(const Vec3& place);
  /// The finest level covers only the surroundings of this pose, and is made when it is first used.
  void set_focus(const Rigid& world_from_volume);
  [[nodiscard]] const Rigid& focus() const { return focus_; }
  /// The level, put on the device if it is not there yet. Nothing else here prepares the device, so several matchers
  /// can be made side by side.
  const Level& ready(int index);

  /// Indexed [view][pose]. Views that the query leaves out have no scores.
  std::vector<std::vector<Score>> scores(const Query& query, std::span<const Rigid> poses);
  /// Each pose's scores, summed over the views. A view whose polarity is a guess counts whatever its sign.
  std::vector<Score> totals(const Query& query, std::span<const Rigid> poses);

  /// The part of a view that the pose's shadow can touch, on a level that is ready.
  [[nodiscard]] Window window(int level, int view, const Rigid& world_from_volume) const;
  /// Patch gradient correlation of each pose within each window, indexed [window * poses + pose].
  std::vector<Score> scores_within(int level, int view, std::span<const Window> windows, std::span<const Rigid> poses);

  /// Slides each pose's coarsest DRR over a view, keeping `anchor` (in the volume) within `reach_mm` of where the
  /// pose has it or, with no reach, anywhere in the field.
  std::vector<Sighting> scan(int view, std::span<const Rigid> poses, const Vec3& anchor,
                             std::optional<double> reach_mm);

 private:
  [[nodiscard]] Comparison comparison(int level, int view, std::span<const Shot> shots) const;
  /// Calls `submit(begin, end)` on pieces small enough for a prompt stop, and waits for all of them.
  void in_batches(int level, std::size_t count, const std::function<void(int, int)>& submit);

  Run& run_;
  Model& model_;
  std::vector<View> views_;
  std::vector<Placed> others_;
  Vec3 place_;
  TargetUse coarsest_use_;
  Rigid focus_ = Rigid::Identity();
  std::vector<double> sizes_;
  std::vector<Level> levels_;
  std::vector<Shot> shots_;
};

/// The score as a share of its best possible value.
inline double share(const Score& score) { return score.support > 0 ? score.value / score.support : 0.0; }

}  // namespace rayfit
