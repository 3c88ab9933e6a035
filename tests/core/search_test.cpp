#include "core/search/search.h"

#include "core/search/hypotheses.h"
#include "core/search/rivals.h"
#include "core/search/seeds.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

TEST(Ranking, HighestComeFirstAndEqualsKeepTheirOrder) {
  const std::array values{1.0, 5.0, 3.0, 5.0, -2.0};
  EXPECT_THAT(highest_first(values, 3), testing::ElementsAre(1, 3, 2));
  EXPECT_THAT(highest_first(values, 9), testing::ElementsAre(1, 3, 2, 0, 4));
}

class Searching : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    known_ = std::make_unique<KnownScene>(device(), PhantomKind::femur);
    one_ = std::make_unique<Evaluating>(device(), *known_);
  }

  [[nodiscard]] double error_mm(const Rigid& pose) const {
    return mean_distance(pose, known_->truth, known_->shape.points);
  }
  [[nodiscard]] Rigid off_by(const Vec3& angles, const Vec3& shift) const {
    return motion_about(known_->truth * known_->shape.centroid, rotation_from_angles(angles), shift) * known_->truth;
  }

  std::unique_ptr<KnownScene> known_;
  std::unique_ptr<Evaluating> one_;
};

TEST_P(Searching, DistinctCandidatesAreThoseThatAPlainComparisonKeeps) {
  constexpr double kApartMm = 3;
  Candidates candidates;
  for (const Rigid& pose : poses_around(*known_, 400)) candidates.push_back({pose, -error_mm(pose)});
  sort_best_first(candidates);
  std::vector<std::size_t> expected;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto is_alike = [&](std::size_t kept) {
      return projection_distance(candidates[kept].pose, candidates[i].pose, known_->shape, known_->scene.views) <
             kApartMm;
    };
    if (std::ranges::none_of(expected, is_alike)) expected.push_back(i);
  }
  EXPECT_LT(expected.size(), 380);
  EXPECT_EQ(best_distinct(candidates, 400, kApartMm, known_->shape, known_->scene.views), expected);
  EXPECT_EQ(best_distinct(candidates, 7, kApartMm, known_->shape, known_->scene.views).size(), 7);
}

TEST_P(Searching, EachOfAPopulationStaysInItsBasinAndNeverGetsWorse) {
  const Candidates starts = score_poses(
      one_->evaluator, kMiddle,
      std::array{off_by({1, -1, 2}, {1.5, -1, 1}), off_by({0, 0, 0}, {45, 0, 0}), off_by({0, 0, 0}, {0, 0, 3000})});
  Population population(one_->space(), starts);
  population.optimise(kMiddle, 8);
  const Candidates& tops = population.candidates();
  for (std::size_t i = 0; i < starts.size(); ++i) EXPECT_GE(tops[i].value, starts[i].value - 0.01 * tops[0].value);
  EXPECT_LT(error_mm(tops[0].pose), 0.5);
  EXPECT_GT(error_mm(tops[1].pose), 15);
  EXPECT_TRUE(is_near(tops[2].pose, starts[2].pose, 0, 1e-4));
}

TEST_P(Searching, EachStageReachesWhatTheOneBeforeItCannot) {
  const auto error_of = [&](const SearchStage& stage, const Rigid& start) {
    return error_mm(search(one_->space(), stage, start)[0].pose);
  };
  const Rigid near = off_by({5, -4, 6}, {8, -6, 7});
  const Rigid far = off_by({40, 0, 10}, {-45, 20, 30});
  const Rigid upside_down = off_by({170, 0, 60}, {20, 0, 0});
  EXPECT_LT(error_of(kNearSearch, near), 0.5);
  EXPECT_GT(error_of(kNearSearch, far), 3);
  EXPECT_LT(error_of(kWideSearch, far), 0.5);
  EXPECT_GT(error_of(kWideSearch, upside_down), 3);
  EXPECT_LT(error_of(kGlobalSearch, upside_down), 0.5);
}

TEST_P(Searching, TurnsCoverTheirNeighbourhood) {
  const std::vector<Rigid> turned =
      turned_poses(one_->space(), known_->truth, {.turn_degrees = 30, .spacing_degrees = 10});
  const auto gap = [&](const Vec3& axis, double angle) {
    const Rigid wanted = motion_about(Vec3::Zero(), rotation_from_vector(radians(angle) * axis)) * known_->truth;
    double least = 180;
    for (const Rigid& pose : turned) least = std::min(least, degrees_between(pose, wanted));
    return least;
  };
  for (int trial = 0; trial < 50; ++trial)
    EXPECT_LT(gap(random_normal_vector(one_->random).normalized(), 0.45 * trial), 7.5);
  EXPECT_GT(gap(Vec3::UnitX(), 45), 14);
}

TEST_P(Searching, ProbesFindTheTruthFromAWrongPoseAndNoCloseRivalFromTheRightOne) {
  const double top = one_->evaluator.scores(kJudging, {&known_->truth, 1})[0].value;
  EXPECT_LT(probe_rivals(one_->space(), known_->truth)[0].value, 0.7 * top);
  EXPECT_LT(probe_mirror_image(one_->space(), known_->truth).value, 0.9 * top);
  const Shape& shape = one_->model.shape();
  const Rigid rolled = known_->truth * motion_about(shape.centroid, rotation_from_vector(kPi * shape.axes.col(0)));
  EXPECT_LT(error_mm(probe_rivals(one_->space(), rolled)[0].pose), 0.5);
}

TEST_P(Searching, OnlyAFairMatchNearTheInitialPoseSparesTheWidestSearch) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating with(device(), known);
  const Rigid aside = Eigen::Translation3d(40, 40, 40) * known.truth;
  const auto is_spared = [&](const std::optional<Rigid>& initial_pose, const Rigid& best) {
    HypothesisSet hypotheses(with.evaluator, initial_pose);
    hypotheses.choose(best);
    return hypotheses.bears_out_initial_pose();
  };
  EXPECT_TRUE(is_spared(known.scene.objects[0].initial_pose, known.truth));
  EXPECT_FALSE(is_spared(aside, known.truth));
  EXPECT_FALSE(is_spared(std::nullopt, known.truth));
  EXPECT_FALSE(is_spared(aside, aside));
}

RAYFIT_ON_BOTH_DEVICES(Searching);

}  // namespace
}  // namespace rayfit
