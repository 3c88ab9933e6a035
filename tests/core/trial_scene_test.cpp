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

}  // namespace
}  // namespace rayfit
