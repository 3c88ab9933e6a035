#include "core/base/filters.h"
#include "core/case/case_file.h"
#include "core/case/loaded_case.h"
#include "core/io/sample.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Registering : public OnDevice {
 protected:
  void expect_found(const KnownScene& known, const Settings& settings = {}, double mm = 0.4) {
    const Outcome outcome = Engine(device()).run(known.scene, settings);
    EXPECT_LT(known.error_mm(outcome), mm);
    EXPECT_TRUE(outcome.all_trusted()) << outcome.objects[0].reasons[0].text;
  }
};

TEST_P(Registering, FindsTheSample) {
  const LoadedCase sample = load_case(read_case(sample_case()));
  const Outcome outcome = Engine(device()).run(sample.scene, {});
  EXPECT_TRUE(is_near(outcome.objects[0].world_from_volume, sample.objects[0].truth.value(), 0.25, 0.2));
  EXPECT_TRUE(outcome.all_trusted());
}

TEST_P(Registering, AFixedObjectStaysAtItsStart) {
  KnownScene known(device(), PhantomKind::femur);
  const Rigid start = known.scene.objects[0].initial_pose.value();
  for (const bool is_fixed : {true, false}) {
    known.scene.objects[0].is_fixed = is_fixed;
    const Outcome outcome = Engine(device()).run(known.scene, {});
    EXPECT_EQ(outcome.objects[0].world_from_volume.isApprox(start), is_fixed);
    EXPECT_EQ(outcome.all_trusted(), !is_fixed);
  }
}

TEST_P(Registering, AStopWhileCamerasAreFittedKeepsThePoseThatWasReached) {
  KnownScene known(device(), PhantomKind::femur, 1, 10);
  for (View& view : known.scene.views) view.camera_kind = CameraKind::nominal;
  known.scene.views.pop_back();
  const std::stop_source stop;
  const auto stop_when_near = [&](const Step& step) {
    if (step.level >= 2) std::stop_source(stop).request_stop();
  };
  const Outcome outcome = Engine(device()).run(known.scene, {}, {stop.get_token(), stop_when_near});
  EXPECT_TRUE(outcome.objects[0].has(ReasonCode::stopped));
  EXPECT_EQ(outcome.objects[0].verdict, Verdict::doubtful);
  EXPECT_LT(known.error_mm(outcome), 4);
}

TEST_P(Registering, FindsASpineFromAVertebraAway) {
  KnownScene known(device(), PhantomKind::spine);
  known.scene.objects[0].initial_pose = known.truth * Eigen::Translation3d(0, 0, 29);
  expect_found(known, {}, 0.7);
}

TEST_P(Registering, NeedsNoStart) {
  KnownScene known(device(), PhantomKind::tibia);
  known.scene.objects[0].initial_pose.reset();
  expect_found(known);
}

TEST_P(Registering, NeedsNoStartWithOneView) {
  KnownScene known(device(), PhantomKind::femur);
  known.scene.objects[0].initial_pose.reset();
  known.scene.views.pop_back();
  EXPECT_LT(known.error_mm(Engine(device()).run(known.scene, {}, {.diagnose = false})), 0.5);
}

TEST_P(Registering, EveryOptimizerAndMetricConvergesAlone) {
  const KnownScene known(device(), PhantomKind::femur, 1, 2);
  for (const std::string& name : names_of<Optimizer>()) {
    SCOPED_TRACE(name);
    expect_found(known, {.optimizer = from_name<Optimizer>(name).value(), .search = Search::local});
  }
  for (const std::string& name : names_of<Metric>()) {
    const Settings settings{.metric = from_name<Metric>(name).value(), .search = Search::local};
    EXPECT_LT(known.error_mm(Engine(device()).run(known.scene, settings, {.diagnose = false})), 1) << name;
  }
}

TEST_P(Registering, RepeatsBitForBitWhateverRanBefore) {
  const KnownScene known(device(), PhantomKind::femur);
  Engine used(device());
  used.run(known.scene, {.seed = 5});
  EXPECT_EQ(used.run(known.scene, {}).objects[0].world_from_volume.matrix(),
            Engine(device()).run(known.scene, {}).objects[0].world_from_volume.matrix());
}

TEST_P(Registering, StopKeepsTheBestPoseAndDoesNotTrustIt) {
  const KnownScene known(device(), PhantomKind::femur);
  const std::stop_source source;
  const auto stop_when_fine = [&](const Step& step) { static_cast<void>(step.level == 2 && source.request_stop()); };
  const Outcome outcome = Engine(device()).run(known.scene, {}, {source.get_token(), stop_when_fine});
  EXPECT_TRUE(outcome.cancelled);
  EXPECT_EQ(outcome.objects[0].verdict, Verdict::doubtful);
  EXPECT_LT(known.error_mm(outcome), 1);
  EXPECT_TRUE(outcome.objects[0].has(ReasonCode::stopped));
  EXPECT_TRUE(Engine(device()).run(known.scene, {.time_budget_seconds = 1e-6}).objects[0].has(ReasonCode::out_of_time));
}

TEST_P(Registering, LockedAxesStayAsTheyStarted) {
  KnownScene known(device(), PhantomKind::femur);
  const Rigid start = motion_about(Vec3::Zero(), rotation_from_angles({0, 0, 4}), {3, -2, 4}) * known.truth;
  known.scene.objects[0].initial_pose = start;
  const auto turn_under = [&](Freedom freedom) {
    const Outcome outcome =
        Engine(device()).run(known.scene, {.search = Search::wide, .freedom = freedom}, {.diagnose = false});
    return Vec3(degrees(1) * step_between(start, outcome.objects[0].world_from_volume, Vec3::Zero()).tail<3>());
  };
  EXPECT_LT(turn_under(Freedom::translation).norm(), 1e-6);
  const Vec3 about_z = turn_under(Freedom::translation_rz);
  EXPECT_LT(about_z.head<2>().norm(), 1e-6);
  EXPECT_NEAR(about_z.z(), -4, 0.6);
  EXPECT_LT(turn_under(Freedom::in_plane).cross(known.scene.views[0].camera.axis()).norm(), 1e-6);
}

