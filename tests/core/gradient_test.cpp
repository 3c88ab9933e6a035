#include "core/backend/opacity.h"
#include "core/backend/ray_motion.h"
#include "core/objective/whole_views.h"
#include "core/state/camera_blocks.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// Any affine map of one view's rays, which is all twelve of the motions by which a device differentiates.
class AffineRaysBlock final : public Parameterisation {
 public:
  [[nodiscard]] int size() const override { return kRayMotions; }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override {
    constexpr double kRadiusMm = 30;
    Mat34 change(values.data());
    change.leftCols<3>() /= kRadiusMm;
    placement.world_from_camera_world[owner].affine() += change;
  }
};

/// A little off the truth, where the score is steep.
Rigid on_the_slope(const KnownScene& known, double pixel_mm) {
  Random random(3);
  return perturbed_pose(known.truth, known.shape, 0.8 * pixel_mm, random);
}

/// How far the analytic gradient is from central differences, over its length. A short difference meets rounding and a
/// long one meets bends, each metric at its own length, so the best of a few counts.
double gradient_error(Evaluating& one, const Rigid& pose, int level, Metric metric = Metric::patch_gradient) {
  State state = one.posed(pose);
  state.add(std::make_shared<CameraBlock>(one.evaluator.views()[0].camera, Vec3::Zero(), CameraErrors{1, 1}), 0);
  state.add(std::make_shared<AffineRaysBlock>(), 1);
  WholeViews images({&one.evaluator}, metric);
  images.set_level(level, state);
  const Vector at = Vector::Constant(state.size(), 0.05 * images.pixel_mm());
  const auto evaluate = [&](const Vector& parameters) {
    state.set_parameters(parameters);
    return images.evaluate(state, ImageTerm::Order::gradient);
  };
  double least = 1;
  for (const double pixels : {0.001, 0.003, 0.01, 0.03}) {
    Vector numeric(state.size());
    for (int k = 0; k < state.size(); ++k) {
      const Vector step = pixels * images.pixel_mm() * Vector::Unit(state.size(), k);
      numeric[k] = (evaluate(at + step).score.value - evaluate(at - step).score.value) / (2 * step[k]);
    }
    least = std::min(least, (evaluate(at).gradient - numeric).norm() / numeric.norm());
  }
  return least;
}

constexpr double kGradientTolerance = 0.02;

class Gradient : public OnDevice {};

TEST_P(Gradient, OfEveryMetricMatchesFiniteDifferencesWithAndWithoutBackground) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  for (const bool has_background : {false, true}) {
    if (has_background)
      one.evaluator.pyramid().set_others({{&one.model, Eigen::Translation3d(15, 9, 20) * known.truth}});
    for (const std::string& name : names_of<Metric>()) {
      const Metric metric = from_name<Metric>(name).value();
      // A histogram bends sharply wherever a pixel enters an empty bin.
      const double tolerance = metric == Metric::mutual_information ? 0.12 : kGradientTolerance;
      for (const int level : {kMiddle, kFinest}) {
        const Rigid pose = on_the_slope(known, one.evaluator.pixel_mm(level));
        EXPECT_LT(gradient_error(one, pose, level, metric), tolerance)
            << name << " on level " << level << (has_background ? " with background" : "");
      }
    }
  }
}

TEST_P(Gradient, HoldsForASourceThatTravelsEitherWay) {
  KnownScene known(device(), PhantomKind::femur);
  const XraySimulator simulator(device(), known.scene.objects);
  Random random(1);
  const Rigid tilt(rotation_from_angles({20, 10, 15}));
  known.scene.views[0].camera =
      slot_camera({-60, 0, 60}, {0.8, 0, 0}, {0, 0, -0.8}, {0, -300, 0}, 150, 150).moved(tilt);
  known.scene.views[1].camera = slot_camera({0, -60, 60}, {0, 0, -0.8}, {0, 0.8, 0}, {300, 0, 0}, 150, 150).moved(tilt);
  for (View& view : known.scene.views)
    view.image =
        std::make_shared<Image>(simulator.expose(view.camera, std::array{std::optional(known.truth)}, {}, random));
  Evaluating one(device(), known);
  EXPECT_LT(gradient_error(one, on_the_slope(known, one.evaluator.pixel_mm(kJudging)), kJudging), kGradientTolerance);
}

TEST_P(Gradient, HoldsForMetalOfAnyOpacity) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  const Rigid pose = on_the_slope(known, one.evaluator.pixel_mm(kJudging));
  const float unsaturated = one.evaluator.scores(kJudging, std::array{pose})[0].value;
  for (const float opacity : {0.03F, 0.3F}) {
    one.evaluator.pyramid().set_opacity(kJudging, opacity);
    EXPECT_NE(one.evaluator.scores(kJudging, std::array{pose})[0].value, unsaturated);
    // A silhouette bends the score so sharply that differences only come near. The next test is exact.
    EXPECT_LT(gradient_error(one, pose, kJudging), 0.05) << opacity;
  }
}

