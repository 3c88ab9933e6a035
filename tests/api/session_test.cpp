// Sees only the public interface, as a user's program does.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <semaphore>

#include "include/rayfit/rayfit.h"

namespace {

using rayfit::PoseMatrix;
using rayfit::Session;

constexpr int kVoxels = 56;
constexpr int kPixels = 128;

PoseMatrix shifted(double x, double y = 0, double z = 0) {
  return {{{1, 0, 0, x - kVoxels}, {0, 1, 0, y - kVoxels}, {0, 0, 1, z - kVoxels}, {0, 0, 0, 1}}};
}

double distance_mm(const PoseMatrix& a, const PoseMatrix& b) {
  double squares = 0;
  for (int row = 0; row < 3; ++row) {
    double at_centre = a[row][3] - b[row][3];
    for (int column = 0; column < 3; ++column) at_centre += kVoxels * (a[row][column] - b[row][column]);
    squares += at_centre * at_centre;
  }
  return std::sqrt(squares);
}

template <class Work>
void expect_refusal(const Work& work, const std::string& words) {
  EXPECT_THAT(work, testing::ThrowsMessage<rayfit::InputError>(testing::HasSubstr(words)));
}

/// A cluster of balls in memory, seen along z and along x.
class InMemory : public testing::Test {
 protected:
  InMemory() {
    std::mt19937 random(1);
    for (int ball = 0; ball < 40; ++ball) {
      const auto anywhere = [&] { return 8 + static_cast<int>(random() % (kVoxels - 16)); };
      const std::array centre{anywhere(), anywhere(), anywhere()};
      for (int i = 0; i < std::ssize(voxels_); ++i) {
        const double distance =
            std::hypot(i % kVoxels - centre[0], i / kVoxels % kVoxels - centre[1], i / kVoxels / kVoxels - centre[2]);
        if (distance < 3 + ball % 3) voxels_[i] = 1000;
      }
    }
    object_ = {.name = "balls",
               .volume = Session::Array{voxels_, kVoxels, kVoxels, kVoxels},
               .spacing_mm = {{2, 2, 2}},
               .initial = shifted(0)};
    for (Session::View& view : views_) view = {.size = {{kPixels, kPixels}}, .intensity = "attenuation", .log = false};
    views_[0].projection = {{{700, 0, 64, 64 * 750}, {0, 700, 64, 64 * 750}, {0, 0, 1, 750}}};
    views_[1].projection = {{{64, 0, -700, 64 * 750}, {64, 700, 0, 64 * 750}, {1, 0, 0, 750}}};
  }

  /// The views, with a picture for each pose.
  std::vector<Session::View> exposed(Session& session, const std::vector<PoseMatrix>& poses) {
    std::vector<Session::View> views = views_;
    for (int i = 0; i < 2; ++i) {
      pixels_[i].clear();
      for (const PoseMatrix& pose : poses)
        std::ranges::copy(session.render(i, {pose}).pixels, std::back_inserter(pixels_[i]));
      (poses.size() == 1 ? views[i].image : views[i].frames) =
          Session::Array{pixels_[i], kPixels, kPixels, poses.size()};
    }
    return views;
  }

