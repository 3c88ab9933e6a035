#include "core/tracking/follower.h"

#include "core/workflow/live/pairing.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Following : public OnDevice {
 protected:
  /// The same scene, but for a little noise of its own.
  static Scene renewed(Scene scene, int seed) {
    for (View& view : scene.views) {
      Image image = *view.image;
      image.pixels[0] += static_cast<float>(seed);
      view.image = std::make_shared<Image>(std::move(image));
    }
    return scene;
  }
};

TEST_P(Following, AFilmIsFollowedButANewShotIsSought) {
  Engine engine(device());
  const KnownScene known(device(), PhantomKind::femur);
  Follower follower(engine, {});
  EXPECT_TRUE(follower.follow(0, known.scene).stages.contains("near search"));
  const Outcome next = follower.follow(0.1, renewed(known.scene, 1));
  EXPECT_TRUE(next.all_trusted());
  EXPECT_FALSE(next.stages.contains("near search"));
  const Outcome shot = follower.follow(5, renewed(known.scene, 2));
  EXPECT_LT(known.error_mm(shot), 1);
  EXPECT_TRUE(shot.stages.contains("near search"));
}

TEST_P(Following, AFrameAtALowDoseIsNotBlankButNoiseIs) {
  Engine engine(device());
  Scene scene = KnownScene(device(), PhantomKind::femur).scene;
  scene.views.pop_back();
  Random random(0);
  for (const float contrast : {0.0F, 3.0F}) {
    Image image = *scene.views[0].image;
    for (int i = 0; i < std::ssize(image.pixels); ++i)
      image.pixels[i] =
          std::normal_distribution<float>(100)(random) + (i % image.width > image.width / 2 ? contrast : 0);
    scene.views[0].image = std::make_shared<Image>(image);
    EXPECT_EQ(Follower(engine, {.search = Search::local}).follow(0, scene).stages.empty(), contrast == 0);
  }
}

TEST_P(Following, AFrozenFrameIsTrustedOnceThoughAnotherObjectIsStillSought) {
  Engine engine(device());
  Scene scene = KnownScene(device(), PhantomKind::femur).scene;
  Object gone = scene.objects[0];
  gone.name = "gone";
  gone.initial_pose = Eigen::Translation3d(900, 900, 900) * gone.initial_pose.value();
  scene.objects.push_back(gone);
  Follower follower(engine, {.search = Search::local});
  EXPECT_EQ(follower.follow(0, scene).objects[0].verdict, Verdict::trusted);
  const Scene frozen = renewed(scene, 1);
  int trusted = 0;
  for (int k = 1; k < 30; ++k) {
    const Outcome outcome = follower.follow(0.2 * k, frozen, {.is_overtaken = [k] { return k % 4 != 0; }});
    trusted += outcome.objects[0].verdict == Verdict::trusted ? 1 : 0;
  }
  EXPECT_EQ(trusted, 1);
}

RAYFIT_ON_BOTH_DEVICES(Following);

TEST(Pairing, ExposuresAMomentApartBelongTogetherUnlessFramesFollowAsFast) {
  int warnings = 0;
  Pairing pairing({"a", "b"}, [&](const Diagnostic&) { ++warnings; });
  const auto add = [&](std::size_t view, double seconds) {
    return pairing.add(view, {.key = std::to_string(seconds), .exposed = seconds});
  };
  EXPECT_FALSE(add(0, 10));
  EXPECT_EQ(add(1, 10.5).value().assumptions.size(), 1);
  EXPECT_FALSE(add(0, 11));
  EXPECT_THROW(add(0, 11), InputError);
  EXPECT_EQ(warnings, 0);
  EXPECT_FALSE(add(1, 11.5));
  EXPECT_EQ(warnings, 1);
}

TEST(FrameRate, IsNotLoweredByALongPause) {
  const std::array seconds{0.0, 0.1, 0.2, 0.4, 600.0, 600.1};
  EXPECT_NEAR(rate_of(ticks_of(seconds), seconds), 10, 1e-6);
}

TEST(Tolerance, AFirstPoseFromOneViewHasNoDepthForAnotherBeam) {
  const Camera front = Camera::from_detector({0, 0, -700}, {0, 0, 300}, Vec3::UnitX(), Vec3::UnitY(), 9, 9);
  const Camera side = Camera::from_detector({-700, 0, 0}, {300, 0, 0}, Vec3::UnitY(), Vec3::UnitZ(), 9, 9);
  const Case input{.objects = {{"bone"}}};
  const LoadedCase loaded{.scene = {{{"bone"}}, {{"ap", front}}}};
  Warnings warnings;
  ToleranceWatch watch({"first", 2, 1}, input, loaded, warnings);
  const auto position_at = [&](const Vec3& shift, const Camera& camera) {
    ObjectOutcome found{{Verdict::trusted}, "bone", Rigid(Eigen::Translation3d(shift))};
    found.evidence = {.uncertainty = Uncertainty{.centre = shift}, .bound = ErrorBound{0.5}, .depth_is_weak = true};
    return watch.measure(0, input, loaded, {{found}, {{camera}}}).at(0).position;
  };
  EXPECT_EQ(position_at({0, 0, 0}, front), Position::within_across_beam);
  EXPECT_EQ(position_at({1.2, 0, 0}, front), Position::within_across_beam);
  EXPECT_EQ(position_at({1.4, 0, 0}, front), Position::unknown);
  EXPECT_EQ(position_at({0, 0, 0}, side), Position::unknown);
  EXPECT_EQ(position_at({0, 0, 5}, side), Position::unknown);
  EXPECT_EQ(position_at({0, 3, 0}, side), Position::outside);
}

TEST(Tolerance, IsKeptOnlyWithTheErrorAddedAndOneViewSeesNoDepth) {
  const Camera camera = Camera::from_detector({0, 0, -700}, {0, 0, 300}, Vec3::UnitX(), Vec3::UnitY(), 9, 9);
  const Case input{.objects = {{"bone"}}};
  const LoadedCase loaded{.scene = {{{"bone", nullptr, Rigid::Identity()}}, {{"ap", camera}}}};
  Warnings warnings;
  ToleranceWatch watch({"initial", 2, 1}, input, loaded, warnings);
  const auto said_of = [&](const Vec3& shift, bool has_depth = true, Verdict verdict = Verdict::trusted) {
    ObjectOutcome found{{verdict}, "bone", Rigid(Eigen::Translation3d(shift))};
    found.evidence = {
        .uncertainty = Uncertainty{.centre = shift}, .bound = ErrorBound{0.5}, .depth_is_weak = !has_depth};
    const Deviation own = watch.measure(0, input, loaded, {{found}, {{camera}}}).at(0);
    return name_of(own.position) + " " + own.event();
  };
  EXPECT_EQ(said_of({1.4, 0, 0}), "within ");
  EXPECT_EQ(said_of({9, 0, 0}, true, Verdict::doubtful), "unknown ");
  EXPECT_EQ(said_of({0, 0, 2.1}), "outside left");
  EXPECT_EQ(said_of({1.6, 0, 0}), "unknown ");
  EXPECT_EQ(said_of({2.1, 0, 0}), "outside ");
  EXPECT_EQ(said_of({0, 0, 9}, false), "within-across-beam returned");
  EXPECT_FALSE(ToleranceWatch({}, input, loaded, warnings).is_set());
}

}  // namespace
}  // namespace rayfit
