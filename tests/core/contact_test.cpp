#include "core/contact/contact.h"

#include "core/geometry/kinematics.h"
#include "core/geometry/primitives.h"
#include "core/search/pose_prior.h"
#include "core/simulation/knee.h"
#include "core/workflow/curves/curves.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

std::shared_ptr<const Mesh> cube_of(double side, bool is_inside_out = false) {
  Mesh cube{{},
            {{0, 2, 1},
             {1, 2, 3},
             {4, 5, 6},
             {5, 7, 6},
             {0, 1, 4},
             {1, 5, 4},
             {2, 6, 3},
             {3, 6, 7},
             {0, 4, 2},
             {2, 4, 6},
             {1, 3, 5},
             {3, 7, 5}}};
  for (int k = 0; k < 8; ++k)
    cube.vertices.emplace_back(side * (Eigen::Vector3i(k & 1, k >> 1 & 1, k >> 2).cast<double>().array() - 0.5));
  for (auto& corners : cube.triangles) {
    if (is_inside_out) std::swap(corners[0], corners[1]);
  }
  return std::make_shared<Mesh>(cube);
}

TEST(Contact, FindsTheGapBetweenTwoEdgesThatNoVertexIsNear) {
  const Rigid tilted(Eigen::AngleAxisd(kPi / 4, Vec3::UnitX()));
  const Rigid crossing = Eigen::Translation3d(0, 0, 31) * Rigid(Eigen::AngleAxisd(kPi / 4, Vec3::UnitY()));
  const Touch touch = Contact(cube_of(20), cube_of(20), {}).touches(tilted.inverse() * crossing, Vec3::UnitY()).at(0);
  EXPECT_NEAR(touch.gap_mm, 31 - 20 * std::numbers::sqrt2, 1e-9);
  EXPECT_LT((tilted * touch.on_child - Vec3(0, 0, 10 * std::numbers::sqrt2)).norm(), 1e-6);
  EXPECT_LT((crossing * touch.on_parent - Vec3(0, 0, 31 - 10 * std::numbers::sqrt2)).norm(), 1e-6);
}

TEST(Contact, ACondyleKeepsItsShareOfTrianglesThatSpanTheNotch) {
  const Contact contact(cube_of(50), cube_of(400), Rigid::Identity());
  const double tilt = radians(6);
  const Rigid pose = Eigen::Translation3d(0, 240, 0) * Rigid(Eigen::AngleAxisd(tilt, Vec3::UnitX()));
  const std::vector<Touch> touches = contact.touches(pose, Vec3::UnitY());
  EXPECT_NEAR(touches.at(0).gap_mm, 40 - 25 * std::cos(tilt) + 8 * std::sin(tilt), 1e-6);
  EXPECT_NEAR(touches.at(1).gap_mm, 40 - 25 * std::cos(tilt) - 25 * std::sin(tilt), 1e-6);
}

TEST(Contact, GivesTheDepthOfAPenetrationWhicheverWayTheTrianglesFace) {
  for (const bool is_inside_out : {false, true}) {
    for (const bool is_parent_small : {false, true}) {
      const Contact contact(cube_of(is_parent_small ? 10 : 60, is_inside_out),
                            cube_of(is_parent_small ? 60 : 10, is_inside_out), {});
      const auto gap_at = [&](double height) {
        return contact.touches(Rigid(Eigen::Translation3d(1, height, 2)), Vec3::UnitY()).at(0).gap_mm;
      };
      EXPECT_NEAR(gap_at(36), 1, 1e-5);
      EXPECT_NEAR(gap_at(32), -3, 1e-5);
      EXPECT_NEAR(gap_at(20), -15, 1e-5) << "wholly within";
    }
  }
}

TEST(Contact, FindsAnOverlapThatHoldsNoVertex) {
  const Rigid tilted(Eigen::AngleAxisd(kPi / 4, Vec3::UnitX()));
  const Rigid crossing = Eigen::Translation3d(0, 0, 20) * Rigid(Eigen::AngleAxisd(kPi / 4, Vec3::UnitY()));
  const Touch touch = Contact(cube_of(20), cube_of(20), {}).touches(tilted.inverse() * crossing, Vec3::UnitY()).at(0);
  EXPECT_NEAR(touch.gap_mm, (20 - 20 * std::numbers::sqrt2) / std::numbers::sqrt2, 0.4);
}

TEST(Contact, KeepsCountingWhereABodyHasPassedThroughAPlate) {
  for (const double thickness : {2, 4}) {
    Mesh plate = *cube_of(60);
    for (Vec3& vertex : plate.vertices) vertex.y() = vertex.y() > 0 ? 0 : -thickness;
    const Contact contact(std::make_shared<Mesh>(femoral_component()), std::make_shared<Mesh>(plate), {});
    for (const double sunk : {0.2, 1.5, 3.0, 7.0}) {
      const Rigid pose = Eigen::Translation3d(0, -kInsertMm - sunk, 0) * tray_from_femur(10);
      EXPECT_NEAR(contact.touches(pose, Vec3::UnitY()).at(0).gap_mm, -sunk, 0.1) << thickness;
    }
  }
}

