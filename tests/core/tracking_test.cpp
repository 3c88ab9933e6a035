#include "core/tracking/tracker.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Rigid shifted_by(double x) { return Rigid(Eigen::Translation3d(x, 0, 0)); }

/// A schedule of one object, with the outcomes made up.
struct Rehearsal {
  explicit Rehearsal(int frames, std::map<int, Rigid> keys = {{0, shifted_by(0)}}, Scope scope = {})
      : schedule({{{"bone", std::make_shared<Volume>(Volume{{1, 1, 1}, Affine::Identity(), {1}})}, std::move(keys)}},
                 frames, {}, std::move(scope)) {}

  [[nodiscard]] TrackTask next() const { return schedule.next_step(done).tasks[0]; }
  TrackPoint play(Verdict verdict, double x) {
    done.append(schedule.settle(schedule.next_step(done), std::array{ObjectOutcome{{verdict}, "bone", shifted_by(x)}}));
    return done.read(done.size() - 1)[0];
  }

  Schedule schedule;
  TrackInMemory done;
};

TEST(Schedule, FollowsOnlyTrustedFramesAndCarriesTheirMotionOn) {
  Rehearsal track(9);
  EXPECT_EQ(track.next().plan.opening, Plan::Opening::none);
  track.play(Verdict::trusted, 1);
  track.play(Verdict::trusted, 3);
  EXPECT_EQ(track.next().plan.opening, Plan::Opening::follow);
  EXPECT_TRUE(is_near(track.next().initial_pose.value(), shifted_by(5), 1e-9, 1e-4));
  track.play(Verdict::doubtful, 6);
  EXPECT_EQ(track.next().plan.opening, Plan::Opening::none);
  EXPECT_TRUE(is_near(track.next().initial_pose.value(), shifted_by(6), 1e-9, 1e-4));
}

TEST(Schedule, ADoubtfulJumpCountsAsLostButATrustedOneDoesNot) {
  Rehearsal track(9);
  track.play(Verdict::trusted, 0);
  EXPECT_FALSE(track.play(Verdict::doubtful, 40).seen());
  EXPECT_FALSE(track.play(Verdict::doubtful, 1).seen());
  EXPECT_TRUE(track.play(Verdict::trusted, 40).seen());
}

TEST(Schedule, TheWayBackVisitsOnlyWhatHasABetterNeighbourOrWasNeverTried) {
  Rehearsal track(4, {{1, shifted_by(0)}});
  for (const Verdict verdict : {Verdict::trusted, Verdict::failed, Verdict::trusted}) track.play(verdict, 0);
  std::vector<int> visited;
  while (track.done.size() < track.schedule.steps()) {
    if (track.next().is_wanted) visited.push_back(track.schedule.frame_of(track.done.size()));
    track.play(Verdict::trusted, 0);
  }
  EXPECT_THAT(visited, testing::ElementsAre(2, 0));
  expect_refusal([] { Rehearsal(4, {{4, shifted_by(0)}}); }, "no key frame 4");
}

/// The frames that a second run registers. It finds the bone at 0, where the first had it too but for frames 3 to 5.
std::vector<int> redone(Scope scope) {
  for (int frame = 0; frame < 9; ++frame) {
    const bool strayed = frame >= 3 && frame <= 5;
    scope.earlier.push_back({{strayed ? Verdict::doubtful : Verdict::trusted, true, shifted_by(strayed ? 8 : 0)}});
  }
  Rehearsal track(9, {{0, shifted_by(0)}, {4, shifted_by(0)}}, std::move(scope));
  std::vector<int> visited;
  while (track.done.size() < track.schedule.steps()) {
    if (track.next().is_wanted) visited.push_back(track.schedule.frame_of(track.done.size()));
    track.play(Verdict::trusted, 0);
  }
  return visited;
}

TEST(Schedule, WithFittedCamerasAFramesObjectsAreRedoneAndReplacedTogether) {
  const TrackedObject bone{{"bone", std::make_shared<Volume>(Volume{{1, 1, 1}}), Rigid::Identity()}};
  const TrackPoint trusted{Verdict::trusted, true, Rigid::Identity()};
  const TrackPoint doubtful{Verdict::doubtful, true, Rigid::Identity()};
  const auto first_bone_after = [&](bool fits_cameras, Verdict of_second) {
    const Schedule schedule({bone, bone}, 2, {}, {.fits_cameras = fits_cameras});
    TrackInMemory sink;
    for (const TrackPoint& second : {doubtful, trusted, trusted}) sink.append({trusted, second});
    std::vector<ObjectOutcome> found(2, {{Verdict::trusted}, "", Rigid(Eigen::Translation3d(1, 0, 0))});
    found[1].verdict = of_second;
    return schedule.settle(schedule.next_step(sink), found)[0].pose.value().translation().x();
  };
  EXPECT_EQ(first_bone_after(false, Verdict::trusted), 0);
  EXPECT_EQ(first_bone_after(true, Verdict::trusted), 1);
  EXPECT_EQ(first_bone_after(true, Verdict::doubtful), 0);
}

