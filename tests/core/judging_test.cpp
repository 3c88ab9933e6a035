#include "core/results/evidence_json.h"
#include "core/search/rivals.h"
#include "core/workflow/studies/capture_range.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

class Judging : public OnDevice {
 protected:
  ObjectOutcome expect_doubt(const KnownScene& known, ReasonCode code, const std::string& words,
                             Search search = Search::wide) {
    ObjectOutcome found = Engine(device()).run(known.scene, {.search = search}).objects[0];
    EXPECT_NE(found.verdict, Verdict::trusted);
    EXPECT_THAT(found.codes(), testing::Contains(name_of(code)));
    EXPECT_THAT(found.texts(), testing::Contains(testing::HasSubstr(words)));
    EXPECT_TRUE(rigid_from_matrix(found.world_from_volume.matrix()));
    EXPECT_EQ(judge(evidence_in(JsonValue(evidence_json(found.evidence)))).texts(), found.texts());
    return found;
  }
};

TEST_P(Judging, BlankImagesOrAnEmptyVolumeFail) {
  KnownScene known(device(), PhantomKind::femur);
  for (View& view : known.scene.views)
    view.image = std::make_shared<Image>(view.camera.width(), view.camera.height(), 100);
  EXPECT_EQ(expect_doubt(known, ReasonCode::blank_picture, "blank", Search::local).verdict, Verdict::failed);
  known.scene.objects[0].volume =
      std::make_shared<Volume>(Volume{{4, 4, 4}, Affine::Identity(), std::vector<float>(64), Units::density});
  EXPECT_EQ(expect_doubt(known, ReasonCode::empty_volume, "empty").verdict, Verdict::failed);
}

TEST_P(Judging, NamesAVolumeOutsideTheBeam) {
  KnownScene known(device(), PhantomKind::femur);
  known.scene.objects[0].initial_pose = Eigen::Translation3d(0, 0, 500) * known.truth;
  EXPECT_EQ(expect_doubt(known, ReasonCode::start_outside_beam, "off the detector", Search::local).verdict,
            Verdict::failed);
  known.scene.objects[0].initial_pose = Eigen::Translation3d(2 * known.scene.views[0].camera.source()) * known.truth;
  expect_doubt(known, ReasonCode::start_outside_beam, "behind the source", Search::local);
}

TEST_P(Judging, NamesWrongUnits) {
  KnownScene known(device(), PhantomKind::femur);
  Volume in_metres = *known.scene.objects[0].volume;
  in_metres.volume_from_voxel.prescale(1e-3);
  known.scene.objects[0].volume = std::make_shared<Volume>(in_metres);
  expect_doubt(known, ReasonCode::wrong_units, "units", Search::local);
}

TEST_P(Judging, NamesAnInvertedPolarity) {
  KnownScene known(device(), PhantomKind::femur);
  known.scene.views[1].intensity = {Polarity::attenuation, false};
  expect_doubt(known, ReasonCode::inverted_polarity, "polarity of view 'side'");
}

TEST_P(Judging, NamesAMirroredView) {
  KnownScene known(device(), PhantomKind::tibia);
  known.scene.views[1].camera = known.scene.views[1].camera.mirrored();
  expect_doubt(known, ReasonCode::mirrored_view, "'side' looks mirrored");
}

TEST_P(Judging, DoesNotTrustTheOtherSidesBoneOrAnotherBone) {
  KnownScene known(device(), PhantomKind::femur);
  Volume other_side = *known.scene.objects[0].volume;
  other_side.volume_from_voxel.prescale(Vec3(-1, 1, 1));
  known.scene.objects[0].volume = std::make_shared<Volume>(other_side);
  expect_doubt(known, ReasonCode::mirrored, "mirror");
  known.scene.objects[0].volume = std::make_shared<Volume>(make_phantom({PhantomKind::tibia, 1, 1.2}));
  EXPECT_FALSE(Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false}).all_trusted());
}

TEST_P(Judging, TwoObjectsCannotShareOneBone) {
  KnownScene known(device(), PhantomKind::femur);
  known.scene.objects.push_back({"twin", known.scene.objects[0].volume, known.scene.objects[0].initial_pose});
  EXPECT_FALSE(Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false}).all_trusted());
}