TEST(Contact, OfAKneeIsBeneathEachCondyle) {
  const Contact contact(std::make_shared<Mesh>(femoral_component()), std::make_shared<Mesh>(tibial_tray()),
                        Rigid::Identity());
  for (const double flexion : {10, 70}) {
    const Rigid pose = tray_from_femur(flexion);
    const std::vector<Touch> touches = contact.touches(pose, Vec3::UnitY());
    ASSERT_EQ(touches.size(), 2);
    for (const int side : {0, 1}) {
      const Vec3 centre = pose * Vec3(0, 0, (2 * side - 1) * kCondyleOffsetMm);
      EXPECT_NEAR(touches[side].gap_mm, kInsertMm, 0.05);
      EXPECT_LT((touches[side].lowest - (centre - kCondyleRadiusMm * Vec3::UnitY())).norm(), 0.9);
      EXPECT_NEAR(touches[side].on_child.y(), 0, 0.02);
    }
    EXPECT_NEAR(std::ranges::min(contact.distance_map(1, pose)), kInsertMm, 0.05);
  }
}

TEST(Primitives, AreFittedToAPartOfThemselves) {
  Random random(3);
  const Rigid pose = random_pose(random);
  std::vector<Vec3> ball;
  std::vector<Vec3> pipe;
  std::vector<Vec3> ring;
  for (int i = 0; i < 40; ++i) {
    const Vec3 round = 22 * Vec3(std::cos(0.06 * i), std::sin(0.06 * i), 0);
    const double along = random_between(-1, 1, random);
    ball.emplace_back(pose * (std::cos(along) * round + 22 * std::sin(along) * Vec3::UnitZ()) +
                      0.1 * random_normal_vector(random));
    pipe.emplace_back(pose * (round + 30 * along * Vec3::UnitZ()));
    ring.emplace_back(pose * round);
  }
  EXPECT_LT((fit_sphere(ball).centre - pose.translation()).norm(), 0.4);
  const RoundFit cylinder = fit_cylinder(pipe);
  EXPECT_NEAR(cylinder.radius_mm, 22, 1e-3);
  EXPECT_LT(cylinder.axis.cross(pose.linear().col(2)).norm(), 1e-4);
  EXPECT_GT(fit_sphere(pipe).residual_mm, 1);
  expect_refusal([&] { fit_sphere(ring); }, "one plane");
  expect_refusal([&] { fit_cylinder(std::span(pipe).first(7)); }, "at least 8");
}

Rigid turned_by(const Vec3& angles) { return motion_about(Vec3::Zero(), rotation_from_turns(angles, AxisOrder::zxy)); }

TEST(PosePrior, RulesOutATwinOnlyBesideASettledFemurThatThePoseSuits) {
  PosePrior prior{.partner = PosePrior::Partner{{.is_tibia = true}, Rigid::Identity(), true}};
  const Rigid pose = turned_by({-50, 0.5, 8});
  const Rigid twin = turned_by({-50, 3, -35});
  EXPECT_TRUE(prior.rules_out(pose, twin, 1.01));
  EXPECT_FALSE(prior.rules_out(twin, pose, 0.99));
  EXPECT_FALSE(prior.rules_out(pose, twin, 1.3)) << "the image speaks against it";
  EXPECT_FALSE(prior.rules_out(pose, turned_by({-50, 1, -6}), 1)) << "a knee can do both";
  EXPECT_FALSE(prior.rules_out(turned_by({-50, 12, 8}), turned_by({-50, 40, 8}), 1)) << "or neither";
  EXPECT_EQ(prior.prefers(pose, twin, 0.98), true);
  EXPECT_LT(degrees_between(prior.seated(turned_by({-50, 3, 8})).value(), turned_by({-50, 0, 8})), 1e-6);
  prior.partner.value().is_settled = false;
  EXPECT_FALSE(prior.rules_out(pose, twin, 1.01));
}

TEST(PosePrior, DoesNotCarryATrackThroughThePoseWhereTwinsMeet) {
  PosePrior prior{.prediction = PosePrior::Prediction{turned_by({0, 0, 20}), 1}};
  EXPECT_TRUE(prior.rules_out(turned_by({0, 0, 21}), turned_by({0, 0, -21}), 1));
  // Twins within 4 degrees count as one pose, so the last frame may have been trusted on the wrong side.
  prior.prediction = {turned_by({0, 0, -2}), 0};
  for (int tilt = 2; tilt < 30; ++tilt)
    EXPECT_FALSE(prior.rules_out(turned_by({0, 0, -1.0 * tilt}), turned_by({0, 0, 1.0 * tilt}), 1)) << tilt;
}

using CurveTable = InFolder;

TEST_F(CurveTable, ReadsBackAndFindsACurveByItsWords) {
  const std::vector verdicts{Verdict::trusted, Verdict::failed};
  const Curves curves{{3, 4},
                      {0.1, 0.2},
                      {{"=left knee",
                        verdicts,
                        {{"flexion", "degrees", "", {12.5, NAN}},
                         {"anterior", "mm", "", {1, NAN}},
                         {"medial lowest anterior", "mm", "", {2, NAN}},
                         {"medial gap", "mm", "", {7, NAN}}}}}};
  write_file(file("curves.csv"), format_curves(curves));
  const Curves read = read_curves(file("curves.csv"));
  EXPECT_EQ(format_curves(read), format_curves(curves));
  EXPECT_EQ(read.find("Flexion").quantity.values[0], 12.5);
  EXPECT_EQ(read.find("anterior").quantity.values[0], 1);
  EXPECT_EQ(read.find("lowest anterior").subject.verdicts, verdicts);
  expect_refusal([&] { static_cast<void>(read.find("medial")); }, "may be any of");
  expect_refusal([&] { static_cast<void>(read.find("flex")); }, "no curve 'flex'");
  write_file(file("cut.csv"), format_curves(curves) + "5,0.3,trusted,1");
  expect_refusal([&] { read_curves(file("cut.csv")); }, "cut short");
}

}  // namespace
}  // namespace rayfit
