#include "core/geometry/triangulation.h"
#include "core/image/undistortion.h"

#include "core/registration/points.h"
#include "core/registration/uncertainty.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class SelfCalibration : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    known_.emplace(device(), PhantomKind::pelvis);
    for (const Vec3& point : known().shape.few_points())
      known().scene.objects[0].points[std::to_string(known().scene.objects[0].points.size())] = point;
    true_views_ = known().scene.views;
  }

  KnownScene& known() { return known_.value(); }
  /// The phantom is so coarse that its outermost points are not known to 2 mm.
  Outcome run(double max_error_mm = 3) {
    return Engine(device()).run(known().scene, {.search = Search::wide, .max_error_mm = max_error_mm},
                                {.diagnose = false});
  }

  /// Of the points from their true rays, as a mean in mm. `ideal_of` takes a stored pixel to the true camera's.
  double error_mm(const Outcome& outcome, const std::function<Vec2(const Vec2&)>& ideal_of = std::identity()) {
    double sum = 0;
    for (const auto& [label, point] : outcome.objects[0].points) {
      for (std::size_t view = 0; view < point.pixels.size(); ++view) {
        const Camera& camera = true_views_[view].camera;
        sum += SightLine{camera.source(), camera.ray(ideal_of(point.pixels[view])).normalized()}
                   .offset_of(known().truth * known().scene.objects[0].points.at(label))
                   .norm();
      }
    }
    return sum / static_cast<double>(outcome.objects[0].points.size() * outcome.views.size());
  }

 private:
  std::optional<KnownScene> known_;
  std::vector<View> true_views_;
};

TEST_P(SelfCalibration, NominalOnesAreFittedAndAHeadersAreRetriedSo) {
  View& side = known().scene.views[1];
  Mat3 detector;
  detector << 1.025, 0, 1, 0, 1.025, -4, 0, 0, 1;
  side.camera = Camera(
      detector *
          side.camera.moved(motion_about(Vec3::Zero(), rotation_from_angles({2, -1.5, 1}), {5, -4, 8})).projection(),
      160, 160);
  const Outcome as_exact = run();
  EXPECT_FALSE(as_exact.all_trusted());
  EXPECT_GT(error_mm(as_exact), 2);

  for (View& view : known().scene.views) view.may_be_nominal = true;
  const Outcome retried = run();
  EXPECT_TRUE(retried.all_trusted());
  EXPECT_LT(error_mm(retried), 0.4);
  EXPECT_THAT(retried.notes, testing::Contains(testing::HasSubstr("nominal")));
  EXPECT_TRUE(retried.objects[0].has(ReasonCode::cameras_fitted));

  const Outcome strict = run(0.9 * retried.objects[0].error_bound_mm());
  EXPECT_FALSE(strict.all_trusted());
  EXPECT_LT(error_mm(strict), 0.4) << "the better of two doubtful outcomes is kept";
}

TEST_P(SelfCalibration, ANominalOneThatIsFarOffIsDoubted) {
  for (View& view : known().scene.views) view.camera_kind = CameraKind::nominal;
  View& side = known().scene.views[1];
  side.camera = side.camera.moved(motion_about(Vec3::Zero(), rotation_from_angles({0, 0, 25})));
  EXPECT_TRUE(run().objects[0].has(ReasonCode::camera_far_off));
}

TEST_P(SelfCalibration, ADistortionIsFittedOnlyWhereThereIsOne) {
  for (View& view : known().scene.views) view.fits_distortion = true;
  const Outcome flat = run();
  EXPECT_TRUE(flat.all_trusted());
  EXPECT_FALSE(flat.views[0].distortion || flat.views[1].distortion);

  // Undoing this one makes a pincushion with a twist.
  Distortion::Coefficients cubic = Distortion::Coefficients::Zero();
  cubic.middleCols<4>(6) << 0.09, -0.04, 0.09, -0.04, 0.04, 0.09, 0.04, 0.09;
  const Distortion reverse(160, 160, cubic);
  const auto ideal_of = [&](const Vec2& pixel) { return reverse.stored(pixel); };
  for (View& view : known().scene.views) view.image = std::make_shared<Image>(Undistortion(reverse).apply(*view.image));
  const Outcome warped = run();
  EXPECT_TRUE(warped.all_trusted());
  EXPECT_LT(error_mm(warped, ideal_of), 0.5);

  for (View& view : known().scene.views) view.fits_distortion = false;
  EXPECT_GT(error_mm(run(), ideal_of), 0.7);
}

TEST_P(SelfCalibration, ProgressComesOnlyOnTheCallersThread) {
  for (View& view : known().scene.views) view.camera_kind = CameraKind::nominal;
  std::vector<std::thread::id> threads;
  const Outcome outcome = Engine(device()).run(
      known().scene, {}, {.progress = [&](const Step&) { threads.push_back(std::this_thread::get_id()); }});
  EXPECT_THAT(threads, testing::Each(std::this_thread::get_id()));
  EXPECT_EQ(threads.size(), outcome.history.size());
}