TEST(Schedule, ANewKeyRedoesOnlyItsStretchAndARangeOnlyItself) {
  EXPECT_THAT(redone({.outdated = {{4}}}), testing::ElementsAre(4, 5, 6, 3));
  EXPECT_THAT(redone({.range = {6, 7}, .outdated = {{2, 6, 7, 8}}}), testing::ElementsAre(6, 7));
  EXPECT_EQ(redone({.outdated = {{0, 1, 2, 3, 4, 5, 6, 7, 8}}}).size(), 9U);
}

/// A femur that turns steadily. In one frame it is the other side's, and another cannot be read.
class TurningFemur final : public FrameSource {
 public:
  static constexpr int kFrames = 9;
  static constexpr int kMirrored = 3;
  static constexpr int kUnreadable = 6;

  explicit TurningFemur(Device& device) : known(device, PhantomKind::femur) {
    const XraySimulator simulator(device, known.scene.objects);
    Random random(5);
    for (int frame = 0; frame < kFrames; ++frame) {
      const Rigid mirror =
          motion_about(known.shape.centroid, Mat3(Vec3(frame == kMirrored ? -1 : 1, 1, 1).asDiagonal()));
      for (View& view : frames_.emplace_back(known.scene.views)) {
        view.image = std::make_shared<Image>(simulator.expose(
            view.camera, std::array{std::optional<Rigid>(truth(frame) * mirror)}, {.photons = 20000}, random));
      }
    }
  }

  [[nodiscard]] Rigid truth(int frame) const {
    return motion_about(Vec3::Zero(), rotation_from_angles({1.5 * frame, 0, 0}), {0.8 * frame, 0, 0}) * known.truth;
  }
  [[nodiscard]] std::size_t pixels() const override { return 2 * frames_[0][0].image->pixels.size(); }
  [[nodiscard]] std::vector<View> read(int frame) const override {
    if (frame == kUnreadable) throw InputError("a torn frame");
    return frames_[frame];
  }

  /// Stops after `most_frames`.
  void track_into(TrackSink& sink, Device& device, int most_frames = 1000) const {
    Engine engine(device);
    const std::stop_source stop;
    track(schedule(), *this, sink, [&]() -> Engine& { return engine; },
          {stop.get_token(), [&](int frame, const std::string& error) {
             EXPECT_EQ(error, frame == kUnreadable ? "a torn frame" : "");
             if (--most_frames == 0) static_cast<void>(stop.request_stop());
           }});
  }
  [[nodiscard]] Schedule schedule() const { return {{{known.scene.objects[0], {}}}, kFrames, {}}; }

  KnownScene known;

 private:
  std::vector<std::vector<View>> frames_;
};

void expect_the_same(const TrackSink& a, const TrackSink& b) {
  ASSERT_EQ(a.size(), b.size());
  for (int step = 0; step < a.size(); ++step) {
    EXPECT_TRUE(lead_to_the_same(a.read(step), b.read(step))) << step;
    EXPECT_EQ(a.read(step)[0].score, b.read(step)[0].score) << step;
  }
}

class Tracking : public OnDevice {};

TEST_P(Tracking, EachFrameGetsTheWholeVerdictAndAStoppedTrackResumesAlike) {
  const TurningFemur femur(device());
  TrackInMemory whole;
  femur.track_into(whole, device());
  for (int frame = 0; frame < TurningFemur::kFrames; ++frame) {
    const TrackPoint point = femur.schedule().frame(whole, frame)[0];
    const bool is_sound = frame != TurningFemur::kMirrored && frame != TurningFemur::kUnreadable;
    ASSERT_EQ(point.verdict == Verdict::trusted, is_sound) << frame;
    if (!is_sound) continue;
    EXPECT_LT(mean_distance(point.pose.value(), femur.truth(frame), femur.known.shape.points), 0.3);
    EXPECT_GT(point.uncertainty_mm, 0);
  }
  TrackInMemory resumed;
  femur.track_into(resumed, device(), 2);
  EXPECT_EQ(resumed.size(), 2);
  femur.track_into(resumed, device());
  expect_the_same(resumed, whole);
}

RAYFIT_ON_BOTH_DEVICES(Tracking);

TEST(Tracker, JudgingBehindGivesWhatJudgingInTurnGives) {
  AlteredDevice device;
  const TurningFemur femur(device);
  TrackInMemory in_turn;
  femur.track_into(in_turn, device);
  device.own_limits.concurrent_runs = 3;
  TrackInMemory behind;
  femur.track_into(behind, device);
  expect_the_same(behind, in_turn);
  EXPECT_FALSE(lead_to_the_same(in_turn.read(0), in_turn.read(1)));
}

}  // namespace
}  // namespace rayfit
