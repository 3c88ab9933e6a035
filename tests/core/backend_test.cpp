#include "core/devices/cross_check.h"
#include "core/devices/open_device.h"
#include "core/geometry/shot.h"
#include "core/registration/matcher.h"
#include "cuda/cuda_device.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// A matcher with all that it borrows.
struct Matching {
  Matching(Device& device, const KnownScene& known)
      : run(device, {}, std::nullopt, outcome),
        model(device, known.scene.objects[0].volume, Tissue::blend, false),
        matcher(run, model, known.scene.views, Vec3::Zero(), {}) {}

  Outcome outcome;
  Run run;
  Model model;
  Matcher matcher;
};

/// The truth, then poses ever farther from it, and one outside the beams.
std::vector<Rigid> poses_around(const KnownScene& known, int count) {
  Random random(2);
  std::vector<Rigid> poses(count, Eigen::Translation3d(0, 0, 3000) * known.truth);
  for (int i = 0; i + 1 < count; ++i)
    poses[i] = perturbed_pose(known.truth, known.shape, i == 0 ? 0 : 2 + 20.0 * i / count, random);
  return poses;
}

class Backend : public OnDevice {};

TEST_P(Backend, EveryMetricPeaksAtTheTruthAndBatchesScoreAsSingles) {
  const KnownScene known(device(), PhantomKind::femur);
  Matching matching(device(), known);
  const std::vector<Rigid> poses = poses_around(known, 100);
  for (const std::string& name : names_of<Metric>()) {
    SCOPED_TRACE(name);
    const Query query{.level = 1, .metric = from_name<Metric>(name).value(), .window_pose = known.truth};
    const std::vector<Score> batch = matching.matcher.totals(query, poses);
    EXPECT_EQ(std::ranges::max_element(batch, {}, &Score::value) - batch.begin(), 0);
    EXPECT_EQ(batch.back().support, 0);
    for (std::size_t i = 0; i < poses.size(); i += 9) {
      EXPECT_NEAR(share(matching.matcher.totals(query, {&poses[i], 1})[0]), share(batch[i]), 1e-3);
    }
  }
}

TEST_P(Backend, ScanFindsAShiftedBone) {
  const KnownScene known(device(), PhantomKind::femur);
  Matching matching(device(), known);
  const Rigid shifted = Eigen::Translation3d(14, 5, -22) * known.truth;
  const Sighting seen = matching.matcher.scan(0, {&shifted, 1}, known.shape.centroid, std::nullopt)[0];
  const Vec3 to_truth = known.truth * known.shape.centroid - known.scene.views[0].camera.source();
  EXPECT_LT(seen.direction.cross(to_truth).norm(), matching.matcher.level(0).pixel_mm);
}

TEST_P(Backend, BoneThatAnotherObjectExplainsEarnsNothing) {
  const KnownScene known(device(), PhantomKind::femur);
  Matching matching(device(), known);
  const auto value = [&] { return matching.matcher.totals({.level = 2}, {&known.truth, 1})[0].value; };
  const float alone = value();
  matching.matcher.set_others({{&matching.model, known.truth}});
  EXPECT_LT(value(), 0.2 * alone);
}

RAYFIT_ON_BOTH_DEVICES(Backend);

class CudaAgainstCpu : public testing::Test {
 protected:
  void SetUp() override { open_or_skip("cuda", gpu_); }

  std::unique_ptr<Device> cpu_ = open_device("cpu").device;
  std::unique_ptr<Device> gpu_;
};

TEST_F(CudaAgainstCpu, RayCast) { EXPECT_TRUE(cross_check(*gpu_, *cpu_).is_small()); }

// The trunk has a couch and cut ends, so this covers the kernels that convert and shrink a volume as well.
TEST_F(CudaAgainstCpu, EveryMetricOnEveryLevelWithAndWithoutBackground) {
  const KnownScene known(*cpu_, PhantomKind::pelvis);
  Matching on_cpu(*cpu_, known);
  Matching on_gpu(*gpu_, known);
  const std::vector<Rigid> poses = poses_around(known, 6);
  for (const bool has_background : {false, true}) {
    for (Matching* matching : {&on_cpu, &on_gpu}) {
      if (has_background) matching->matcher.set_others({{&matching->model, poses[4]}});
    }
    for (const std::string& name : names_of<Metric>()) {
      for (int level = 0; level <= Matcher::kFinest; ++level) {
        const Query query{.level = level, .metric = from_name<Metric>(name).value()};
        const std::vector<Score> expected = on_cpu.matcher.totals(query, poses);
        const std::vector<Score> found = on_gpu.matcher.totals(query, poses);
        for (std::size_t i = 0; i < poses.size(); ++i)
          EXPECT_NEAR(share(found[i]), share(expected[i]), 0.004) << name << level << has_background;
      }
    }
  }
}

