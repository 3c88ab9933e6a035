#include "core/image/undistortion.h"
#include "core/objective/renderer.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// Stored with the table's way down the image, or turned on its side.
Camera scout(const Vec3& to_source, Travel travel, int pixels = 200, double pixel_mm = 1.6) {
  const Vec3 across = pixel_mm * (to_source.x() == 0 ? Vec3::UnitX() : Vec3::UnitY());
  const Vec3 along = -pixel_mm * Vec3::UnitZ();
  const Vec3 first = (1 - pixels) / 2.0 * (across + along);
  return travel == Travel::down ? slot_camera(first, across, along, to_source, pixels, pixels)
                                : slot_camera(first, along, across, to_source, pixels, pixels);
}

TEST(SlotCamera, MagnifiesAcrossTheTableAndNotAlongIt) {
  const Camera down = scout({0, -500, 0}, Travel::down, 201, 2);
  EXPECT_TRUE(down.project({40, 0, 60}).isApprox(Vec2(120, 70)));
  EXPECT_TRUE(down.project({40, -100, 60}).isApprox(Vec2(125, 70)));
  EXPECT_TRUE(down.ray_to({40, -100, 60}).isApprox(Vec3(40, 400, 0)));
  EXPECT_TRUE(down.pixel_size(400).isApprox(Vec2(1.6, 2)));
  EXPECT_TRUE(scout({0, -500, 0}, Travel::across, 201, 2).project({40, -100, 60}).isApprox(Vec2(70, 125)));
  EXPECT_FALSE(Camera(down.projection(), 201, 201).project({40, -100, 60}).isApprox(Vec2(125, 70), 0.1));
}

TEST(SlotCamera, KeepsItsRaysInOtherPixels) {
  const Vec3 point(31, -70, 44);
  for (const Travel travel : {Travel::across, Travel::down}) {
    const Camera camera = scout({0, -500, 0}, travel);
    const Vec2 pixel = camera.project(point);
    EXPECT_TRUE(camera.point_at(pixel, camera.depth(point)).isApprox(point));
    EXPECT_TRUE(camera.cropped(7, 9, 50, 50).project(point).isApprox(pixel - Vec2(7, 9)));
    EXPECT_TRUE(camera.resized(100, 50).project(point).isApprox(Vec2(pixel.x() / 2 - 0.25, pixel.y() / 4 - 0.375)));
    EXPECT_TRUE(camera.mirrored().project(point).isApprox(Vec2(199 - pixel.x(), pixel.y())));
    EXPECT_TRUE(camera.reversed().project(point).isApprox(pixel));
    EXPECT_TRUE(camera.moved(source_distance_scaling(camera, 500, -1.2))
                    .projection()
                    .isApprox(scout({0, 600, 0}, travel).projection()));
  }
}

TEST(SlotCamera, PixelsAtEqualAnglesLieWhereTheTangentPutsThem) {
  const double tangent = 570 * std::tan(200.0 / 570);
  EXPECT_LT((equal_angles_distortion(scout({0, -570, 0}, Travel::down, 501, 1)).corrected({450, 30}) -
             Vec2(250 + tangent, 30))
                .norm(),
            0.05);
  EXPECT_LT((equal_angles_distortion(scout({0, -570, 0}, Travel::across, 501, 1)).corrected({30, 50}) -
             Vec2(30, 250 - tangent))
                .norm(),
            0.05);
  EXPECT_GT(tangent, 208);
}

class Slots : public OnDevice {
 protected:
  /// A pelvis that lies off the axis, in scouts from these sources. The scene knows only the plane of each.
  KnownScene scanned(const std::vector<Vec3>& to_sources, SlotSpacing spacing = SlotSpacing::equal_steps) {
    KnownScene known(device(), PhantomKind::pelvis);
    const Rigid off_axis(Eigen::Translation3d(15, 30, 0));
    known.truth = off_axis * known.truth;
    known.scene.objects[0].initial_pose = off_axis * known.scene.objects[0].initial_pose.value();
    known.scene.views.clear();
    const XraySimulator simulator(device(), known.scene.objects);
    Random random(1);
    for (const Vec3& to_source : to_sources) {
      const Travel travel = known.scene.views.empty() ? Travel::down : Travel::across;
      const Camera camera = scout(to_source, travel, 240);
      Image xray = simulator.expose(camera, std::array{std::optional(known.truth)}, {.photons = 50000}, random);
      if (spacing == SlotSpacing::equal_angles)
        xray = Undistortion(Distortion(240, 240, -equal_angles_distortion(camera).coefficients())).apply(xray);
      const double distance = to_source.norm();
      known.scene.views.push_back(
          {.name = "scout",
           .camera = scout(to_source.cwiseAbs(), travel, 240),
           .image = std::make_shared<Image>(xray),
           .depth = {distance - 100, distance + 100},
           .slot = SlotGeometry{.source_to_axis_mm = distance, .fits_side = true, .fits_spacing = true}});
    }
    return known;
  }
};