  std::vector<std::int16_t> voxels_ = std::vector<std::int16_t>(std::size_t{kVoxels} * kVoxels * kVoxels, -1000);
  std::array<std::vector<float>, 2> pixels_;
  Session::Object object_;
  std::vector<Session::View> views_{2};
};

TEST_F(InMemory, LabelsShareTheDrr) {
  std::vector<std::uint8_t> halves(voxels_.size(), 2);
  std::fill_n(halves.begin(), halves.size() / 2, 5);
  object_.segmentation = Session::Array{halves, kVoxels, kVoxels, kVoxels};
  Session session({object_}, views_);
  const std::vector<rayfit::LabelImage> labels = session.render_labels(1, "share");
  ASSERT_EQ(labels.size(), 3U);
  EXPECT_EQ(labels[2].name, "label5");
  std::vector<float> sum = labels[1].image.pixels;
  const auto is_the_drr = testing::Pointwise(testing::FloatNear(1), session.render(1).pixels);
  EXPECT_THAT(sum, testing::Not(is_the_drr));
  std::ranges::transform(sum, labels[2].image.pixels, sum.begin(), std::plus{});
  EXPECT_THAT(sum, is_the_drr);
  EXPECT_THROW(session.render_labels(1, "mask"), rayfit::InputError);
}

TEST_F(InMemory, RendersScoresAndRegisters) {
  Session session({object_}, views_);
  const PoseMatrix truth = shifted(4, -3, 2);
  session.set_views(exposed(session, {truth}));
  const std::vector<double> scores = session.score({truth, shifted(0)});
  EXPECT_GT(scores[0], 2 * scores[1]);

  int steps = 0;
  const Session::Result result = session.find_poses(
      {.settings = {{"search", "wide"}, {"seed", 2}}, .progress = [&](const rayfit::Progress&) { ++steps; }});
  EXPECT_LT(distance_mm(result.objects[0].world_from_volume, truth), 0.2);
  EXPECT_EQ(result.objects[0].verdict, "trusted");
  EXPECT_THAT(result.objects[0].reason_codes, testing::ElementsAre("checks-passed"));
  EXPECT_THAT(result.json, testing::HasSubstr(R"("search": "wide")"));
  EXPECT_GT(steps, 0);
}

TEST_F(InMemory, BeadsCheckThePoseAndOneThatIsAbsentIsNamed) {
  std::map<std::string, Session::Vector> beads;
  for (const std::array<int, 3>& at : {std::array{3, 4, 10}, {52, 10, 4}, {4, 50, 51}, {51, 52, 30}}) {
    voxels_[at[0] + kVoxels * (at[1] + kVoxels * at[2])] = 20000;
    beads["bead " + std::to_string(beads.size())] = {2.0 * at[0], 2.0 * at[1], 2.0 * at[2]};
  }
  beads["gone"] = {6, 30, 104};
  object_.markers = {.points = beads, .diameter_mm = 2.5};
  Session session({object_}, views_);
  session.set_views(exposed(session, {shifted(2, -1, 1)}));
  const auto markers = session.find_poses({}).objects[0].markers;
  ASSERT_EQ(markers.size(), 5U);
  EXPECT_EQ(markers[0].state, "found");
  EXPECT_NEAR(markers[0].world[0], 6 + 2 - kVoxels, 0.5);
  EXPECT_EQ(markers[4].name + " " + markers[4].state, "gone not-found");
  expect_refusal([] { return Session::motion({.source = "nowhere"}); }, "nowhere");
  expect_refusal([] { return Session::commission({.ball = "nowhere", .ball_mm = 50}); }, "not 50");
}

TEST_F(InMemory, FindsTheWireThatIsThereAndNotTheOther) {
  object_.screws = {
      {.name = "there", .diameter_mm = 6, .plan = std::array<Session::Vector, 2>{{{33, 30, 40}, {70, 73, 72}}}},
      {.diameter_mm = 6, .plan = std::array<Session::Vector, 2>{{{80, 90, 20}, {40, 100, 40}}}}};
  std::vector<float> wire(std::size_t{112} * 112 * 112);
  for (int i = 0; i < std::ssize(wire); ++i) {
    const std::array from_entry{i % 112 - 30, i / 112 % 112 - 30, i / 112 / 112 - 40};
    const double along = (4 * from_entry[0] + 4 * from_entry[1] + 3 * from_entry[2]) / 410.0;
    const double aside = std::hypot(from_entry[0] - 40 * along, from_entry[1] - 40 * along, from_entry[2] - 30 * along);
    wire[i] = along >= 0 && along <= 1 ? 15 * std::clamp(3.5F - static_cast<float>(aside), 0.0F, 1.0F) : 0;
  }
  Session both(
      {object_, {.volume = Session::Array{wire, 112, 112, 112}, .spacing_mm = {{1, 1, 1}}, .units = "density"}},
      views_);
  for (int i = 0; i < 2; ++i) {
    pixels_[i] = both.render(i, {shifted(1), shifted(1)}).pixels;
    views_[i].image = Session::Array{pixels_[i], kPixels, kPixels};
  }
  const std::vector<Session::FoundScrew> screws = Session({object_}, views_).find_poses({}).objects[0].screws;
  ASSERT_EQ(screws.size(), 2U);
  EXPECT_THAT(screws[0].placed.value().tip, testing::Pointwise(testing::DoubleNear(1), Session::Vector{70, 70, 70}));
  EXPECT_NEAR(screws[0].placed.value().from_plan.value().tip_mm, 3.6, 1);
  EXPECT_EQ(screws[1].name, "screw 2");
  EXPECT_FALSE(screws[1].placed);
}

TEST_F(InMemory, ExchangedPicturesAreNotTrusted) {
  Session session({object_}, views_);
  std::vector<Session::View> views = exposed(session, {shifted(0)});
  std::swap(views[0].image, views[1].image);
  session.set_views(views);
  EXPECT_NE(session.find_poses({.settings = {{"search", "local"}}}).objects[0].verdict, "trusted");
}

TEST_F(InMemory, TracksAStackOfFrames) {
  Session session({object_}, views_);
  const std::vector truths{shifted(1), shifted(2, 1), shifted(3, 2, 1)};
  session.set_views(exposed(session, truths));
  const auto track = session.track();
  ASSERT_EQ(track.size(), truths.size());
  for (std::size_t frame = 0; frame < truths.size(); ++frame) {
    EXPECT_EQ(track[frame][0].verdict, "trusted");
    EXPECT_LT(distance_mm(track[frame][0].world_from_volume.value_or(PoseMatrix{}), truths[frame]), 0.2);
  }
  expect_refusal([&] { session.find_poses(); }, "it is a sequence");
}

TEST_F(InMemory, FollowsFramesThatComeOneByOne) {
  Session session({object_}, views_);
  const std::vector truths{shifted(0.5), shifted(4, 1), shifted(0)};
  for (const bool live : {false, true}) {
    std::vector<Session::Answer> answers;
    std::binary_semaphore turn(1);
    std::size_t next = 0;

    std::vector<rayfit::Radiograph> pixels;
    for (int i = 0; i < 6; ++i) pixels.push_back(session.render(i % 2, {truths[i / 2]}));
    const auto frames = [&]() -> std::optional<Session::Frame> {
      turn.acquire();
      if (next == truths.size()) return std::nullopt;
      const std::size_t first = 2 * next++;
      return {{0.1 * static_cast<double>(next),
               {Session::Array{pixels[first].pixels, kPixels, kPixels},
                Session::Array{pixels[first + 1].pixels, kPixels, kPixels}}}};
    };
    const auto on_answer = [&](const Session::Answer& answer) {
      answers.push_back(answer);
      turn.release();
    };
    session.follow(frames, {.on_answer = on_answer, .live = live, .reference = "initial"});
    ASSERT_EQ(answers.size(), truths.size());
    for (std::size_t i = 0; i < truths.size(); ++i) {
      EXPECT_LT(distance_mm(answers[i].objects[0].world_from_volume, truths[i]), 0.2);
      EXPECT_EQ(answers[i].tolerances[0].event, (std::array{"", "left", "returned"}[i]));
    }
    expect_refusal([&] { session.follow([] { return Session::Frame{0, {"gone.png"}}; }, {.live = live}); }, "gone.png");
  }
}

TEST_F(InMemory, BadInputIsNamedAndLosesNothing) {
  Session session({object_}, views_);
  const std::vector<float> before = session.render(1).pixels;
  expect_refusal(
      [&] {
        session.set_views({{.image = Session::Array{before, kPixels, kPixels + 1}}});
      },
      "views[0].image: the array has 16384 values");
  expect_refusal(
      [&] {
        session.set_views({{.image = Session::Array{before, kPixels, kPixels}}});
      },
      "views[0]: the view has no camera");
  expect_refusal([&] { session.find_poses({.settings = {{"serch", "local"}}}); }, R"(did you mean "search")");
  EXPECT_EQ(session.render(1).pixels, before);
  object_.spacing_mm.reset();
  expect_refusal([&] { Session({object_}, views_); }, "spacing_mm");
}

/// The same, with a folder for files.
class WithFiles : public InMemory {
 protected:
  WithFiles() { create_directories(folder_); }
  ~WithFiles() override { remove_all(folder_); }