TEST_F(CudaAgainstCpu, Scan) {
  const KnownScene known(*cpu_, PhantomKind::spine);
  const std::vector<Rigid> poses = poses_around(known, 40);
  const auto scan = [&](Device& device) {
    return Matching(device, known).matcher.scan(1, poses, known.shape.centroid, std::nullopt);
  };
  const std::vector<Sighting> expected = scan(*cpu_);
  const std::vector<Sighting> found = scan(*gpu_);
  for (std::size_t i = 0; i < poses.size(); ++i)
    EXPECT_NEAR(found[i].value, expected[i].value, 0.01 * expected[0].value);
  EXPECT_TRUE(found[0].direction.isApprox(expected[0].direction));
}

TEST_F(CudaAgainstCpu, Registration) {
  const KnownScene known(*cpu_, PhantomKind::pelvis);
  const auto pose_on = [&](Device& device) { return Engine(device).run(known.scene, {}).objects[0].world_from_volume; };
  EXPECT_TRUE(is_near(pose_on(*gpu_), pose_on(*cpu_), 0.15, 0.1));
}

TEST_F(CudaAgainstCpu, OnlyScoresComeBack) {
  const KnownScene known(*cpu_, PhantomKind::femur);
  Matching matching(*gpu_, known);
  const auto& gpu = dynamic_cast<CudaDevice&>(*gpu_);
  matching.matcher.ready(Matcher::kJudging);
  const std::size_t before = gpu.traffic().to_host;
  matching.matcher.totals({.level = Matcher::kJudging}, {&known.truth, 1});
  EXPECT_EQ(gpu.traffic().to_host - before, 2 * sizeof(Score));
}

/// The CPU, with a fault of choice.
class FaultyDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override { return "a faulty device"; }
  [[nodiscard]] bool fits(const Size3& size) const override { return voxel_count(size) <= most_voxels; }
  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload) override { return cpu_->upload(upload); }
  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) override {
    return cpu_->shrink(volume, size);
  }
  std::unique_ptr<DeviceTarget> upload(const TargetView& target) override { return cpu_->upload(target); }
  void score(const Comparison& comparison, Metric metric, std::span<Score> scores) override {
    cpu_->score(comparison, metric, scores);
  }
  void scan(const Comparison& comparison, std::span<const ShiftRange> ranges, bool either_sign,
            std::span<BestShift> best) override {
    cpu_->scan(comparison, ranges, either_sign, best);
  }
  void render(std::span<const RenderPass> passes, std::span<float> pixels) override {
    if (!draws_nothing) cpu_->render(passes, pixels);
  }
  void finish() override { cpu_->finish(); }

  std::size_t most_voxels = 1'000'000;
  bool draws_nothing = false;

 private:
  std::unique_ptr<Device> cpu_ = open_device("cpu").device;
};

TEST(FaultyDevice, FailsTheSelfTestAndTheCrossCheck) {
  FaultyDevice device;
  const std::unique_ptr<Device> cpu = open_device("cpu").device;
  EXPECT_TRUE(cross_check(device, *cpu).is_small());
  device.draws_nothing = true;
  EXPECT_THROW(self_test(device), std::runtime_error);
  EXPECT_FALSE(cross_check(device, *cpu).is_small());
}

TEST(FaultyDevice, ShortOfMemoryResamplesAndSaysSoOrRefuses) {
  FaultyDevice device;
  const KnownScene known(device, PhantomKind::femur);
  device.most_voxels = 30'000;
  const Outcome outcome = Engine(device).run(known.scene, {.search = Search::wide}, {.diagnose = false});
  EXPECT_THAT(outcome.notes, testing::Contains(testing::HasSubstr("resampled")));
  EXPECT_LT(known.error_mm(outcome), 1);
  device.most_voxels = 0;
  EXPECT_THROW(Engine(device).run(known.scene, {}), OutOfDeviceMemory);
}

}  // namespace
}  // namespace rayfit
