#include "core/objective/renderer.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Drr : public OnDevice {
 protected:
  Image draw(const Volume& volume, const Camera& camera, const Rigid& pose = Rigid::Identity()) {
    const Object object{"", std::make_shared<Volume>(volume)};
    return Renderer(device(), {&object, 1}, Tissue::all).draw(camera, 0, pose);
  }

  float along(const Volume& volume, const Vec3& source, const Vec3& towards) {
    const Vec3 across = (towards - source).unitOrthogonal();
    return draw(volume, Camera::from_detector(source, towards, across, across.cross((towards - source).normalized()), 1,
                                              1))(0, 0);
  }
};

Volume sampled(const Size3& size, const Affine& volume_from_voxel, const std::function<double(const Vec3&)>& density) {
  Volume volume{size, volume_from_voxel, {}};
  for (int z = 0; z < size[2]; ++z) {
    for (int y = 0; y < size[1]; ++y) {
      for (int x = 0; x < size[0]; ++x)
        volume.voxels.push_back(static_cast<float>(density(volume_from_voxel * Vec3(x, y, z))));
    }
  }
  measure_values(volume, Units::density);
  return volume;
}

Volume ones(const Size3& size) {
  return sampled(size, Affine::Identity(), [](const Vec3&) { return 1; });
}

TEST_P(Drr, GaussianInAnObliqueShearedVolumeMatchesItsAnalyticShadow) {
  constexpr double kSigma = 6;
  Affine frame = Eigen::Translation3d(-200, 30, 1000) * Affine(rotation_from_angles({25, -10, 40}));
  frame.linear() *= (Mat3() << 0.8, 0, 0, 0, -1.0, 0.2, 0, 0, 1.2).finished();
  const Vec3 centre = frame * Vec3(42, 33, 27);
  const Volume volume = sampled({80, 70, 56}, frame, [&](const Vec3& point) {
    return std::exp(-(point - centre).squaredNorm() / (2 * kSigma * kSigma));
  });
  Random random(3);
  for (int trial = 0; trial < 12; ++trial) {
    const Rigid pose = random_pose(random);
    const Camera camera = awkward_camera(pose * centre);
    const Image drr = draw(volume, camera, pose);
    const double peak = std::sqrt(2 * kPi) * kSigma;
    double worst = 0;
    for (int y = 0; y < drr.height; ++y) {
      for (int x = 0; x < drr.width; ++x) {
        const double miss = camera.ray(Vec2(x, y)).normalized().cross(pose * centre - camera.source()).norm();
        worst = std::max(worst, std::abs(drr(x, y) - peak * std::exp(-miss * miss / (2 * kSigma * kSigma))));
      }
    }
    EXPECT_LT(worst, 0.01 * peak) << trial;
  }
}

TEST_P(Drr, UniformVoxelsGiveThePathLength) {
  EXPECT_NEAR(along(ones({10, 10, 10}), {4, 4, -100}, {4, 4, 100}), 10, 0.01);
  EXPECT_NEAR(along(ones({10, 10, 1}), {4, 4, -100}, {4, 4, 100}), 1, 0.001);
  EXPECT_NEAR(along(ones({10, 30, 10}), {-95.5, -35, 4}, {104.5, 65, 4}), 10 * std::sqrt(1.25), 0.01);
}

TEST_P(Drr, RayStartsAtTheSourceAndPassesTheDetector) {
  EXPECT_NEAR(along(ones({10, 10, 10}), {4, 4, 2.25}, {4, 4, 100}), 7.25, 0.01);
  EXPECT_NEAR(along(ones({10, 10, 10}), {4, 4, -100}, {4, 4, 3}), 10, 0.01);
  EXPECT_EQ(along(ones({10, 10, 10}), {4, 4, 20}, {4, 4, 100}), 0);
}

TEST_P(Drr, VoxelReachesHalfAVoxelToEachSide) {
  EXPECT_NEAR(along(ones({4, 4, 10}), {-0.5, 2, -100}, {-0.5, 2, 100}), 5, 0.05);
  EXPECT_NEAR(along(ones({4, 4, 10}), {3.5, 2, -100}, {3.5, 2, 100}), 5, 0.05);
}

TEST_P(Drr, OneVoxelLandsAtItsProjectionFromOppositeSides) {
  const Affine frame = Eigen::Translation3d(-200, 30, 1000) * Eigen::Scaling(4.0);
  const Vec3 bead = frame * Vec3(1, 3, 2);
  const Volume volume = sampled({6, 5, 7}, frame, [&](const Vec3& point) { return point.isApprox(bead) ? 1 : 0; });
  for (const double side : {15, 195}) {
    const Camera camera = awkward_camera(bead, {side, 10, 0});
    const Image drr = draw(volume, camera);
    Vec3 moments = Vec3::Zero();
    for (int y = 0; y < drr.height; ++y) {
      for (int x = 0; x < drr.width; ++x) moments += drr(x, y) * Vec3(x, y, 1);
    }
    EXPECT_LT((moments.hnormalized() - camera.project(bead)).norm(), 0.05);
  }
}

TEST_P(Drr, All48AxisOrdersGiveOnePicture) {
  const auto chiral = [](const Vec3& p) {
    return (p.x() > 5 ? 1 : 0) + (p.y() > 9 && p.x() < 0 ? 2 : 0) + (p.z() > 3 && p.y() < -4 ? 4 : 0);
  };
  const Camera camera = awkward_camera(Vec3::Zero());
  Image first;
  std::array order{0, 1, 2};
  do {
    for (int signs = 0; signs < 8; ++signs) {
      Affine frame = Affine::Identity();
      for (int k = 0; k < 3; ++k) frame.linear().col(k) = (((signs >> k) & 1) != 0 ? -2.5 : 2.5) * Vec3::Unit(order[k]);
      const Image drr = draw(sampled({12, 12, 12}, frame.translate(Vec3::Constant(-5.5)), chiral), camera);
      if (first.empty()) first = drr;
      ASSERT_THAT(drr.pixels, testing::Pointwise(testing::FloatNear(0.5), first.pixels));
    }
  } while (std::ranges::next_permutation(order).found);
  EXPECT_GT(std::ranges::max(first.pixels), 60);
}

TEST_P(Drr, LargePictureHasNoSeams) {
  const Camera camera =
      Camera::from_detector({4.5, 4.5, -50}, {-1.5, -1.5, 50}, Vec3::UnitX() / 200, Vec3::UnitY() / 150, 2400, 1800);
  const Image drr = draw(ones({10, 10, 10}), camera);
  for (int y = 0; y < drr.height; ++y) ASSERT_NEAR(drr(700, y), 10 * camera.ray(Vec2(700, y)).norm(), 0.005) << y;
}

RAYFIT_ON_BOTH_DEVICES(Drr);

}  // namespace
}  // namespace rayfit
