#include "cuda/cuda_device.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

constexpr std::size_t kGib = std::size_t{1} << 30U;

/// GPU 0 cannot be started, 1 is nearly full, 2 computes wrongly, and the rest are sound.
std::unique_ptr<Device> start_mock_gpu(int ordinal) {
  if (ordinal == 0) throw InputError("it is too old");
  auto gpu = std::make_unique<AlteredDevice>();
  gpu->own_limits.voxels = voxels_that_fit(ordinal == 1 ? kGib / 4 : ordinal * kGib);
  gpu->draws_nothing = ordinal == 2;
  return gpu;
}

TEST(DeviceChoice, AutoTakesTheFirstSoundGpuWithAmpleRoomOrElseTheRoomiest) {
  EXPECT_EQ(first_usable_device([] { return 9; }, start_mock_gpu).device->limits().voxels, voxels_that_fit(5 * kGib));
  EXPECT_EQ(first_usable_device([] { return 5; }, start_mock_gpu).device->limits().voxels, voxels_that_fit(4 * kGib));
}

TEST(DeviceChoice, WithNoSuchGpuItTakesTheCpuAndGivesEachCause) {
  const OpenedDevice opened = first_usable_device([] { return 3; }, start_mock_gpu);
  EXPECT_THAT(opened.device->description(), testing::StartsWith("CPU"));
  EXPECT_THAT(opened.why_not_gpu, testing::ContainsRegex("too old; .*too little free memory; .*self-test"));
}

}  // namespace
}  // namespace rayfit
