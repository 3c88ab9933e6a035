#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/registration/engine.h"
#include "core/registration/motion.h"
#include "core/simulation/exposure.h"
#include "core/simulation/phantom.h"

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

}  // namespace rayfit