TEST_P(Judging, DoesNotTrustAnErrorThatLockedAxesHide) {
  KnownScene known(device(), PhantomKind::femur);
  known.scene.objects[0].initial_pose = motion_about(Vec3::Zero(), rotation_from_angles({0, 0, 8})) * known.truth;
  const ObjectOutcome found =
      Engine(device())
          .run(known.scene, {.search = Search::wide, .freedom = Freedom::translation}, {.diagnose = false})
          .objects[0];
  EXPECT_EQ(found.verdict, Verdict::doubtful);
  EXPECT_TRUE(found.has(ReasonCode::locked_axes));
}

TEST_P(Judging, OneViewIsWeakInDepth) {
  KnownScene known(device(), PhantomKind::pelvis);
  const Uncertainty two = Engine(device()).run(known.scene, {}).objects[0].evidence.uncertainty.value();
  known.scene.views.pop_back();
  const ObjectOutcome one = Engine(device()).run(known.scene, {.search = Search::wide}).objects[0];
  EXPECT_GT(one.evidence.uncertainty.value().depth_mm, 4 * one.evidence.uncertainty.value().across_mm);
  EXPECT_GT(one.evidence.uncertainty.value().depth_mm, 4 * two.depth_mm);
  EXPECT_TRUE(one.has(ReasonCode::weak_depth));
}

TEST_P(Judging, IntervalsCoverTheTruth) {
  constexpr int kTrials = 10;
  int covered = 0;
  int covered_by_a_tenth = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    const KnownScene known(device(), seed % 2 == 0 ? PhantomKind::femur : PhantomKind::tibia, seed);
    ObjectOutcome found = Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false}).objects[0];
    covered += measure_trial(found, known.truth, known.shape, known.scene.views, {}).axes_covered.value();
    Uncertainty& within = found.evidence.uncertainty.value();
    EXPECT_LT(within.across_mm, 0.5);
    within.shift_mm /= 10;
    within.rotation_degrees /= 10;
    covered_by_a_tenth += measure_trial(found, known.truth, known.shape, known.scene.views, {}).axes_covered.value();
  }
  EXPECT_GE(covered, 0.95 * 6 * kTrials);
  EXPECT_LT(covered_by_a_tenth, 0.8 * 6 * kTrials);
}

TEST_P(Judging, AViewThatIsListedTwiceCountsOnce) {
  KnownScene known(device(), PhantomKind::femur);
  const auto evidence = [&] {
    return Engine(device()).run(known.scene, {.search = Search::local}).objects[0].evidence;
  };
  known.scene.objects[0].initial_pose = known.truth;
  const double of_two = evidence().significance;
  known.scene.views.pop_back();
  const Evidence once = evidence();
  known.scene.views.push_back(known.scene.views[0]);
  const Evidence twice = evidence();
  EXPECT_GT(of_two, 1.2 * once.significance);
  EXPECT_NEAR(twice.significance, once.significance, 0.02 * once.significance);
  EXPECT_TRUE(twice.depth_is_weak);
  EXPECT_NEAR(twice.value() / once.value(), std::sqrt(2), 0.05);  // both are over the root of their patches
}

TEST_P(Judging, ARivalOfASmallBoneIsDistinctSooner) {
  KnownScene known(device(), PhantomKind::femur);
  const auto is_distinct_at_1_mm = [&] {
    const Evaluating evaluating(device(), known);
    return is_distinct(evaluating.evaluator, known.truth, Eigen::Translation3d(0, 0, 1) * known.truth);
  };
  EXPECT_FALSE(is_distinct_at_1_mm());
  constexpr double kScale = 0.05;
  Object& femur = known.scene.objects[0];
  auto volume = std::make_shared<Volume>(*femur.volume);
  volume->volume_from_voxel.prescale(kScale);
  femur.volume = volume;
  known.truth.translation() *= kScale;
  femur.initial_pose = known.truth;
  for (View& view : known.scene.views)
    view.camera = {view.camera.projection() * Affine(Eigen::Scaling(1 / kScale)).matrix(), view.camera.width(),
                   view.camera.height()};
  EXPECT_TRUE(is_distinct_at_1_mm());
}

RAYFIT_ON_BOTH_DEVICES(Judging);

}  // namespace
}  // namespace rayfit
