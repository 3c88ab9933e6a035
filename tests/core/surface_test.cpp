#include "core/image/surface.h"

#include "tests/core/support.h"

namespace rayfit {
namespace {

TEST(Surface, OfABallLiesOnItAndFacesOutwards) {
  Volume ball{{40, 40, 20}, Affine(Eigen::Translation3d(-20, 20, -20) * Eigen::Scaling(1.0, -1.0, 2.0))};
  for (int i = 0; i < 40 * 40 * 20; ++i) {
    const Vec3 place = ball.volume_from_voxel * Eigen::Vector3i(i % 40, i / 40 % 40, i / 1600).cast<double>();
    ball.voxels.push_back(static_cast<float>(std::clamp(180 + 300 * (15 - place.norm()), -1000.0, 1500.0)));
  }
  measure_values(ball, Units::hu);
  const Surface surface = surface_of(ball, survey_volume(ball, true));
  EXPECT_GT(surface.discs.size(), 1000);
  for (const Surface::Disc& disc : surface.discs) {
    ASSERT_NEAR(disc.place.norm(), 14, 1.01);
    ASSERT_GT(disc.normal.dot(disc.place.normalized()), 0.98);
  }
}

TEST(Surface, LeavesOutTheCouch) {
  const Volume pelvis = make_phantom({});
  const auto rearmost = [&](bool keeps_couch) {
    const auto behind = [](const Surface::Disc& disc) { return disc.place.y(); };
    return behind(std::ranges::max(surface_of(pelvis, survey_volume(pelvis, keeps_couch)).discs, {}, behind));
  };
  EXPECT_LT(rearmost(false), rearmost(true) - 15);
}

}  // namespace
}  // namespace rayfit
