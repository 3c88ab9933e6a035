#include "core/image/units.h"

#include "tests/core/support.h"

namespace rayfit {
namespace {

Volume shifted_scan(PhantomKind kind, float offset) {
  Volume volume = make_phantom({kind, 1, 4, true});
  for (float& value : volume.voxels) value += offset;
  return volume;
}

TEST(Units, ALostInterceptIsFound) {
  for (const float offset : {1024.0F, 32768.0F})
    EXPECT_EQ(lost_intercept(shifted_scan(PhantomKind::pelvis, offset)), offset);
}

TEST(Units, NeitherHuNorACutOutBoneIsTakenForOne) {
  EXPECT_FALSE(lost_intercept(shifted_scan(PhantomKind::pelvis, 0)));
  Volume bone = shifted_scan(PhantomKind::pelvis, 1024);
  std::ranges::replace_if(
      bone.voxels, [](float value) { return value < 1124; }, 0);
  EXPECT_FALSE(lost_intercept(bone));
}

}  // namespace
}  // namespace rayfit
