#pragma once

#include "core/objective/image_term.h"

namespace rayfit {

/// For blocks of any effect, under the default metric. Each view is cut into tiles, each with the affine camera that
/// the distortion has there. The device tells how each tile's score depends on a translation of its rays, and on their
/// rotation about the bone's depth. The chain rule takes the blocks' motions as even across a tile and straight along
/// its rays, so the derivatives are near, where the score is exact. Every evaluation has them all. One thread at a time
/// may use it.
class TiledViews final : public ImageTerm {
 public:
  /// How a deformation is drawn: along curved rays or, several times quicker, as the affine map that it is near each
  /// tile's bone.
  enum class Rays { curved, affine_by_tile };

  /// The projections, and a margin, are cut into about `tiles_across` squared tiles.
  TiledViews(std::vector<Evaluator*> objects, int tiles_across, Rays rays = Rays::curved)
      : ImageTerm(std::move(objects), Metric::patch_gradient), tiles_across_(tiles_across), rays_(rays) {}

  void set_level(int level, const State& state) override;
  [[nodiscard]] Evaluation evaluate(const State& state, Order /*order*/) const override;
  /// The Hessian is the estimate, and the tiles' scatter is pooled.
  [[nodiscard]] Information information(const State& state, const Evaluation& found) const override;

  struct TileMatch {
    int view = 0;
    Vec3 point;  ///< of its bone, in the volume
    Score score;
    std::size_t index = 0;  ///< among the level's tiles
  };
  [[nodiscard]] std::vector<TileMatch> matches(const Placement& placement) const;

 private:
  struct Tile : Region {
    /// Two points of its middle ray that straddle the bone, for `affine_by_tile`.
    std::optional<std::array<Vec3, 2>> bone;
  };
  struct Compared {
    std::vector<Shot> shots;
    std::vector<ScoreHessian> found;
  };

  [[nodiscard]] Shot shot_of(const Tile& tile, const Placement& placement) const;
  [[nodiscard]] Compared compare(const Placement& placement) const;
  /// Takes the pixels of a region's level to the stored ones.
  [[nodiscard]] Eigen::Affine2d stored_from_level(const Region& region) const;
  [[nodiscard]] Vec2 stored_middle(const Tile& tile) const;

  int tiles_across_;
  Rays rays_;
  std::vector<Tile> tiles_;  ///< by view, then by object
  /// The latest comparison with no curved rays, which its shots name wholly. It is often asked for again.
  mutable Compared latest_;
};

}  // namespace rayfit
