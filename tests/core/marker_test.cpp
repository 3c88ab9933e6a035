#include "core/markers/ball.h"
#include "core/markers/ct_markers.h"
#include "core/markers/marker_term.h"
#include "core/markers/shadow_fit.h"
#include "core/tracking/target_path.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// 0.3 mm a pixel at the origin.
Camera camera_at_gantry(double degrees) {
  const Vec3 beam = rotation_from_angles({0, 0, degrees}) * Vec3::UnitY();
  const Vec3 across = 0.45 * beam.cross(Vec3::UnitZ());
  const Vec3 down(0, 0, -0.45);
  return Camera::from_detector(-1000 * beam, 500 * beam - 150 * (across + down), across, down, 301, 301);
}

/// Shadows of height 1 in noise, across which runs a wire as dense as they are.
Image shadows_at(std::span<const Vec2> pixels, const Vec2& on_wire) {
  Random random(1);
  Image image(301, 301);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      double value = 0.004 * x + std::normal_distribution(0.0, 0.08)(random) +
                     std::exp(-std::pow((Vec2(x, y) - on_wire).dot(Vec2(0.6, 0.8)), 2) / 4);
      for (const Vec2& pixel : pixels) value += std::exp(-(Vec2(x, y) - pixel).cwiseQuotient(Vec2(2, 4)).squaredNorm());
      image(x, y) = static_cast<float>(value);
    }
  }
  return image;
}

TEST(Markers, AShadowIsPlacedToAFractionOfAPixelEvenOnAWire) {
  const std::array truth{Vec2(100.3, 120.7)};
  const Shadow found = fit_shadows(shadows_at(truth, {102, 122}), std::array{Vec2(102, 119)}, {3, 10, 16})[0];
  EXPECT_LT((found.centre - truth[0]).norm(), 0.3);
  EXPECT_LT(found.error, 0.4);
  EXPECT_GT(fit_shadows(shadows_at({}, {102, 122}), truth, {3, 10, 16})[0].error, 1);
}

TEST(Markers, TheyAreFoundAmongDecoysAndBehindEachOtherButNotWhereThereAreNone) {
  const Markers markers{{{"a", {-12, 3, 9}, 0.2}, {"b", {11, 3.4, 9.8}, 0.2}, {"c", {2, -8, -11}, 0.2}}};
  const Rigid truth = motion_about(Vec3::Zero(), rotation_from_angles({4, 0, 0}), {3, -5, 4});
  const auto match = [&](bool are_there) {
    std::vector<MarkerView> views;
    for (const double gantry : {0, 90}) {
      View view{.camera = camera_at_gantry(gantry), .intensity = {Polarity::attenuation, false}};
      std::vector<Vec2> pixels{view.camera.project({1, 1, 1}), view.camera.project({-9, 7, -6})};
      for (const Marker& marker : are_there ? markers.all : std::vector<Marker>())
        pixels.push_back(view.camera.project(truth * marker.place));
      view.image = std::make_shared<Image>(shadows_at(pixels, pixels.back()));
      views.emplace_back(view, markers, std::array{Vec3(0, 0, 0)}, 35);
    }
    const Vec6 deviations = (Vec6() << Vec3::Constant(6), Vec3::Constant(radians(5))).finished();
    return match_markers(markers, views, {.covariance = deviations.cwiseAbs2().asDiagonal()})[0];
  };
  const Assignment found = match(true);
  EXPECT_EQ(std::ranges::count(found.detections, 0, &MarkerDetection::view), 3);
  EXPECT_GE(std::ranges::count(found.detections, 1, &MarkerDetection::view), 2);  // two share one shadow
  EXPECT_LT((found.world_from_volume.translation() - truth.translation()).norm(), 0.3);
  EXPECT_GT(found.log_odds, match(false).log_odds + 10);
}

TEST(Markers, ACtShowsASeedButNoWireAndTellsOneInBone) {
  Volume ct{{60, 40, 40}, Affine::Identity()};
  for (int i = 0; i < 60 * 40 * 40; ++i) {
    const Vec3 at = Eigen::Vector3i(i % 60, i / 60 % 40, i / 2400).cast<double>();
    const double nearest = std::min(
        {(at - Vec3(10.3, 20.6, 20)).norm(), (at - Vec3(50, 20, 20)).norm(), (at.head<2>() - Vec2(25, 5)).norm()});
    ct.voxels.push_back(
        static_cast<float>(std::min((at.x() > 40 ? 900 : 30) + 6000 * std::exp(-nearest * nearest / 1.5), 3071.0)));
  }
  std::vector<Blob> blobs = blobs_in(ct, {Vec3::Zero(), Vec3::Constant(60)}, metal_value(ct));
  ASSERT_EQ(blobs.size(), 2U);
  std::ranges::sort(blobs, {}, [](const Blob& blob) { return blob.centre.x(); });
  EXPECT_LT((blobs[0].centre - Vec3(10.3, 20.6, 20)).norm(), 0.1);
  EXPECT_TRUE(blobs[0].is_in_soft_tissue && !blobs[1].is_in_soft_tissue);
  EXPECT_TRUE(blob_at(ct, {12, 21, 19}));
  EXPECT_FALSE(blob_at(without_blobs(ct, blobs), {12, 21, 19}));
}

TEST(Markers, ABallIsToldFromADeadPixelAndFromOneOfAnotherSize) {
  const Camera camera = camera_at_gantry(0);
  const auto passes = [&](double diameter_mm) {
    Image image = shadows_at({}, {155, 150});
    for (int y = 0; y < image.height; ++y) {
      for (int x = 0; x < image.width; ++x)
        image(x, y) += static_cast<float>(
            3 * std::sqrt(std::max(1 - (0.6 / diameter_mm * (Vec2(x, y) - camera.middle())).squaredNorm(), 0.0)));
    }
    const std::optional<Vec2> middle = middle_of_ball(image, camera, {0.3, 0, 0.2}, 5);
    EXPECT_LT((middle.value_or(camera.middle()) - camera.middle()).norm(), 0.5);
    return middle.has_value();
  };
  EXPECT_TRUE(passes(4.5) && passes(5) && passes(6));
  for (const double other : {0.3, 2.0, 8.0, 12.0}) EXPECT_FALSE(passes(other)) << other;
}

TEST(TargetPath, ATurningGantryGivesTheDepthOfAJumpAndOneThatStandsStillSaysThatItCannot) {
  const Vec3 jump(2, 5, -1);
  const auto shifts_at = [&](double degrees_a_step) {
    std::vector<TargetDetection> detections;
    for (int k = 0; k < 30; ++k) {
      const Vec3 ray = camera_at_gantry(degrees_a_step * (k - 15)).axis();
      detections.push_back(
          {2.0 * k, (k >= 15 ? jump : Vec3::Zero()) + 7 * ray, 25 * (Mat3::Identity() - ray * ray.transpose())});
    }
    return smoothed_shifts(detections);
  };
  const std::vector<TargetShift> turning = shifts_at(12);
  EXPECT_LT(turning[14].mm.norm(), 0.3);
  EXPECT_LT((turning[15].mm - jump).norm(), 0.4);
  EXPECT_LT(turning[15].half_widths.maxCoeff(), 1.5);
  const TargetShift still = shifts_at(0)[20];
  EXPECT_NEAR(still.mm.x(), jump.x(), 0.2);
  EXPECT_GT(still.half_widths.y(), std::abs(still.mm.y() - jump.y()));
}

}  // namespace
}  // namespace rayfit
