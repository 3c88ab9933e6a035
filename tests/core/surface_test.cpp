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
  const std::shared_ptr<const Mesh> surface = surface_of(ball, survey_volume(ball, true));
  const std::vector<Vec3> normals = surface->normals();
  for (std::size_t i = 0; i < normals.size(); ++i) {
    ASSERT_NEAR(surface->vertices[i].norm(), 15, 0.1);
    ASSERT_GT(normals[i].dot(surface->vertices[i].normalized()), 0.98);
  }
  EXPECT_NEAR(surface->volume(), 4 * kPi * 15 * 15 * 15 / 3, 200);
}

TEST(Surface, OfASegmentedBoneIsItsOutsideAlone) {
  Volume bone{{30, 30, 30}, Affine(Eigen::Translation3d(-14.5, -14.5, -14.5))};
  for (int i = 0; i < 30 * 30 * 30; ++i) {
    const double radius =
        (bone.volume_from_voxel * Eigen::Vector3i(i % 30, i / 30 % 30, i / 900).cast<double>()).norm();
    bone.voxels.push_back(radius > 12 || radius < 4 ? 0.0F : radius > 10 ? 900.0F : 20.0F);
  }
  measure_values(bone, Units::density);
  const Mesh outside = outside_of(bone);
  ASSERT_GT(outside.triangles.size(), 1000);
  for (const Vec3& vertex : outside.vertices) ASSERT_NEAR(vertex.norm(), 12, 0.4);
}

TEST(Surface, LeavesOutTheCouch) {
  const Volume pelvis = make_phantom({});
  const auto rearmost = [&](bool keeps_couch) {
    return surface_of(pelvis, survey_volume(pelvis, keeps_couch))->box().max().y();
  };
  EXPECT_LT(rearmost(false), rearmost(true) - 15);
}

}  // namespace
}  // namespace rayfit