TEST_P(Registering, PoseOnABoundIsNotTrusted) {
  KnownScene known(device(), PhantomKind::femur);
  const Rigid start = Eigen::Translation3d(0, 0, 3) * known.truth;
  known.scene.objects[0].initial_pose = start;
  const Outcome outcome =
      Engine(device()).run(known.scene, {.search = Search::wide, .max_shift_mm = 2.5}, {.diagnose = false});
  EXPECT_LT(step_between(start, outcome.objects[0].world_from_volume, known.shape.centroid).head<3>().norm(), 2.5001);
  EXPECT_FALSE(outcome.all_trusted());
}

TEST_P(Registering, RawLoggedAndInvertedImagesNeedNoHint) {
  const KnownScene raw(device(), PhantomKind::pelvis);
  const std::array<float (*)(float), 3> codings{[](float v) { return 60000 - v; },
                                                [](float v) { return std::log(v + 1); },
                                                [](float v) { return 12 - std::log(v + 1); }};
  for (std::size_t first = 0; first < codings.size(); first += 2) {
    KnownScene known = raw;
    for (std::size_t i = first; i < first + 2; ++i) {
      View& view = known.scene.views[i - first];
      Image image = *view.image;
      if (i < codings.size()) std::ranges::transform(image.pixels, image.pixels.begin(), codings[i]);
      view.image = std::make_shared<Image>(image);
      view.intensity = resolve_intensity(image, std::nullopt, std::nullopt);
      view.polarity_is_guess = view.log_is_guess = true;
    }
    expect_found(known, {}, 0.5);
  }
}

TEST_P(Registering, FollowedObjectStillChecksAGuessedPolarity) {
  KnownScene known(device(), PhantomKind::femur, 1, 1);
  known.scene.objects.push_back(
      {"far away", known.scene.objects[0].volume, Eigen::Translation3d(0, 0, 400) * known.truth});
  known.scene.views[0].intensity = {Polarity::attenuation, false};
  known.scene.views[0].polarity_is_guess = known.scene.views[0].log_is_guess = true;
  Engine engine(device());
  const Outcome outcome = engine.begin(known.scene, {}, {{.opening = Plan::Opening::follow}, {}}).finish();
  EXPECT_EQ(outcome.views[0].intensity.polarity, Polarity::transmission);
  EXPECT_EQ(outcome.objects[0].verdict, Verdict::trusted);
}

TEST_P(Registering, MaskHidesADecoy) {
  KnownScene known(device(), PhantomKind::femur);
  for (View& view : known.scene.views) {
    Image spoiled = *view.image;
    Image mask(spoiled.width, spoiled.height, 1);
    for (int y = 0; y < 80; ++y) {
      for (int x = 0; x + 5 < spoiled.width; ++x) spoiled(x, y) = spoiled(x + 5, y);
      std::fill_n(mask.row(y), mask.width, 0);
    }
    view.image = std::make_shared<Image>(spoiled);
    view.mask = std::make_shared<Image>(mask);
  }
  const Outcome outcome = Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false});
  EXPECT_LT(known.error_mm(outcome), 0.6);
  for (View& view : known.scene.views) view.mask.reset();
  EXPECT_GT(known.error_mm(Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false})), 1.5);
}

TEST_P(Registering, SaysWhenTheFitOverrulesAGuessedPolarity) {
  KnownScene known(device(), PhantomKind::femur);
  View& view = known.scene.views[1];
  view.polarity_is_guess = true;
  EXPECT_THAT(Engine(device()).run(known.scene, {}).notes, testing::IsEmpty());
  view.intensity.polarity = opposite(view.intensity.polarity);
  EXPECT_THAT(Engine(device()).run(known.scene, {}).notes, testing::ElementsAre(testing::HasSubstr("fits as")));
}

TEST_P(Registering, RefinesACameraThatIsOffByOneDegreeAndFiveMm) {
  KnownScene known(device(), PhantomKind::pelvis);
  Camera& second = known.scene.views[1].camera;
  const Camera exact = second;
  second = second.moved(motion_about(Vec3::Zero(), rotation_from_angles({0.6, 0, 0.8}), {0, 3, 4}));
  const Outcome nominal = Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false});
  EXPECT_FALSE(nominal.all_trusted());
  EXPECT_TRUE(nominal.objects[0].has(ReasonCode::views_disagree));

  const Outcome refined = Engine(device()).run(known.scene, {.refine_cameras = true});
  EXPECT_TRUE(refined.all_trusted()) << refined.objects[0].reasons[0].text;
  EXPECT_EQ(refined.views[0].camera.projection(), known.scene.views[0].camera.projection());
  const Rigid& pose = refined.objects[0].world_from_volume;
  EXPECT_LT(projection_distance(pose, known.truth, known.shape, std::span(known.scene.views).first(1)), 0.5);
  for (const Vec3& point : known.shape.few_points()) {
    EXPECT_LT((refined.views[1].camera.project(pose * point) - exact.project(known.truth * point)).norm(), 0.7);
  }
}

RAYFIT_ON_BOTH_DEVICES(Registering);

}  // namespace
}  // namespace rayfit
