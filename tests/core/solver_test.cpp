#include "core/objective/tiled_views.h"
#include "core/objective/whole_views.h"
#include "core/registration/uncertainty.h"
#include "core/state/camera_blocks.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

constexpr SolverOptions kBothParts{kMiddle, kJudging, 6, kFinal};

class Solving : public OnDevice {};

TEST_P(Solving, SaysWhyItStopped) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  Random random(1);
  const State near = one.posed(perturbed_pose(known.truth, known.shape, 0.9, random));
  WholeViews images({&one.evaluator});
  const Summary ample = solve(images, near, {kFinest, kFinest, 0, kFinal});
  EXPECT_EQ(ample.stop, Stop::converged);
  EXPECT_LT(mean_distance(ample.pose(), known.truth, known.shape.points), 0.2);
  EXPECT_EQ(solve(images, near, {kFinest, kFinest, 0, Precision{.tolerance = 0.02, .most_evaluations = 4}}).stop,
            Stop::out_of_steps);
  EXPECT_EQ(solve(images, near, {.steps = 20}).stop, Stop::converged);
  EXPECT_EQ(solve(images, near, {.steps = 1}).stop, Stop::out_of_steps);
}

TEST_P(Solving, AGradientThatLeadsNowhereIsAFailureAndNoConvergence) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  struct Backwards final : ImageTerm {
    explicit Backwards(Evaluator& evaluator) : ImageTerm({&evaluator}, Metric::patch_gradient) {}
    void set_level(int /*level*/, const State& /*state*/) override {}
    [[nodiscard]] Evaluation evaluate(const State& state, Order /*order*/) const override {
      return {{static_cast<float>(-state.parameters().sum())}, {}, Vector::Constant(6, 5), Matrix::Identity(6, 6)};
    }
    [[nodiscard]] Information information(const State& /*state*/, const Evaluation& /*found*/) const override {
      return {};
    }
  } images(one.evaluator);
  EXPECT_EQ(solve(images, one.posed(known.truth), {.precision = kFinal}).stop, Stop::failed);
}

TEST_P(Solving, APriorFixesItsBlockAsFirmlyAsItIsSureAndAHeldBlockStays) {
  KnownScene known(device(), PhantomKind::femur);
  // The second camera is 1 mm off, along the axis that both views see.
  Camera& second = known.scene.views[1].camera;
  second = second.moved(Rigid(Eigen::Translation3d(0, 0, 1)));
  Evaluating shifted(device(), known);
  const auto correction_under = [&](const CameraErrors& errors, bool is_held = false) {
    State state = shifted.posed(known.truth);
    ParameterBlock& camera = state.add(std::make_shared<CameraBlock>(second, Vec3::Zero(), errors), 1);
    camera.is_held = is_held;
    camera.values[2] = is_held ? 0.25 : 0;
    WholeViews images({&shifted.evaluator});
    const Summary solution = solve(images, state, {.precision = kFinal});
    const double moved = solution.state.placement().world_from_camera_world[1].translation().z();
    return Vec2(moved, moved - (solution.pose() * known.truth.inverse()).translation().z());
  };
  // The first view hardly sees depth, so the two may also move together.
  EXPECT_NEAR(correction_under({5, 0.005})[1], -1, 0.2);
  EXPECT_NEAR(correction_under({0.005, 0.005})[0], 0, 0.05);
  EXPECT_NEAR(correction_under({.shift_mm = 0.2, .turn_degrees = 0.005, .is_bounded = true})[0], -0.4, 0.05);
  EXPECT_DOUBLE_EQ(correction_under({5, 0.005}, true)[0], 0.25);
}

TEST_P(Solving, APriorBetweenTwoBonesIsOneNewTerm) {
  // One view of a knee, whose tibia is guessed 12 mm too deep. The image hardly tells.
  KnownScene femur(device(), PhantomKind::femur);
  KnownScene tibia(device(), PhantomKind::tibia);
  femur.scene.views.pop_back();
  const Camera& camera = femur.scene.views[0].camera;
  femur.truth.pretranslate(Vec3(0, 0, 45));
  tibia.truth.pretranslate(Vec3(0, 0, -55));
  const std::array objects{femur.scene.objects[0], tibia.scene.objects[0]};
  Random random(1);
  femur.scene.views[0].image =
      std::make_shared<Image>(XraySimulator(device(), objects)
                                  .expose(camera, std::array{std::optional(femur.truth), std::optional(tibia.truth)},
                                          {.photons = 2000}, random));
  tibia.scene.views = femur.scene.views;
  Evaluating upper(device(), femur);
  Evaluating lower(device(), tibia);
  upper.evaluator.pyramid().set_others({{&lower.model, tibia.truth}});
  lower.evaluator.pyramid().set_others({{&upper.model, femur.truth}});
  const Rigid too_deep = Eigen::Translation3d(-12 * camera.source().normalized()) * tibia.truth;
  State state({femur.truth, too_deep}, 1);
  state.add(std::make_shared<PoseBlock>(upper.motion.chart(femur.truth, femur.scene.views)), 0);
  state.add(std::make_shared<PoseBlock>(lower.motion.chart(too_deep, femur.scene.views)), 1);

  const Vec3 in_femur = femur.truth.inverse() * Vec3::Zero();
  const Vec3 in_tibia = tibia.truth.inverse() * Vec3::Zero();
  const auto gap_of = [&](const Placement& placement) -> Vec3 {
    return placement.world_from_volume[0] * in_femur - placement.world_from_volume[1] * in_tibia;
  };
  const auto gap_and_its_deviation = [&] {
    WholeViews images({&upper.evaluator, &lower.evaluator});
    const Summary solution = solve(images, state, kBothParts);
    const Linearisation near(solution.state, femur.scene.views);
    const Matrix by_parameters =
        solution.pose(0).linear() * near.of_point(0, in_femur) - solution.pose(1).linear() * near.of_point(1, in_tibia);
    return Vec2(gap_of(solution.state.placement()).norm(),
                std::sqrt(congruent(by_parameters, covariance_of(images, solution)).trace()));
  };
  const Vec2 apart = gap_and_its_deviation();

  constexpr double kPlayMm = 0.1;
  state.priors.emplace_back([&](const Placement& placement) -> Vector { return gap_of(placement) / kPlayMm; });
  const Vec2 jointed = gap_and_its_deviation();

  EXPECT_LT(jointed.maxCoeff(), 3 * kPlayMm);
  EXPECT_GT(apart.minCoeff(), 6 * kPlayMm);
}

TEST_P(Solving, TheCovarianceReachesAFarPointThroughItsLever) {
  const KnownScene known(device(), PhantomKind::femur);
  State state({known.truth}, 2);
  const Vec3 centre = known.truth * known.shape.centroid;
  state.add(std::make_shared<PoseBlock>(Chart{known.shape.centroid, Mat6::Identity()}), 0);
  const Linearisation near(state, known.scene.views);
  const Matrix turn_about_z = Vec6(0, 0, 0, 0, 0, 1e-4).asDiagonal();
  EXPECT_TRUE(pose_covariance(near, turn_about_z, 0, centre + Vec3(0, 0, 200)).isApprox(turn_about_z, 1e-4));
  EXPECT_TRUE(pose_covariance(near, turn_about_z, 0, centre + Vec3(200, 0, 0))
                  .diagonal()
                  .isApprox(Vec6(0, 4, 0, 0, 0, 1e-4), 1e-4));
}

RAYFIT_ON_BOTH_DEVICES(Solving);

}  // namespace
}  // namespace rayfit
