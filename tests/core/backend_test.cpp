#include <thread>

#include "core/backend/occupancy.h"
#include "core/devices/cross_check.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Backend : public OnDevice {};

TEST_P(Backend, EveryMetricPeaksAtTheTruthAndBatchesScoreAsSingles) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  const std::vector<Rigid> poses = poses_around(known, 100);
  std::vector<Probe> probes(poses.size());
  std::ranges::transform(poses, probes.begin(), [](const Rigid& pose) { return Probe{pose}; });
  for (const std::string& name : names_of<Metric>()) {
    SCOPED_TRACE(name);
    const Metric metric = from_name<Metric>(name).value();
    const std::vector<Score> alike = one.evaluator.scores_alike(kMiddle, poses, metric);
    EXPECT_EQ(std::ranges::max_element(alike, {}, &Score::value) - alike.begin(), 0);
    EXPECT_EQ(alike.back().support, 0);
    const std::vector<Score> batch = one.evaluator.scores(kMiddle, probes, metric);
    for (std::size_t i = 0; i < poses.size(); i += 9)
      EXPECT_NEAR(share(one.evaluator.scores(kMiddle, {&probes[i], 1}, metric)[0]), share(batch[i]), 1e-3);
  }
}

/// A batch for each level and view of the truth.
std::vector<Batch> single_tasks(Evaluating& one, const Rigid& pose) {
  std::vector<Batch> batches;
  for (int index = kCoarsest; index <= kFinest; ++index) {
    const Level& level = one.evaluator.level(index);
    for (int view = 0; view < one.evaluator.view_count(); ++view) {
      const Shot shot =
          make_shot(level.views[view].camera, level.grid->placed(pose.inverse()), level.window(view, pose));
      batches.push_back({{level.comparison(view)}, {{shot, 0}}});
    }
  }
  return batches;
}

TEST_P(Backend, OneBatchMixesCasesLevelsAndViews) {
  const KnownScene femur(device(), PhantomKind::femur);
  const KnownScene spine(device(), PhantomKind::spine);
  Evaluating first(device(), femur);
  Evaluating second(device(), spine);
  std::vector<Batch> singles = single_tasks(first, *femur.scene.objects[0].initial_pose);
  std::ranges::copy(single_tasks(second, spine.truth), std::back_inserter(singles));
  Batch mixed;
  for (const Batch& single : singles) {
    mixed.tasks.push_back({single.tasks[0].shot, static_cast<int>(mixed.comparisons.size())});
    mixed.comparisons.push_back(single.comparisons[0]);
  }
  const std::vector<ScoreGradient> together = device().gradients(mixed, Metric::patch_gradient).get();
  ASSERT_EQ(together.size(), singles.size());
  for (std::size_t i = 0; i < singles.size(); ++i) {
    const ScoreGradient alone = device().gradients(singles[i], Metric::patch_gradient).get()[0];
    const Eigen::Matrix<float, kRayMotions, 1> slope(alone.gradient.data());
    EXPECT_GT(alone.score.support, 1);
    EXPECT_NEAR(share(together[i].score), share(alone.score), 1e-4);
    EXPECT_LT((decltype(slope)(together[i].gradient.data()) - slope).norm(), 1e-2 * slope.norm());
  }
}

TEST_P(Backend, ThreadsShareItAndTicketsMayBeDroppedOrReadInAnyOrder) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  const std::vector<Batch> batches = single_tasks(one, known.truth);
  const auto values = [&] {
    std::vector<Ticket<std::vector<Score>>> tickets;
    for (const Batch& batch : batches) {
      device().hessians(batch);
      tickets.push_back(device().scores(batch, Metric::patch_gradient));
    }
    std::vector<float> found;
    for (; !tickets.empty(); tickets.pop_back()) found.push_back(tickets.back().get()[0].value);
    return found;
  };
  const std::vector<float> expected = values();
  EXPECT_GT(expected.front(), expected.back());
  std::array<std::future<std::vector<float>>, 6> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, values);
  for (auto& thread : threads) EXPECT_EQ(thread.get(), expected);
}

TEST_P(Backend, SkippingEmptySpaceChangesNoPixel) {
  // Lone voxels, on the faces too, are what a wrong bound would miss.
  Volume volume{{150, 41, 67}, Affine(Eigen::Translation3d(-75, -20, -33)), {}, Units::density};
  volume.voxels.resize(voxel_count(volume.size));
  Random random(4);
  for (int i = 0; i < 150; ++i) volume.voxels[random() % volume.voxels.size()] = 1;
  volume.voxels.front() = volume.voxels.back() = volume.highest = 1;
  const auto grid_that = [&](bool skips) {
    VolumeUpload upload = plain_upload(volume);
    upload.skips_empty_space = skips;
    return Grid(std::move(device().upload(upload, std::array{TissueRule{}})[0]), volume.volume_from_voxel);
  };
  const Grid skipping = grid_that(true);
  const Grid thorough = grid_that(false);
  for (int trial = 0; trial < 24; ++trial) {
    const Rigid pose = random_pose(random);
    const Camera slot =
        slot_camera(pose.translation() + Vec3(-45, 0, 40), {0.9, 0, 0}, {0, 0, -1.3}, {0, -200, 0}, 97, 64);
    const Camera camera =
        (trial % 3 == 0 ? slot : awkward_camera(pose.translation())).resized(trial % 2 == 0 ? 60 : 300, 200);
    const auto draw = [&](const Grid& grid) {
      return device().download(*device().draw(grid.passes(camera, pose)).get()).pixels;
    };
    const std::vector<float> expected = draw(thorough);
    EXPECT_GT(std::ranges::max(expected), 0.5);
    ASSERT_THAT(draw(skipping), testing::Pointwise(testing::FloatNear(1e-5), expected)) << trial;
  }
}

