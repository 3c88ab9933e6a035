#pragma once

#include "core/objective/evaluator.h"

namespace rayfit {

/// A soft ball of a found object's bone, with all the rest drawn around it. Its moves are translations in the world;
/// without parallax, only those across the beam.
class Ball {
 public:
  /// `part` is a `Model::part` around `place`, and `drawn` holds the whole as `placed`.
  Ball(const Evaluator& whole, const Placed& placed, const Drawn& drawn, std::unique_ptr<Model> part,
       const Vec3& place);

  /// The moves that score best near none and, if it `looks_far`, anywhere within reach. The best is first.
  std::vector<Vec3> optima(double reach_mm, bool looks_far);
  /// On the finest level.
  std::vector<Quadratic> quadratics(std::span<const Vec3> moves);

 private:
  [[nodiscard]] Rigid moved(const Vec3& move) const { return Eigen::Translation3d(move) * pose_; }
  /// The best few moves that lie apart from each other and from none, on the judging level.
  std::vector<Vec3> peaks(double reach_mm);

  ObjectLog log_;
  std::unique_ptr<Model> part_;
  Rigid pose_;
  Vec3 centre_;
  Evaluator evaluator_;
  Eigen::Matrix3Xd directions_;
};

}  // namespace rayfit
