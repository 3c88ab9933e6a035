#include "core/image/units.h"

#include "tests/core/support.h"

namespace rayfit {
namespace {

template <class Stored>
Volume stored_as(Volume volume, const Stored& stored) {
  for (float& value : volume.voxels) value = stored(value);
  measure_values(volume, std::nullopt);
  return volume;
}

Volume pelvis() { return make_phantom({PhantomKind::pelvis, 1, 4, true}); }

Volume crop_of_spine() {
  return crop_to_region(make_phantom({PhantomKind::spine, 1, 2, true}), {Vec3(-40, -5, -40), Vec3(40, 70, 40)});
}

TEST(Units, ALostInterceptIsFoundExactly) {
  for (const float offset : {1024.0F, 32768.0F}) {
    const GreyScale scale = find_tissues(stored_as(pelvis(), [=](float hu) { return hu + offset; })).value().scale;
    EXPECT_EQ(scale.water, offset);
    EXPECT_EQ(scale.per_hu, 1);
  }
}

TEST(Units, SoftTissueAndBoneAreToldApartOnAnyScale) {
  const std::vector<float (*)(float)> scales{
      [](float hu) { return std::round(std::clamp((hu + 1024) / 16, 0.0F, 255.0F)); },
      [](float hu) { return 2e-5F * (hu + 1000); }, [](float hu) { return 0.7F * hu - 300; },
      [](float hu) { return 9 * hu + 20000; }};
  Random random(1);
  std::normal_distribution<float> noise(0, 10);
  for (const Volume& smooth : {pelvis(), crop_of_spine()}) {
    const Volume ct = stored_as(smooth, [&](float hu) { return hu + noise(random); });
    for (const auto& stored : scales) {
      const std::optional<FoundTissues> found = find_tissues(stored_as(ct, stored));
      ASSERT_TRUE(found) << stored(0) << " in " << ct.size[0];
      EXPECT_NEAR(found.value().scale.value_of(stored(30)), 30, 50) << stored(0);
      EXPECT_NEAR(found.value().scale.value_of(stored(500)), 500, found.value().air ? 60 : 250) << stored(0);
    }
  }
}

TEST(Units, WhatPadsOrClipsACtInHuIsNotTakenForItsAir) {
  Random random(1);
  std::normal_distribution<float> noise(0, 10);
  Volume dry = stored_as(pelvis(), [&](float hu) { return hu < 100 ? noise(random) - 1000 : hu; });
  std::fill_n(dry.voxels.begin(), dry.voxels.size() / 5, -3024);
  EXPECT_FALSE(find_tissues(dry));
  EXPECT_FALSE(find_tissues(stored_as(pelvis(), [](float hu) { return hu < -500 ? -2048 : hu; })));
  for (const float floor : {-500.0F, -200.0F}) {
    const std::optional<FoundTissues> found =
        find_tissues(stored_as(pelvis(), [=](float hu) { return std::max(hu, floor); }));
    EXPECT_EQ(found.value_or(FoundTissues{}).scale.value_of(700), 700) << floor;
  }
}

TEST(Units, NeitherHuNorACutOutBoneNorADrawnSolidIsRescaled) {
  EXPECT_FALSE(find_tissues(pelvis()));
  EXPECT_FALSE(find_tissues(stored_as(pelvis(), [](float hu) { return hu < 100 ? 0 : hu + 1024; })));
  EXPECT_FALSE(find_tissues(stored_as(pelvis(), [](float hu) { return hu < 100 ? -1000 : hu; })));
  EXPECT_FALSE(find_tissues(stored_as(pelvis(), [](float hu) { return hu < -500 ? 0.0F : hu < 200 ? 50.0F : 90.0F; })));
  EXPECT_FALSE(find_tissues(make_phantom({PhantomKind::femur, 1, 1.2, true})));
}

}  // namespace
}  // namespace rayfit