  const std::filesystem::path folder_ =
      std::filesystem::path(testing::TempDir()) / ("rayfit-api-" + std::to_string(std::random_device()()));
};

TEST_F(WithFiles, AResultHasUncertaintyPointsCamerasAndFiles) {
  object_.points = {{"tip", {50, 60, 70}}};
  Session session({object_}, views_, "cpu");
  session.set_views(exposed(session, {shifted(2, -1, 1)}));
  const Session::Result result =
      session.find_poses({.files = {.output = folder_ / "r.json", .exports = {folder_ / "r.tfm"}}});
  const Session::Pose& pose = result.objects.at(0);
  const Session::Point& tip = pose.points.at("tip");
  EXPECT_NEAR(tip.world[0], 52 - kVoxels, 0.3);
  EXPECT_THAT(pose.uncertainty.value_or(Session::Uncertainty{}).translation_mm,
              testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(1))));
  EXPECT_EQ(pose.remedies.size(), pose.reasons.size());
  EXPECT_EQ(result.cameras.at(1).kind, "exact");
  EXPECT_NEAR(result.cameras.at(1).projection[0][2], -700, 1e-6);
  EXPECT_TRUE(exists(folder_ / "r.tfm"));

  const Session::Clicks clicks{.pixels = {{0, tip.pixels[0]}, {1, tip.pixels[1]}}};
  for (const Session::Location& found : {session.locate(result, clicks), Session::locate(folder_ / "r.json", clicks)}) {
    EXPECT_EQ(found.verdict, "trusted");
    EXPECT_NEAR(found.point.value_or(Session::Vector{})[2], 70, 1e-3);
  }
}