TEST_P(Backend, ASmallVolumeShowsNothingOfALargerOneBeforeIt) {
  const auto brightest = [&](int side, float value, const Rigid& pose) {
    Volume cube{{side, side, side}, Affine(Eigen::Translation3d(Vec3::Constant(-side / 2.0))), {}, Units::density};
    cube.voxels.assign(voxel_count(cube.size), value);
    cube.highest = 1;
    const Grid whole = upload_whole(device(), cube, Tissue::all);
    const Grid half(device().shrink(*whole.volume, {side / 2, side / 2, side / 2}), cube.volume_from_voxel);
    float most = 0;
    for (const Grid* grid : {&whole, &half}) {
      const auto drawn = device().draw(grid->passes(awkward_camera(pose.translation()), pose)).get();
      most = std::max(most, std::ranges::max(device().download(*drawn).pixels));
    }
    return most;
  };
  Random random(2);
  for (int trial = 0; trial < 6; ++trial) {
    const Rigid pose = random_pose(random);
    EXPECT_GT(brightest(60, 1, pose), 50);
    EXPECT_EQ(brightest(22, 0, pose), 0);
  }
}

TEST(Occupancy, PassesOverSlabsWithNoMatterInReach) {
  std::vector<std::uint64_t> rows(std::size_t{2} * kCells);
  rows[kCells + 5] = 1U << 7U;  // the second slab's voxels (14..15, 10..11)
  const Occupancy occupancy(rows.data(), {40, 40, 16});
  const RayBundle straight{};
  EXPECT_TRUE(may_meet_matter(occupancy, {13.5F, 10, -100}, straight, 1));
  EXPECT_FALSE(may_meet_matter(occupancy, {13.5F, 10, -100}, straight, 0));
  EXPECT_FALSE(may_meet_matter(occupancy, {12.5F, 10, -100}, straight, 1));
  EXPECT_FALSE(may_meet_matter(occupancy, {14, 12.5F, -100}, straight, 1));
}

TEST_P(Backend, ScanFindsAShiftedBone) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  const Rigid shifted = Eigen::Translation3d(14, 5, -22) * known.truth;
  const Detection seen = one.evaluator.scan({&shifted, 1}, known.shape.centroid, std::nullopt)[0][0];
  const Vec3 to_truth = known.truth * known.shape.centroid - known.scene.views[0].camera.source();
  EXPECT_LT(seen.direction.cross(to_truth).norm(), one.evaluator.pixel_mm(kCoarsest));
}

TEST_P(Backend, BoneThatAnotherObjectExplainsEarnsNothing) {
  const KnownScene known(device(), PhantomKind::femur);
  Evaluating one(device(), known);
  const auto value = [&] { return one.evaluator.scores(kJudging, {&known.truth, 1})[0].value; };
  const float alone = value();
  one.evaluator.pyramid().set_others({{&one.model, known.truth}});
  EXPECT_LT(value(), 0.2 * alone);
}

RAYFIT_ON_BOTH_DEVICES(Backend);

TEST(FaultyDevice, FailsTheSelfTestAndTheCrossCheck) {
  AlteredDevice device;
  EXPECT_NO_THROW(self_test(device));
  EXPECT_TRUE(cross_check(device, *device.cpu).is_small());
  device.draws_nothing = true;
  EXPECT_THROW(self_test(device), std::runtime_error);
  EXPECT_FALSE(cross_check(device, *device.cpu).is_small());
}

TEST(FaultyDevice, ShortOfMemoryResamplesAndSaysSoOrRefuses) {
  AlteredDevice device;
  const KnownScene known(device, PhantomKind::femur);
  device.own_limits.voxels = 30'000;
  const Outcome outcome = Engine(device).run(known.scene, {.search = Search::wide}, {.diagnose = false});
  EXPECT_THAT(outcome.notes, testing::Contains(testing::HasSubstr("resampled")));
  EXPECT_LT(known.error_mm(outcome), 1);
  device.own_limits.voxels = 0;
  EXPECT_THROW(Engine(device).run(known.scene, {}), OutOfDeviceMemory);
}

}  // namespace
}  // namespace rayfit
