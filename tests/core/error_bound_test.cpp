#include "core/geometry/mixture.h"
#include "core/geometry/rigs.h"
#include "core/registration/local_match.h"
#include "core/simulation/exposure.h"
#include "core/tracking/track.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

TEST(Mixture, ItsRadiusHoldsNineteenSamplesInTwenty) {
  const Mat3 stretched = Vec3(1, 0.3, 0.1).asDiagonal();
  const std::vector<Component> mixture{{0.85, Vec3::Zero(), 0.04 * Mat3::Identity()},
                                       {0.15, {3, 0, 1}, stretched * stretched}};
  Random random(1);
  const auto share_within = [&](double radius) {
    int count = 0;
    for (int i = 0; i < 20000; ++i) {
      const Vec3 noise = random_normal_vector(random);
      count += (i % 20 < 17 ? Vec3(0.2 * noise) : Vec3(mixture[1].mean + stretched * noise)).norm() < radius ? 1 : 0;
    }
    return count / 20000.0;
  };
  EXPECT_NEAR(share_within(radius_about(mixture, Vec3::Zero())), 0.95, 0.008);
  EXPECT_LT(share_within(radius_about(std::array{Component{1, Vec3::Zero(), mixture[0].covariance}}, Vec3::Zero())),
            0.85);
}

TEST(Mixture, ItsModeLiesInTheHeavierClusterAndNotBetweenThem) {
  const std::vector<Component> mixture{{0.4, Vec3::Zero()}, {0.3, {8, 0, 0}}, {0.3, {9, 0, 0}}};
  EXPECT_TRUE(mode_of(mixture, 1.5).isApprox(Vec3(8.5, 0, 0)));
  EXPECT_TRUE(mode_of(mixture, 0.5).isZero());
}

TEST(Mixture, ANeighbourThatHasMovedWidensTheRadius) {
  const Mat3 sharp = 0.01 * Mat3::Identity();
  const LocalPosterior stayed{{{1, Vec3::Zero(), sharp}, {}}};
  const LocalPosterior moved{{{0, Vec3::Zero(), sharp}, {1, {0, 9, 0}, sharp}, {}}, {0, 9, 0}};
  EXPECT_LT(radius_beside(stayed, stayed), 0.4);
  EXPECT_NEAR(radius_beside(stayed, moved), 9, 0.3);
}

/// The spine phantom, whose vertebrae lie 29 mm apart.
class Bounding : public OnDevice {
 protected:
  static Vec3 middle_vertebra() { return {0, 20, 0}; }

  /// In the X-rays, the middle vertebrae have moved by `slip` or, with none, are gone.
  KnownScene exposed(const std::optional<Vec3>& slip, int vertebrae = 3) {
    KnownScene known(device(), PhantomKind::spine, 1, 2);
    const Volume whole = make_phantom({PhantomKind::spine, 1, 2, false});
    Volume body = whole;
    const Eigen::Vector3i voxels =
        (whole.volume_from_voxel.linear().inverse() * slip.value_or(Vec3::Zero())).array().round().cast<int>();
    for (int z = 0; z < whole.size[2]; ++z) {
      if (std::abs((whole.volume_from_voxel * Vec3(0, 0, z)).z()) > 14.5 * vertebrae) continue;
      for (int y = 10; y < whole.size[1] - 10; ++y) {
        for (int x = 10; x < whole.size[0] - 10; ++x) {
          const float from = whole(x - voxels.x(), y - voxels.y(), z);
          body.voxels[voxel_index(body.size, x, y, z)] = slip && from > 100 ? from : std::min(whole(x, y, z), 40.0F);
        }
      }
    }
    const Object seen{"", std::make_shared<Volume>(body)};
    const XraySimulator simulator(device(), {&seen, 1});
    // At a lower dose, the noise decides whether one vertebra is followed or only doubted.
    const Exposure exposure{.photons = vertebrae == 1 ? 200000.0 : 30000.0};
    Random random(2);
    double angle = -20;
    for (View& view : known.scene.views) {
      view.camera = CArm{std::exchange(angle, 60), 5, 1100, 750, {1.3, 1.3}}.camera(240, 240);
      view.image = std::make_shared<Image>(
          simulator.expose(view.camera, std::array{std::optional(known.truth)}, exposure, random));
    }
    return known;
  }

  ObjectOutcome run(const KnownScene& known, double max_error_mm = kUsualMaxErrorMm) {
    return Engine(device())
        .run(known.scene, {.search = Search::local, .max_error_mm = max_error_mm}, {.diagnose = false})
        .objects[0];
  }
};
RAYFIT_ON_BOTH_DEVICES(Bounding);

