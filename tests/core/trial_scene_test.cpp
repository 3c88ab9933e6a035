#include "core/base/filters.h"
#include "core/image/interpolation.h"
#include "core/registration/points.h"
#include "core/workflow/studies/capture_range.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class TrialScenes : public testing::Test {
 protected:
  TrialScene staged(TrialKind kind, int index = 0) { return {known.scene, objects, kind, index, random}; }

  /// The mean error of one who takes the true pose and these cameras.
  double error_with(const TrialScene& trial, const std::vector<View>& views) {
    std::vector<ViewOutcome> used;
    used.reserve(views.size());
    for (const View& view : views) used.push_back({view.camera});
    ObjectOutcome found;
    found.world_from_volume = known.truth;
    place_points(trial.scene().objects[0], used, found);
    return measure_points(found, 0, trial, {}).error_mm;
  }

  std::unique_ptr<Device> cpu = open_device("cpu").device;
  KnownScene known{*cpu, PhantomKind::femur};
  std::vector<KnownObject> objects{{known.truth, known.shape}};
  Random random{1};
};

TEST_F(TrialScenes, OnlyTheTrueCamerasPlaceThePointsOnTheirRays) {
  const TrialScene nominal = staged(TrialKind::nominal);
  EXPECT_LT(error_with(nominal, known.scene.views), 1e-6);
  EXPECT_GT(error_with(nominal, nominal.scene().views), 1);
  EXPECT_EQ(nominal.scene().views[1].camera_kind, CameraKind::nominal);

  EXPECT_LT(error_with(staged(TrialKind::unknown, 1), {known.scene.views[1]}), 1e-6);
  EXPECT_GT(error_with(staged(TrialKind::unknown, 3), {known.scene.views[1]}), 1) << "that picture is mirrored";
}

TEST_F(TrialScenes, ADistortionOrABendThatIsIgnoredShowsAsAnError) {
  EXPECT_GT(error_with(staged(TrialKind::distorted), known.scene.views), 0.1);
  const double unbent = error_with(staged(TrialKind::bent), known.scene.views);
  EXPECT_GT(unbent, 0.005 * known.shape.lengths[0]);
  EXPECT_LT(unbent, 0.025 * known.shape.lengths[0]);
}

TEST_F(TrialScenes, OneViewLeavesDepthOutOfABentBodysError) {
  const Camera camera = known.scene.views[0].camera;
  const Vec3 place = known.truth * known.shape.points[0];
  const PlacedPoint deeper{place + 5 * (place - camera.source()).normalized(), {camera.project(place)}};
  EXPECT_NEAR(staged(TrialKind::bent).errors_of(0, "0", deeper).at(0), 5, 1e-6);
  known.scene.views.pop_back();
  EXPECT_NEAR(staged(TrialKind::bent).errors_of(0, "0", deeper).at(0), 0, 1e-6);
}

TEST_F(TrialScenes, AWrongTrialMirrorsTheBoneInItsPlaceOrSwapsTheCameras) {
  const Volume mirror_image = *staged(TrialKind::wrong, 0).scene().objects[0].volume;
  EXPECT_LT(mirror_image.volume_from_voxel.linear().determinant(), 0);
  EXPECT_LT((survey_volume(mirror_image, false).shape.centroid - known.shape.centroid).norm(), 1);
  EXPECT_EQ(staged(TrialKind::wrong, 1).scene().views[0].camera.source(), known.scene.views[1].camera.source());
}

TEST(ChangedBody, ShowsEachPlaceOfTheCtWhereItSaysThatHasGone) {
  const Volume ct = make_phantom({PhantomKind::spine, 1, 2.5});
  const Shape shape = survey_volume(ct, false).shape;
  const BodyChange change{
      .bend = {radians(8), 0, 0}, .slip = {0, -9, 3}, .slip_centre = shape.centroid, .slip_radius_mm = 40};
  const Volume body = changed_body(ct, change);
  const auto value_at = [](const Volume& volume, const Vec3& place) {
    return interpolated(volume.voxels, volume.size, volume.volume_from_voxel.inverse() * place);
  };
  double followed = 0;
  double left = 0;
  for (const Vec3& point : shape.points) {
    EXPECT_LT((change.in_volume(change.in_patient(point)) - point).norm(), 0.05);
    followed += std::abs(value_at(body, change.in_patient(point)) - value_at(ct, point));
    left += std::abs(value_at(body, point) - value_at(ct, point));
  }
  EXPECT_LT(followed, left / 2);
  EXPECT_LT((spine_of(shape) - Vec2(0, 30)).norm(), 20);
}

class SpoiltScenes : public testing::Test {
 protected:
  SpoiltScene staged(TrialKind kind, int index = 1) {
    return {*cpu, known.scene, {known.truth, known.shape}, kind, index, 0.0, random};
  }
  /// The largest of one who takes the true rigid pose.
  double rigid_error(TrialKind kind) {
    ObjectOutcome found;
    found.world_from_volume = known.truth;
    return std::ranges::max(staged(kind).errors_of(found));
  }

  std::unique_ptr<Device> cpu = open_device("cpu").device;
  KnownScene known{*cpu, PhantomKind::pelvis};
  Random random{1};
};

TEST_F(SpoiltScenes, TheRigidPoseIsWrongOnlyWhereTheBodyOrItsScaleHasChanged) {
  for (const TrialKind kind : {TrialKind::bend, TrialKind::breath, TrialKind::fragment, TrialKind::stretched})
    EXPECT_GT(rigid_error(kind), 1) << name_of(kind);
  for (const TrialKind kind : {TrialKind::plain, TrialKind::thick, TrialKind::moved, TrialKind::drift})
    EXPECT_LT(rigid_error(kind), 1e-6) << name_of(kind);
}

TEST_F(SpoiltScenes, TheScanAndTheViewsAreThoseOfTheKind) {
  const auto volume_of = [&](TrialKind kind) { return *staged(kind).scene().objects[0].volume; };
  const Volume thick = volume_of(TrialKind::thick);
  EXPECT_NEAR(thick.spacing().z(), 5, 1e-6);
  EXPECT_LT((survey_volume(thick, false).shape.centroid - known.shape.centroid).norm(), 3);
  EXPECT_NEAR(2.5 * volume_of(TrialKind::short_scan).size[2], 70, 8);
  const Scene narrow = staged(TrialKind::narrow).scene();
  EXPECT_NEAR(degrees(std::acos(narrow.views[0].camera.axis().dot(narrow.views[1].camera.axis()))), 16.5, 8.6);
  EXPECT_LT(staged(TrialKind::level).scene().views[0].image->width, 0.8 * known.scene.views[0].image->width);
  EXPECT_LE(extremes_of(*staged(TrialKind::heavy).scene().views[0].image).high, 255);
}

TEST_F(SpoiltScenes, EveryKindComesInTurnWithAndWithoutPointsUnlessItNeedsASecondView) {
  EXPECT_EQ(staged(TrialKind::spoilt, 13).kind(), TrialKind::drift);
  EXPECT_EQ(staged(TrialKind::spoilt, 0).scene().objects[0].points.size(), 3);
  EXPECT_TRUE(staged(TrialKind::spoilt, 14).scene().objects[0].points.empty());
  known.scene.views.pop_back();
  EXPECT_EQ(staged(TrialKind::spoilt, 12).kind(), TrialKind::plain);
  expect_refusal([&] { staged(TrialKind::drift); }, "two views");
  known = {*cpu, PhantomKind::femur};
  expect_refusal([&] { staged(TrialKind::plain); }, "Hounsfield");
}

}  // namespace
}  // namespace rayfit