TEST_P(SelfCalibration, ARefinedCameraStaysWithinItsBoundsAndSaysSo) {
  Camera& side = known().scene.views[1].camera;
  side = side.moved(Rigid(Eigen::Translation3d(0, 0, 4)));
  const auto refined = [&](double bound_mm) {
    return Engine(device()).run(known().scene, {.refine_cameras = true, .camera_shift_mm = bound_mm, .max_error_mm = 3},
                                {.diagnose = false});
  };
  const Outcome bounded = refined(1);
  EXPECT_TRUE(bounded.objects[0].has(ReasonCode::camera_on_bound));
  EXPECT_LT((bounded.views[1].camera.project(Vec3::Zero()) - side.project(Vec3::Zero())).norm(), 1.5);
  EXPECT_THAT(refined(10).objects[0].codes(), testing::ElementsAre("checks-passed", "weak-depth"));
}

TEST_P(SelfCalibration, ARunThatStopsBeforeItsCamerasAreRefinedIsNotTrusted) {
  std::stop_source stopper;
  const auto stop_at_cameras = [&](const Step& step) {
    if (step.stage == "cameras") stopper.request_stop();
  };
  const Outcome outcome =
      Engine(device()).run(known().scene, {.refine_cameras = true}, {stopper.get_token(), stop_at_cameras});
  EXPECT_TRUE(outcome.objects[0].has(ReasonCode::stopped));
  EXPECT_FALSE(outcome.all_trusted());
  EXPECT_LT(known().error_mm(outcome), 0.5);
}

TEST_P(SelfCalibration, RivalsOfAnEarlierSearchStillCount) {
  // A second copy of the bone lies farther off than any probe looks.
  KnownScene twins(device(), PhantomKind::tibia);
  const Rigid other = Eigen::Translation3d(45, 40, 0) * twins.truth;
  const std::array objects{twins.scene.objects[0], twins.scene.objects[0]};
  Random random(1);
  for (View& view : twins.scene.views) {
    view.image = std::make_shared<Image>(
        XraySimulator(device(), objects)
            .expose(view.camera, std::array{std::optional(twins.truth), std::optional(other)}, {}, random));
  }
  twins.scene.objects[0].initial_pose = twins.truth;
  const auto has_rival = [&](std::vector<Rigid> rivals) {
    const Plan plan{.opening = Plan::Opening::follow, .rivals = std::move(rivals)};
    return Engine(device())
        .begin(twins.scene, {}, {plan}, {.diagnose = false})
        .finish()
        .objects[0]
        .has(ReasonCode::close_rival);
  };
  EXPECT_FALSE(has_rival({}));
  EXPECT_TRUE(has_rival({other}));
  twins.scene.objects[0].initial_pose.reset();
  const auto ratio = [&](bool refines) {
    return Engine(device())
        .run(twins.scene, {.refine_cameras = refines}, {.diagnose = false})
        .objects[0]
        .evidence.rival_ratio;
  };
  EXPECT_GT(ratio(false), 0.6);
  EXPECT_NEAR(ratio(true), ratio(false), 0.1);
}

RAYFIT_ON_BOTH_DEVICES(SelfCalibration);

TEST(Radius, HoldsNineteenOfTwentyErrorsOfAnyShape) {
  Random random(1);
  for (const Vec3& deviations : {Vec3(1, 1, 1), Vec3(2, 2, 0), Vec3(3, 0.5, 0.2)}) {
    const double radius = radius_of(deviations.cwiseAbs2().asDiagonal());
    int held = 0;
    for (int i = 0; i < 10'000; ++i)
      held += random_normal_vector(random).cwiseProduct(deviations).norm() < radius ? 1 : 0;
    EXPECT_NEAR(held, 9500, 120);
  }
}

TEST(Radius, ACovarianceThatIsNoNumberIsVast) {
  EXPECT_GT(radius_of(Mat3::Constant(NAN)), 100);
  EXPECT_GT(intervals_of(Mat6::Constant(NAN), Vec3::Zero(), awkward_camera(Vec3::Zero()), 0).across_mm, 100);
}

TEST(Triangulation, LeansToTheSurerLineAndNeedsParallax) {
  const SightLine along_x{{-500, 0, 1}, Vec3::UnitX()};
  const SightLine along_y{{0, -500, -1}, Vec3::UnitY()};
  const std::array variances{1.0, 3.0};
  const Crossing crossing = triangulate(std::array{along_x, along_y}, variances).value();
  EXPECT_TRUE(crossing.place.isApprox(Vec3(0, 0, 0.5)));
  EXPECT_TRUE(crossing.covariance.diagonal().isApprox(Vec3(3, 1, 0.75)));
  EXPECT_FALSE(triangulate(std::array{along_x, along_x}, variances));
  EXPECT_FALSE(triangulate(std::array{along_x, SightLine{along_y.source, -along_y.direction}}, variances));
}

}  // namespace

}  // namespace rayfit