TEST_P(Bounding, APointFollowsAVertebraThatHasSlippedAndThePoseAloneIsDoubted) {
  const Vec3 slip(0, -8, 0);
  KnownScene known = exposed(slip, 1);
  known.scene.objects[0].points = {{"slipped", middle_vertebra()}};
  const ObjectOutcome found = run(known, 10);
  EXPECT_EQ(found.verdict, Verdict::trusted) << testing::PrintToString(found.texts());
  const PlacedPoint& point = found.points.at("slipped");
  EXPECT_LT((point.world - known.truth * (middle_vertebra() + slip)).norm(), point.radius_mm);
  EXPECT_LT((point.world - known.truth * (middle_vertebra() + slip)).norm(), 2);
  EXPECT_GT((point.world - found.world_from_volume * middle_vertebra()).norm(), 6);
  EXPECT_TRUE(found.has(ReasonCode::points_follow));
  EXPECT_EQ(found.as_pose_alone().verdict, Verdict::doubtful);
  EXPECT_EQ(track_point(found).verdict, Verdict::doubtful);
}

TEST_P(Bounding, APointStaysWithThePoseWhereNothingHasMoved) {
  KnownScene known = exposed(Vec3::Zero());
  known.scene.objects[0].points = {{"body", middle_vertebra()}};
  const ObjectOutcome found = run(known);
  EXPECT_THAT(found.codes(), testing::ElementsAre("checks-passed"));
  EXPECT_TRUE(found.points.at("body").world.isApprox(found.world_from_volume * middle_vertebra()));
  EXPECT_LT((found.points.at("body").world - known.truth * middle_vertebra()).norm(), found.error_bound_mm());
  EXPECT_LT(found.error_bound_mm(), 1);
  EXPECT_STREQ(found.error_bound_covers(), "all-axes");
  EXPECT_EQ(run(known, 0.9 * found.error_bound_mm()).points.at("body").verdict, Verdict::doubtful);
}

TEST_P(Bounding, TheRadiusGrowsWhereTheImagesCannotTell) {
  KnownScene known = exposed(std::nullopt);
  known.scene.objects[0].points = {{"gone", middle_vertebra()}, {"there", {1, 21.6, 62}}};
  const ObjectOutcome found = run(known);
  EXPECT_EQ(found.verdict, Verdict::doubtful);
  EXPECT_EQ(found.points.at("gone").verdict, Verdict::doubtful);
  EXPECT_GT(found.points.at("gone").radius_mm, 4);
  EXPECT_LT(found.points.at("there").radius_mm, 2);
}

TEST_P(Bounding, ATreatmentsPoseIsThatOfTheBoneAtItsIsocentre) {
  const Vec3 slip(0, -8, 0);
  KnownScene known = exposed(slip, 1);
  known.scene.objects[0].planned = Eigen::Translation3d(-(known.truth * middle_vertebra())) * known.truth;
  const ObjectOutcome found = run(known);
  EXPECT_LT((found.world_from_volume * middle_vertebra() - known.truth * (middle_vertebra() + slip)).norm(), 1.5);
  EXPECT_TRUE(found.has(ReasonCode::parts_move_elsewhere)) << testing::PrintToString(found.texts());

  const Settings bounded{.search = Search::local, .max_shift_mm = 5};
  EXPECT_TRUE(Engine(device()).run(known.scene, bounded, {.diagnose = false}).objects[0].has(ReasonCode::on_bound));
}

TEST_P(Bounding, WithNoPlaceNamedBoneThatHasMovedIsFoundAndCounted) {
  const ObjectOutcome intact = run(exposed(Vec3::Zero()));
  const KnownScene known = exposed(Vec3(0, -8, 0), 1);
  const ObjectOutcome found = run(known);
  ASSERT_TRUE(found.evidence.worst_part);
  EXPECT_LT(std::abs(found.evidence.worst_part.value_or(LocalMatch{}).place.z()), 14.5);
  const auto moved = std::ranges::count_if(known.shape.points, [](const Vec3& at) { return std::abs(at.z()) < 14.5; });
  EXPECT_GT(found.error_bound_mm(), 8.0 * static_cast<double>(moved) / static_cast<double>(known.shape.points.size()));
  EXPECT_TRUE(found.shows_non_rigid_residual());
  EXPECT_THAT(intact.codes(), testing::ElementsAre("checks-passed"));
  EXPECT_LT(intact.error_bound_mm(), 1);
}

TEST_P(Bounding, ACameraThatIsSeenToBeOffMayBeAsFarOffUnseen) {
  KnownScene known = exposed(Vec3::Zero());
  Camera& side = known.scene.views[1].camera;
  const Vec3 normal = known.scene.views[0].camera.axis().cross(side.axis()).normalized();
  side = side.moved(Rigid(Eigen::Translation3d(0.7 * normal + 2.2 * normal.cross(side.axis()))));
  const ObjectOutcome found = run(known);
  EXPECT_NEAR(found.evidence.epipolar_mm, 0.7, 0.2);
  EXPECT_THAT(found.codes(), testing::Contains("views-disagree"));
  const double error_mm = mean_distance(found.world_from_volume, known.truth, known.shape.points);
  EXPECT_GT(error_mm, 2);
  EXPECT_GT(found.error_bound_mm(), error_mm);
}

}  // namespace
}  // namespace rayfit