TEST(Saturation, ScalesEveryDerivativeOfAPixelByTheLightThatPasses) {
  constexpr float kOpacity = 0.2F;
  const Shot shot{.source = {-90, 40, -300}, .corner = {0.4F, -0.1F, 1}, .gram = {1, 0.1F, 0.2F, 2, 0, 1.5F}};
  const auto gradient_of = [&](const RaySums<true>& planes, float by_pixel) {
    std::array<float, kRayMotions> gradient{};
    add_pixel_gradient<float>(shot, {shot, {50, 50, 50}, 0, 0}, planes, by_pixel, gradient);
    return gradient;
  };
  const RaySums<true> linear{7, 0.5F, -0.3F, 2, 1};
  const auto is_expected = testing::Pointwise(testing::FloatNear(1e-4F), gradient_of(linear, std::exp(-kOpacity * 7)));
  RaySums<true> saturated = linear;
  saturate(kOpacity, shot, make_ray(shot, {50, 50, 50}, 0, 0, false), saturated);
  EXPECT_THAT(gradient_of(saturated, 1), is_expected);
  saturated[kByColumnSlope] = std::exp(-kOpacity * 7) * linear[kByColumnSlope];
  EXPECT_THAT(gradient_of(saturated, 1), testing::Not(is_expected));
}

TEST_P(Gradient, HoldsAlongEachMarchingAxisOfAShearedVolume) {
  KnownScene known(device(), PhantomKind::femur);
  const Volume stored = *known.scene.objects[0].volume;
  for (int turns = 0; turns < 3; ++turns) {
    // The same bone, a little sheared, with its axes stored in another order.
    const Size3 order{turns, (turns + 1) % 3, (turns + 2) % 3};
    Volume volume = stored;
    for (int k = 0; k < 3; ++k) {
      volume.size[k] = stored.size[order[k]];
      volume.volume_from_voxel.linear().col(k) = stored.volume_from_voxel.linear().col(order[k]);
    }
    volume.volume_from_voxel.linear()(0, 2) += 0.01;
    for (int i = 0; i < std::ssize(stored.voxels); ++i) {
      const Size3 at{i % stored.size[0], i / stored.size[0] % stored.size[1], i / stored.size[0] / stored.size[1]};
      volume.voxels[voxel_index(volume.size, at[order[0]], at[order[1]], at[order[2]])] = stored.voxels[i];
    }
    known.scene.objects[0].volume = std::make_shared<Volume>(volume);
    Evaluating one(device(), known);
    EXPECT_LT(gradient_error(one, on_the_slope(known, 1), kJudging), kGradientTolerance) << turns;
  }
}

TEST_P(Gradient, OfAPopulationIsThatOfTheNloptLoopAndItsHessianIsTheBasins) {
  const KnownScene known(device(), PhantomKind::pelvis);
  Evaluating one(device(), known);
  const Rigid pose = on_the_slope(known, one.evaluator.pixel_mm(kMiddle));
  const Chart chart = one.motion.chart(pose, one.evaluator.views());
  WholeViews images({&one.evaluator});
  images.set_level(kMiddle, one.posed(pose));
  const Quadratic found = one.evaluator.quadratics(kMiddle, std::array{Probe{.pose = pose, .pivot = chart.pivot}})[0];
  const Vector expected = images.evaluate(one.posed(pose), ImageTerm::Order::gradient).gradient;
  EXPECT_TRUE(Vec6(chart.basis.transpose() * found.gradient).isApprox(Vec6(expected), 1e-3));

  // At the top, the estimate should foretell the fall a third of a pixel away, within a factor of two.
  const Mat6 hessian =
      one.evaluator.quadratics(kMiddle, std::array{Probe{.pose = known.truth, .pivot = chart.pivot}})[0].hessian;
  for (int k = 0; k < 6; ++k) {
    const Vec6 step = one.evaluator.pixel_mm(kMiddle) / 3 * Vec6::Unit(k);
    const std::vector<Score> scores = one.evaluator.scores(
        kMiddle, std::array{chart.moved(known.truth, -step), known.truth, chart.moved(known.truth, step)});
    const double foretold = (chart.basis * step).dot(hessian * chart.basis * step);
    EXPECT_THAT((2 * scores[1].value - scores[0].value - scores[2].value) / foretold,
                testing::AllOf(testing::Gt(0.4), testing::Lt(1.6)))
        << k;
  }
}

RAYFIT_ON_BOTH_DEVICES(Gradient);

TEST(GradientCheck, SeesAnyOneForgottenTermAcrossTheBeam) {
  AlteredDevice device;
  const KnownScene known(device, PhantomKind::femur);
  Evaluating one(device, known);
  const Rigid pose = on_the_slope(known, one.evaluator.pixel_mm(kMiddle));
  EXPECT_LT(gradient_error(one, pose, kMiddle), kGradientTolerance);
  for (const int motion : {1, 3, 5, 7}) {
    device.forgotten_motion = motion;
    EXPECT_GT(gradient_error(one, pose, kMiddle), kGradientTolerance) << motion;
  }
}

}  // namespace
}  // namespace rayfit
