#include <set>

#include "core/devices/cross_check.h"
#include "core/objective/whole_views.h"
#include "cuda/cuda_device.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class CudaAgainstCpu : public testing::Test {
 protected:
  void SetUp() override { open_or_skip("cuda", gpu_); }

  std::unique_ptr<Device> cpu_ = open_device("cpu").device;
  std::unique_ptr<Device> gpu_;
};

double relative_difference(const Image& found, const Image& expected) {
  const auto pixels = [](const Image& image) {
    return Eigen::VectorXf::Map(image.pixels.data(), std::ssize(image.pixels));
  };
  return found.pixels.size() == expected.pixels.size()
             ? (pixels(found) - pixels(expected)).norm() / pixels(expected).norm()
             : 1;
}

TEST_F(CudaAgainstCpu, RayCast) { EXPECT_TRUE(cross_check(*gpu_, *cpu_).is_small()); }

TEST_F(CudaAgainstCpu, TargetsWithAMaskAndAGuessedPolarity) {
  KnownScene known(*cpu_, PhantomKind::spine);
  Image mask(160, 160, 1);
  std::fill_n(mask.pixels.begin(), 30 * 160 + 50, 0);
  known.scene.views[0].mask = std::make_shared<Image>(mask);
  known.scene.views[1].polarity_is_guess = true;
  Evaluating on_cpu(*cpu_, known);
  Evaluating on_gpu(*gpu_, known);
  Pyramid faint_on_cpu = on_cpu.evaluator.pyramid().for_faint_bone(Vec3::Zero());
  Pyramid faint_on_gpu = on_gpu.evaluator.pyramid().for_faint_bone(Vec3::Zero());
  const auto compare = [&](Pyramid& reference, Pyramid& tested, int level) {
    for (int view = 0; view < 2; ++view) {
      SCOPED_TRACE(testing::Message() << "level " << level << ", view " << view);
      const TargetPlanes expected = cpu_->download(*reference.ready(level).views[view].target);
      const TargetPlanes found = gpu_->download(*tested.ready(level).views[view].target);
      EXPECT_NEAR(found.floor, expected.floor, 0.02 * expected.floor);
      for (const auto plane :
           {&TargetPlanes::picture, &TargetPlanes::gradient_x, &TargetPlanes::gradient_y, &TargetPlanes::patch_gain})
        EXPECT_LT(relative_difference(found.*plane, expected.*plane), 0.01);
    }
  };
  for (int level = kCoarsest; level <= kFinest; ++level)
    compare(on_cpu.evaluator.pyramid(), on_gpu.evaluator.pyramid(), level);
  compare(faint_on_cpu, faint_on_gpu, kCoarsest);
}

// The trunk has a couch and cut ends, so this covers the kernels that convert and shrink a volume as well.
TEST_F(CudaAgainstCpu, EveryMetricOnEveryLevelWithAndWithoutBackground) {
  const KnownScene known(*cpu_, PhantomKind::pelvis);
  Evaluating on_cpu(*cpu_, known);
  Evaluating on_gpu(*gpu_, known);
  const std::vector<Rigid> poses = poses_around(known, 6);
  for (const bool has_background : {false, true}) {
    for (Evaluating* one : {&on_cpu, &on_gpu}) {
      if (has_background) one->evaluator.pyramid().set_others({{&one->model, poses[4]}});
    }
    for (const std::string& name : names_of<Metric>()) {
      for (int level = kCoarsest; level <= kFinest; ++level) {
        const std::vector<Score> expected =
            on_cpu.evaluator.scores_alike(level, poses, from_name<Metric>(name).value());
        const std::vector<Score> found = on_gpu.evaluator.scores_alike(level, poses, from_name<Metric>(name).value());
        for (std::size_t i = 0; i < poses.size(); ++i)
          EXPECT_NEAR(share(found[i]), share(expected[i]), 0.004) << name << level << has_background;
      }
    }
  }
}

