#include "core/case/joints.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/jointtrack.h"
#include "core/tracking/smoothing.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Rigid turned_about_z(double angle, const Vec3& centre = Vec3::Zero()) {
  return motion_about(centre, rotation_from_angles({0, 0, angle}));
}

TEST(Kinematics, EveryOrderGivesItsTurnsBackAndHoldsAtItsSingularPose) {
  for (const std::string& name : names_of<AxisOrder>()) {
    const AxisOrder order = from_name<AxisOrder>(name).value();
    const Vec3 turns(-130, 35, 70);
    EXPECT_TRUE(turns_of(rotation_from_turns(turns, order), order).isApprox(turns)) << name;
    const Mat3 locked = rotation_from_turns({20, name[0] == name[2] ? 180.0 : 90.0, 30}, order);
    EXPECT_TRUE(rotation_from_turns(turns_of(locked, order), order).isApprox(locked, 1e-6)) << name;
  }
  // The ISB's formula for the first angle of zxy.
  const Mat3 knee = rotation_from_turns({-40, 5, 10}, AxisOrder::zxy);
  EXPECT_NEAR(degrees(std::atan2(-knee(0, 1), knee(1, 1))), -40, 1e-9);
}

TEST(Kinematics, LandmarksGiveARightHandedFrameUnlessTheyLieOnALine) {
  const Rigid frame = frame_from_landmarks({1, 2, 3}, {1, 2, 50}, {-9, 2, 20}, 1, 2);
  EXPECT_TRUE((frame * Vec3(0, 1, 1)).isApprox(Vec3(0, 2, 4)));
  EXPECT_NEAR(frame.linear().determinant(), 1, 1e-12);
  EXPECT_NEAR(frame_from_landmarks({1, 2, 3}, {1, 2, 50}, {-9, 2, 20}, 1, 0).linear().determinant(), 1, 1e-12);
  expect_refusal([] { frame_from_landmarks({0, 0, 0}, {0, 0, 9}, {0, 0.1, 50}, 0, 1); }, "one line");
}

TEST(Kinematics, AHelicalAxisIsTheLineThatWasTurnedAbout) {
  const HelicalAxis axis = helical_axis_of(Eigen::Translation3d(0, 0, 3) * turned_about_z(25, {10, -4, 77}));
  EXPECT_TRUE(axis.direction.isApprox(Vec3::UnitZ()));
  EXPECT_TRUE(axis.point.isApprox(Vec3(10, -4, 0)));
  EXPECT_NEAR(axis.turn_degrees, 25, 1e-9);
  EXPECT_NEAR(axis.slide_mm, 3, 1e-9);
}

TEST(Kinematics, ALeftLimbReadsAsTheRightOneThatItMirrors) {
  const Rigid left = motion_about(Vec3::Zero(), rotation_from_turns({-40, -5, -10}, AxisOrder::zxy), {1, 2, -3});
  Joint joint{{.order = AxisOrder::zxy, .side = Side::left, .signs = {-1, 1, 1}}};
  const auto values = [&] { return joint.values(joint.parent_from_child(Rigid::Identity(), left)); };
  EXPECT_TRUE(values().isApprox((Vec6() << 1, 2, 3, 40, 5, 10).finished()));
  joint.entry.side = Side::right;
  EXPECT_TRUE(values().isApprox((Vec6() << 1, 2, -3, 40, -5, -10).finished()));
}

TEST(LowPass, HalvesThePowerAtItsCutOffWithNoLag) {
  const auto filtered_crest = [](double cycles_per_frame) {
    std::vector<Rigid> poses;
    for (int k = -200; k <= 200; ++k)
      poses.emplace_back(Eigen::Translation3d(std::cos(2 * kPi * cycles_per_frame * k), 0, 0));
    return low_pass(poses, 0.1, Vec3::Zero())[200].translation().x();
  };
  EXPECT_NEAR(filtered_crest(0.01), 1, 1e-3);
  EXPECT_NEAR(filtered_crest(0.1), std::sqrt(0.5), 1e-6);
  EXPECT_LT(filtered_crest(0.3), 0.01);
}

