#include "core/base/filters.h"
#include "core/base/parallel.h"
#include "core/tracking/follower.h"
#include "core/tracking/tracker.h"
#include "tests/core/support.h"

// Short runs along each path on which threads share something. They are for ThreadSanitizer.

namespace rayfit {
namespace {

class Threads : public testing::Test {
 protected:
  Verdict verdict() {
    return engine
        .run(known.scene, {.search = Search::local}, {.progress = [this](const Step&) { ++steps; }, .diagnose = false})
        .objects[0]
        .verdict;
  }

  AlteredDevice device;
  Engine engine{device};
  KnownScene known{device, PhantomKind::femur, 1, 2};
  int steps = 0;
};

TEST_F(Threads, ProbeBesideTheRefinementOfAnImplant) {
  Volume implant = *known.scene.objects[0].volume;
  for (float& voxel : implant.voxels) voxel = voxel > 0.05F * implant.highest ? 1 : 0;
  implant.highest = 1;
  implant.material = Material::metal;
  known.scene.objects[0].volume = std::make_shared<Volume>(implant);
  const std::array<Object, 1> exposed{known.scene.objects[0]};
  for (View& view : known.scene.views) {
    view.image = std::make_shared<Image>(Renderer(device, exposed, Tissue::all).draw(view.camera, 0, known.truth));
    view.intensity = {Polarity::attenuation, false};
  }
  EXPECT_NE(verdict(), Verdict::failed);
}

TEST_F(Threads, FitViewsAndOpeningsSideBySide) {
  for (View& view : known.scene.views) view.camera_kind = CameraKind::nominal;
  known.scene.objects[0].is_deformable = true;
  EXPECT_NE(verdict(), Verdict::failed);
  EXPECT_GT(steps, 0);
}

TEST_F(Threads, MatchPlacesSideBySide) {
  known.scene.objects[0].points = {{"a", known.shape.points[0]}, {"b", known.shape.points[1]}};
  EXPECT_EQ(engine.run(known.scene, {.search = Search::local}).objects[0].evidence.places.size(), 2);
}

TEST_F(Threads, FitScrewsSideBySide) {
  const Segment path{known.shape.centroid - Vec3(12, 8, 5), known.shape.centroid + Vec3(12, 8, 5)};
  const XraySimulator simulator(device, known.scene.objects);
  Random random(1);
  for (View& view : known.scene.views)
    view.image = std::make_shared<Image>(simulator.expose(view.camera, std::array{std::optional(known.truth)}, {},
                                                          random, screw_along(known.truth * path, 5)));
  known.scene.objects[0].screws = {{.name = "a", .diameter_mm = 5, .plan = path}};
  EXPECT_TRUE(engine.run(known.scene, {.search = Search::local}).objects[0].screws.at(0).placed);
}

TEST_F(Threads, ShareAnEngineAndItsVolume) {
  std::array<Rigid, 2> poses;
  parallel_for(
      2, 1, [&](int i) { poses[i] = engine.run(known.scene, {.search = Search::local}).objects[0].world_from_volume; });
  EXPECT_EQ(poses[0].matrix(), poses[1].matrix());
}

TEST_F(Threads, ReadAheadOfATrackAndJudgeBehindIt) {
  struct Still final : FrameSource {
    [[nodiscard]] std::size_t pixels() const override { return 1; }
    [[nodiscard]] std::vector<View> read(int /*frame*/) const override { return views; }
    std::vector<View> views;
  } source;
  source.views = known.scene.views;
  device.own_limits.concurrent_runs = 3;
  // The first frame is taken as found, so that the others are followed.
  const Schedule schedule({{known.scene.objects[0]}}, 4, {});
  TrackInMemory sink;
  sink.append({{Verdict::trusted, true, known.truth}});
  track(schedule, source, sink, [&]() -> Engine& { return engine; }, {});
  EXPECT_EQ(schedule.frame(sink, 3)[0].verdict, Verdict::trusted);
}

TEST_F(Threads, SeekBesideAStream) {
  Follower follower(engine, {.search = Search::local});
  const Follower::Pace hurried{.is_overtaken = [] { return true; }};
  EXPECT_TRUE(follower.follow(0, known.scene, hurried).objects[0].has(ReasonCode::still_searching));
  for (View& view : known.scene.views) view.image = std::make_shared<Image>(blur(*view.image, 0.5));
  EXPECT_NE(follower.follow(0.1, known.scene).objects[0].verdict, Verdict::failed);
}

#ifdef RAYFIT_THREAD_SANITIZER
TEST(ThreadsSanitizer, SeesARaceInAParallelLoop) {
  const auto race = [] {
    volatile int shared = 0;
    parallel_for(2, 1, [&](int i) { shared = i; });
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(race(), "data race");
}
#endif

}  // namespace
}  // namespace rayfit