TEST_F(CudaAgainstCpu, GradientsAndHessians) {
  const KnownScene known(*cpu_, PhantomKind::pelvis);
  Evaluating on_cpu(*cpu_, known);
  Evaluating on_gpu(*gpu_, known);
  const std::array probe{Probe{.pose = poses_around(known, 20)[1], .pivot = known.shape.centroid}};
  for (int level = kCoarsest; level <= kFinest; ++level) {
    const Quadratic expected = on_cpu.evaluator.quadratics(level, probe)[0];
    const Quadratic found = on_gpu.evaluator.quadratics(level, probe)[0];
    EXPECT_TRUE(found.gradient.isApprox(expected.gradient, 0.03)) << level;
    EXPECT_TRUE(found.hessian.isApprox(expected.hessian, 0.03)) << level;
  }
}

TEST_F(CudaAgainstCpu, Scan) {
  const KnownScene known(*cpu_, PhantomKind::spine);
  std::vector<Rigid> poses = poses_around(known, 40);
  poses.pop_back();
  for (const std::optional<double> reach_mm : {std::optional<double>(), std::optional(25.0)}) {
    const auto scan = [&](Device& device) {
      return Evaluating(device, known).evaluator.scan(poses, known.shape.centroid, reach_mm)[1];
    };
    const std::vector<Detection> expected = scan(*cpu_);
    const std::vector<Detection> found = scan(*gpu_);
    for (std::size_t i = 0; i < poses.size(); ++i)
      EXPECT_NEAR(found[i].value, expected[i].value, 0.01 * expected[0].value);
    EXPECT_TRUE(found[0].direction.isApprox(expected[0].direction));
  }
}

TEST_F(CudaAgainstCpu, Registration) {
  const KnownScene known(*cpu_, PhantomKind::pelvis);
  const auto pose_on = [&](Device& device) { return Engine(device).run(known.scene, {}).objects[0].world_from_volume; };
  EXPECT_TRUE(is_near(pose_on(*gpu_), pose_on(*cpu_), 0.15, 0.1));
}

TEST_F(CudaAgainstCpu, AStepRunsOnTwoStreamsAndOnlyItsSumsComeBack) {
  const KnownScene known(*cpu_, PhantomKind::femur);
  Evaluating one(*gpu_, known);
  auto& gpu = dynamic_cast<CudaDevice&>(*gpu_);
  const State state = one.posed(known.truth);
  WholeViews images({&one.evaluator});
  images.set_level(kFinest, state);
  one.evaluator.level(kFinest);
  const std::size_t before = gpu.traffic().to_host;
  gpu.begin_timeline();
  EXPECT_GT(images.evaluate(state, ImageTerm::Order::gradient).score.value, 1);
  std::set<int> streams;
  for (const StreamSpan& span : gpu.end_timeline()) streams.insert(span.stream);
  EXPECT_EQ(streams.size(), 2);
  EXPECT_EQ(gpu.traffic().to_host - before, 2 * sizeof(ScoreGradient));
}

TEST_F(CudaAgainstCpu, AShortBatchOvertakesALongOneUnlessTheyShareAStream) {
  const KnownScene known(*cpu_, PhantomKind::femur);
  for (const bool one_stream : {false, true}) {
    const std::unique_ptr<CudaDevice> gpu = make_cuda_device(0, one_stream);
    Evaluating one(*gpu, known);
    const Level& level = one.evaluator.level(kFinest);
    const Task task{
        make_shot(level.views[0].camera, level.grid->placed(known.truth.inverse()), level.window(0, known.truth)), 0};
    const auto submit = [&](std::size_t count) {
      return gpu->scores({{level.comparison(0)}, std::vector(count, task)}, Metric::patch_gradient);
    };
    submit(1).get();
    gpu->begin_timeline();
    auto long_one = submit(30'000);
    submit(1).get();
    long_one.get();
    const std::vector<StreamSpan> spans = gpu->end_timeline();
    EXPECT_EQ(
        spans.back().end_microseconds < std::ranges::max(spans, {}, &StreamSpan::end_microseconds).end_microseconds,
        !one_stream);
  }
}

}  // namespace
}  // namespace rayfit