TEST(LowPass, LeavesASteadySpinAloneToItsEndsAndPastAHalfTurn) {
  const Vec3 centre(500, 0, 0);
  std::vector<Rigid> poses;
  for (int k = 0; k < 150; ++k) poses.push_back(Eigen::Translation3d(0, k, 0) * turned_about_z(3 * k, centre));
  const std::vector<Rigid> filtered = low_pass(poses, 0.1, centre);
  for (std::size_t k = 0; k < poses.size(); ++k) {
    EXPECT_LT(degrees_between(filtered[k], poses[k]), 0.05) << k;
    EXPECT_LT((filtered[k] * centre - poses[k] * centre).norm(), 1e-3) << k;
  }
}

TEST(LowPass, NeitherADoubtfulPoseNorOneAcrossAGapDragsATrustedOne) {
  const std::vector<Object> objects{{"bone", std::make_shared<Volume>(Volume{{1, 1, 1}, Affine::Identity(), {1}})}};
  const auto filtered = [&](Verdict of_outlier) {
    std::vector<TrackFrame> frames(30, {{Verdict::trusted, true, Rigid::Identity()}});
    frames[10] = {{of_outlier, true, turned_about_z(30)}};
    frames[20][0].verdict = Verdict::failed;
    for (int k = 21; k < 30; ++k) frames[k][0].pose = turned_about_z(50);
    return low_passed(track_of(frames), 0.1, objects);
  };
  for (const int frame : {9, 19})
    EXPECT_TRUE(is_near(filtered(Verdict::doubtful).frame(frame)[0].pose.value(), Rigid::Identity(), 1e-6, 1e-4));
  EXPECT_EQ(filtered(Verdict::doubtful).frame(9)[0].verdict, Verdict::trusted);
  EXPECT_EQ(filtered(Verdict::trusted).frame(9)[0].verdict, Verdict::doubtful);
}

TEST(LowPass, KeepsTheMotionOfALongDoubtfulStretch) {
  const std::vector<Object> objects{{"bone", std::make_shared<Volume>(Volume{{1, 1, 1}, Affine::Identity(), {1}})}};
  std::vector<TrackFrame> frames;
  for (int k = 0; k <= 60; ++k)
    frames.push_back(
        {{k % 60 == 0 ? Verdict::trusted : Verdict::doubtful, true, turned_about_z(20 * std::sin(kPi * k / 60))}});
  EXPECT_TRUE(
      is_near(low_passed(track_of(frames), 0.1, objects).frame(30)[0].pose.value(), turned_about_z(20), 1e-6, 0.01));
}

TEST(JointTrack, ItsCameraLooksAlongMinusZWithYUp) {
  const Camera camera = parse_calibration("JT_INTCALIB\n1000, 2, 3, 0.5\n", std::nullopt)({101, 81}).camera;
  EXPECT_TRUE(camera.project({0, 0, -500}).isApprox(Vec2(54, 34)));
  EXPECT_TRUE(camera.project({10, 10, -500}).isApprox(Vec2(94, -6)));
  EXPECT_GT(camera.depth({0, 0, -500}), 0);
  expect_refusal([] { parse_calibration("JT_INTCALIB\n1000\n0\n0\n", std::nullopt); }, "four numbers");
  expect_refusal([] { parse_calibration("JTA_INTCALIB_BIPLANE\n1000\n0\n0\n1\n", 0); }, "second camera");
}

TEST(JointTrack, ItsPosesTurnAboutZThenXThenY) {
  const auto poses =
      parse_jts("JT_EULER_312\nx, y, z, z_rot, x_rot, y_rot\n 1, 2, 3,\t90, 90, 0,\n" + format_jts_line(std::nullopt));
  EXPECT_TRUE((poses[0].value() * Vec3::UnitZ()).isApprox(Vec3(2, 2, 3)));
  EXPECT_FALSE(poses[1]);
  Random random(1);
  const Rigid pose = random_pose(random);
  EXPECT_TRUE(is_near(parse_jts(jts_header() + format_jts_line(pose))[0].value(), pose, 1e-3, 1e-3));
  expect_refusal([] { parse_jts(jts_header() + "1, 2, 3, 4"); }, "cut short");
}

}  // namespace
}  // namespace rayfit
