#include "core/tracking/follower.h"

#include "core/workflow/live/tolerance.h"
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

RAYFIT_ON_BOTH_DEVICES(Following);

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
    const Deviation own = watch.measure(input, loaded, {{found}, {{camera}}}).at(0);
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