TEST_P(Slots, GaussianMatchesItsAnalyticShadowInEveryPose) {
  constexpr double kSigma = 6;
  const auto volume = std::make_shared<Volume>(Volume{{64, 64, 64}, Affine(Eigen::Translation3d(-35, -30, -28)), {}});
  for (int i = 0; i < 64 * 64 * 64; ++i) {
    const Vec3 point = volume->volume_from_voxel * Eigen::Vector3i(i % 64, i / 64 % 64, i / 4096).cast<double>();
    // Cut off, so that there is empty space to skip.
    volume->voxels.push_back(
        point.norm() < 4 * kSigma ? static_cast<float>(std::exp(-point.squaredNorm() / (2 * kSigma * kSigma))) : 0);
  }
  measure_values(*volume, Units::density);
  const Renderer renderer(device(), std::array{Object{"", volume}}, Tissue::all);
  const double peak = std::sqrt(2 * kPi) * kSigma;
  Random random(3);
  for (int trial = 0; trial < 12; ++trial) {
    const Rigid pose = motion_about(Vec3::Zero(), random_rotation(random), Vec3(20, -60, -25));
    const Image drr =
        renderer.draw(scout({0, -300, 0}, trial % 2 == 0 ? Travel::down : Travel::across, 101, 1), 0, pose);
    double worst = 0;
    for (int line = 0; line < 101; ++line) {
      for (int fan = 0; fan < 101; ++fan) {
        const double miss =
            Vec3(fan - 50, 300, 0).normalized().cross(pose.translation() - Vec3(0, -300, 50 - line)).norm();
        const float drawn = trial % 2 == 0 ? drr(fan, line) : drr(line, fan);
        worst = std::max(worst, std::abs(drawn - peak * std::exp(-miss * miss / (2 * kSigma * kSigma))));
      }
    }
    EXPECT_LT(worst, 0.01 * peak) << trial;
  }
}

TEST_P(Slots, EachSourcesSideIsFound) {
  for (const double side : {-1, 1}) {
    const KnownScene known = scanned({{0, side * 550, 0}, {-side * 550, 0, 0}});
    const Outcome outcome = Engine(device()).run(known.scene, {});
    EXPECT_EQ(outcome.objects[0].verdict, Verdict::trusted) << outcome.objects[0].texts()[0];
    EXPECT_LT(known.error_mm(outcome), 0.3);
    EXPECT_NEAR(outcome.views[0].camera.source().y(), side * 550, 1e-6);
    EXPECT_NEAR(outcome.views[1].camera.source().x(), -side * 550, 1e-6);
    EXPECT_EQ(outcome.views[0].slot.value().spacing, SlotSpacing::equal_steps);
  }
}

TEST_P(Slots, ASideThatIsStatedWronglyIsNotTrusted) {
  KnownScene known = scanned({{0, -550, 0}});
  EXPECT_EQ(Engine(device()).run(known.scene, {}).objects[0].verdict, Verdict::trusted);
  known.scene.views[0].slot = SlotGeometry{550};
  EXPECT_NE(Engine(device()).run(known.scene, {.search = Search::wide}).objects[0].verdict, Verdict::trusted);
}

TEST_P(Slots, EqualAnglesAreFoundAndPointsGetTheirStoredPixels) {
  KnownScene known = scanned({{0, -400, 0}, {400, 0, 0}}, SlotSpacing::equal_angles);
  const Vec3 point = std::ranges::max(known.shape.points, {}, [](const Vec3& own) { return own.x(); });
  known.scene.objects[0].points = {{"crest", point}};
  const Outcome outcome = Engine(device()).run(known.scene, {});
  EXPECT_EQ(outcome.views[0].slot.value().spacing, SlotSpacing::equal_angles);
  EXPECT_LT(known.error_mm(outcome), 0.4);
  const Vec3 place = known.truth * point;
  const double column = outcome.objects[0].points.at("crest").pixels[0].x();
  EXPECT_NEAR(column, 119.5 + 400 * std::atan2(place.x(), 400 + place.y()) / 1.6, 0.6);
  EXPECT_GT(std::abs(column - outcome.views[0].camera.project(place).x()), 2);
}

TEST_P(Slots, AMissingDistanceIsFitted) {
  KnownScene known = scanned({{0, -520, 0}, {520, 0, 0}});
  for (View& view : known.scene.views) {
    view.camera = view.camera.moved(source_distance_scaling(view.camera, 520, 580.0 / 520));
    view.slot = SlotGeometry{.source_to_axis_mm = 580, .fits_side = true, .fits_distance = true};
  }
  const Outcome outcome = Engine(device()).run(known.scene, {});
  EXPECT_NEAR(outcome.views[1].slot.value().source_to_axis_mm, 520, 15);
  EXPECT_LT(known.error_mm(outcome), 0.4);
}

RAYFIT_ON_BOTH_DEVICES(Slots);

}  // namespace
}  // namespace rayfit