TEST_F(WithFiles, ATrackHasReasonsAndCanBeImported) {
  Session session({object_}, views_, "cpu");
  session.set_views(exposed(session, {shifted(0), shifted(1), shifted(2)}));
  const auto track = session.track({.folder = folder_, .last = 1});
  EXPECT_THAT(track.at(1).at(0).reason_codes, testing::Contains("checks-passed"));
  EXPECT_GT(track[1][0].uncertainty_mm, 0);
  EXPECT_THAT(track.at(2).at(0).reason_codes, testing::ElementsAre("not-tracked"));
  const Session::Curve curve = session.curves().at(3);
  EXPECT_EQ(curve.name, "x");
  EXPECT_THAT(curve.values, testing::ElementsAre(0, testing::Not(testing::IsNan()), testing::IsNan()));
  Session::plot({{folder_}, {curve.key}, folder_ / "figure.svg"});
  EXPECT_TRUE(exists(folder_ / "figure.svg"));
  EXPECT_EQ(session.import_track(folder_ / "poses.csv")[1][0].verdict, "trusted");
  const Session::TrackedPose foreign = session.import_track(folder_ / "poses.tra")[1][0];
  EXPECT_EQ(foreign.verdict, "doubtful");
  EXPECT_LT(distance_mm(foreign.world_from_volume.value_or(PoseMatrix{}), shifted(1)), 0.3);
  expect_refusal([&] { session.track({.smooth = 1}); }, "need a folder");
}

TEST_F(WithFiles, ErrorsHaveACodeAndARemedyInKeys) {
  const auto with_code = [](const std::string& code) {
    return testing::Throws<rayfit::InputError>(testing::Property(&rayfit::InputError::code, code));
  };
  EXPECT_THAT([&] { Session(folder_ / "absent.json", "cpu"); }, with_code("missing-file"));
  views_[0].projection.reset();
  const auto open = [&] { Session({object_}, views_, "cpu"); };
  EXPECT_THAT(open, with_code("no-camera"));
  expect_refusal(open, R"("camera": "unknown")");
  object_.mesh = "bone.stl";
  expect_refusal(open, "not both");
  const auto cases = Session::batch({.cases = {folder_ / "absent.json"}, .folder = folder_ / "out", .device = "cpu"});
  EXPECT_EQ(cases.at(0).error_code, "missing-file");
}

}  // namespace
