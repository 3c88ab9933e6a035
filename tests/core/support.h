#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/devices/open_device.h"
#include "core/io/files.h"
#include "core/registration/engine.h"
#include "core/simulation/exposure.h"
#include "core/simulation/phantom.h"
#include "core/state/motion.h"
#include "tests/write_file.h"

namespace rayfit {

/// Opens the device, or skips the test. With RAYFIT_REQUIRE_GPU=1 a missing GPU fails it instead.
void open_or_skip(const std::string& name, std::unique_ptr<Device>& device);

/// A test that runs on both back ends.
class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { open_or_skip(GetParam(), device_); }
  Device& device() { return *device_; }

 private:
  std::unique_ptr<Device> device_;
};

#define RAYFIT_ON_BOTH_DEVICES(Suite) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values("cpu", "cuda"), [](const auto& test) { return test.param; })

/// A test with an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder();
  ~InFolder() override { remove_all(folder_); }
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Path file(const Path& name) const { return folder_ / name; }

 private:
  Path folder_;
};

testing::AssertionResult is_near(const Rigid& found, const Rigid& expected, double mm, double degrees);

template <class Work>
void expect_refusal(const Work& work, const std::string& words) {
  EXPECT_THAT(work, testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
}

/// 97 x 64 pixels of unequal sides, mirrored, off centre and askew, looking at `target`.
Camera awkward_camera(const Vec3& target, const Vec3& angles = {20, -35, 10});

Rigid random_pose(Random& random);

/// A phantom with two simulated X-rays, and a start some way off.
struct KnownScene {
  KnownScene(Device& device, PhantomKind kind, int seed = 1, double start_mm = 6);

  [[nodiscard]] double error_mm(const Outcome& outcome) const;

  Rigid truth;
  Shape shape;
  Scene scene;
};

/// The truth, then poses ever farther from it, and one outside the beams.
std::vector<Rigid> poses_around(const KnownScene& known, int count);

/// An evaluator of a known scene, with all that it borrows.
struct Evaluating {
  Evaluating(Device& device, const KnownScene& known);

  [[nodiscard]] SearchSpace space() { return {evaluator, motion, random}; }
  /// With the object's pose as its one block.
  [[nodiscard]] State posed(const Rigid& pose) const {
    State state({pose}, evaluator.view_count());
    state.add(std::make_shared<PoseBlock>(motion.chart(pose, evaluator.views())), 0);
    return state;
  }

  Run run;
  ObjectLog log;
  Model model;
  Evaluator evaluator;
  Motion motion;
  Random random;
};

/// The CPU, with a fault or other limits of choice.
class AlteredDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override { return "an altered device"; }
  [[nodiscard]] DeviceLimits limits() const override { return own_limits; }
  std::vector<std::unique_ptr<DeviceVolume>> upload(const VolumeUpload& upload,
                                                    std::span<const TissueRule> tissues) override {
    return cpu->upload(upload, tissues);
  }
  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) override {
    return cpu->shrink(volume, size);
  }
  std::unique_ptr<DeviceImage> upload(std::shared_ptr<const Image> image) override { return cpu->upload(image); }
  Image download(const DeviceImage& image) override;
  TargetPlanes download(const DeviceTarget& target) override { return cpu->download(target); }
  Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(std::vector<TargetRecipe> recipes) override {
    return cpu->make_targets(recipes);
  }
  Ticket<std::unique_ptr<DeviceImage>> draw(std::vector<RenderPass> passes, const DeviceImage* taken_from) override {
    return cpu->draw(passes, taken_from);
  }
  Ticket<std::vector<Score>> scores(Batch batch, Metric metric) override { return cpu->scores(batch, metric); }
  Ticket<std::vector<ScoreGradient>> gradients(Batch batch, Metric metric) override;
  Ticket<std::vector<ScoreHessian>> hessians(Batch batch) override { return cpu->hessians(batch); }
  Ticket<std::vector<BestShift>> scan(Scan scan) override { return cpu->scan(scan); }

  std::unique_ptr<Device> cpu = open_device("cpu").device;
  DeviceLimits own_limits = cpu->limits();
  bool draws_nothing = false;
  std::optional<int> forgotten_motion;  ///< its derivative comes out as 0
};

}  // namespace rayfit
