#pragma once

#include "core/objective/problem.h"

namespace rayfit {

/// A problem whose blocks may be local, under the default metric. Each view is cut into tiles, each with the affine
/// camera that the distortion has there. The device tells how each tile's score depends on a shift of its rays, and on
/// their turn about the bone's depth. The chain rule takes the blocks' motions as even across a tile and straight along
/// its rays, so the derivatives are near, where the score is exact.
class TiledProblem final : public Problem {
 public:
  /// How a bend is drawn: along curved rays or, several times quicker, as the affine map that it is near each tile's
  /// bone.
  enum class Bends { curved, affine_by_tile };

  /// The shadows are cut into about `tiles_across` squared tiles.
  TiledProblem(std::vector<Evaluator*> objects, std::vector<Rigid> poses, ParameterBlocks blocks, int tiles_across,
               Bends is_deformable = Bends::curved);

  /// It must be called before the first evaluation. The tiles cover the shadows at `parameters`, and a margin.
  void set_level(int level, const Vector& parameters);

  struct TileMatch {
    int view = 0;
    Vec3 place;  ///< of its bone, in the volume
    Score score;
    std::size_t index = 0;  ///< among the level's tiles
  };
  /// With no bend, as `set_level` found them for `affine_by_tile`.
  [[nodiscard]] std::vector<TileMatch> unbent_matches() const;
  [[nodiscard]] std::vector<TileMatch> matches_at(const Vector& parameters) const;

  struct Detail : Evaluation {
    std::vector<Score> by_view;
    double firmness = 0;  ///< the curvature for a shift of all shadows by 1 mm
    double scatter = 0;   ///< the tiles' squared slopes for that shift, added up
  };
  [[nodiscard]] Detail detail(const Vector& parameters) const;
  [[nodiscard]] Evaluation evaluate(const Vector& parameters, Order /*order*/) const override {
    return detail(parameters);
  }

  /// How the parameters move the rays within the objects, near one placement.
  class Linearisation {
   public:
    Linearisation(const TiledProblem& problem, const Vector& parameters);

    [[nodiscard]] const Placement& placement() const { return placement_; }
    /// For the ray of a view that passes a place of an object's bent frame: each parameter's motion of it there, in mm.
    [[nodiscard]] Eigen::Matrix3Xd motions(std::size_t object, int view, const Vec3& place,
                                           std::optional<Vec2> stored_pixel = std::nullopt) const;
    [[nodiscard]] Vec3 source(std::size_t object, int view) const;

   private:
    const TiledProblem& problem_;
    Placement placement_;
    std::vector<Affine> volume_from_camera_world_;  ///< by term
    std::vector<std::vector<std::pair<int, Mat34>>>
        velocities_;  ///< by term, for each parameter that is not local and moves it
  };

 private:
  struct Tile {
    std::size_t term;
    Window window;
    std::optional<std::array<Vec3, 2>>
        bone;  ///< two places of its middle ray that straddle the bone, for `affine_by_tile`
  };

  [[nodiscard]] Shot shot_of(const Tile& tile, const Placement& placement) const;
  [[nodiscard]] std::vector<Shot> shots_at(const Placement& placement) const;
  /// By tile. `placement` gives the bends.
  [[nodiscard]] std::vector<ScoreHessian> compare(std::span<const Shot> shots, const Placement& placement) const;
  /// Takes the pixels of a term's level to the stored ones.
  [[nodiscard]] Mat3 stored_from_level(const Term& term) const;

  int tiles_across_;
  Bends bends_;
  std::vector<Tile> tiles_;
  std::vector<ScoreHessian> unbent_;  ///< by tile
  Vector unbent_parameters_;
};

}  // namespace rayfit
