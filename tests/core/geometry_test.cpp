#include "core/geometry/kinematics.h"
#include "core/geometry/landmarks.h"
#include "core/geometry/rigs.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

void for_many_seeds(const std::function<void(Random&)>& check) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    check(random);
  }
}

TEST(Rigid, StepsAndAnglesRoundTrip) {
  for_many_seeds([](Random& random) {
    const Rigid from = random_pose(random);
    const Rigid to = random_pose(random);
    const Vec3 centre = 100 * random_normal_vector(random);
    EXPECT_TRUE(is_near(motion_about(from * centre, step_between(from, to, centre)) * from, to, 1e-6, 1e-5));
    EXPECT_TRUE(rotation_from_angles(angles_from_rotation(to.linear())).isApprox(to.linear(), 1e-9));
    const Vec3 angles = radians(1) * turns_of(to.linear(), AxisOrder::yxz);
    EXPECT_TRUE((rotation_from_vector(angles[0] * Vec3::UnitY()) * rotation_from_vector(angles[1] * Vec3::UnitX()) *
                 rotation_from_vector(angles[2] * Vec3::UnitZ()))
                    .isApprox(to.linear(), 1e-9));
  });
}

TEST(Rigid, MirrorsAndScalesAreNotPoses) {
  EXPECT_TRUE(rigid_from_matrix(Eigen::Matrix4d::Identity()));
  EXPECT_FALSE(rigid_from_matrix(Eigen::Vector4d(-1, 1, 1, 1).asDiagonal()));
  EXPECT_FALSE(rigid_from_matrix(Eigen::Vector4d(1.02, 1, 1, 1).asDiagonal()));
}

TEST(Camera, RaysProjectBackAtAnyScale) {
  for_many_seeds([](Random& random) {
    const Camera given = awkward_camera(Vec3::Zero()).moved(random_pose(random));
    const Camera camera(given.projection() * std::exp(5 * random_normal_vector(random).x()), 97, 64);
    const Vec2 pixel = 40 * random_normal_vector(random).head<2>();
    const Vec3 point = given.source() + 321 * given.ray(pixel);
    EXPECT_LT((camera.project(point) - pixel).norm(), 1e-6);
    EXPECT_NEAR(camera.depth(point), 321, 1e-6);
    EXPECT_NEAR(camera.reversed().depth(point), -321, 1e-6);
    EXPECT_NEAR(camera.mirrored().project(point).x(), 96 - pixel.x(), 1e-6);
    EXPECT_NEAR(camera.resized(194, 32).project(point).x(), 2 * pixel.x() + 0.5, 1e-6);
  });
}

TEST(Camera, SingularMatrixIsRefused) { EXPECT_THROW(Camera(Mat34::Ones(), 10, 10), InputError); }

TEST(Rigs, FrontalCArmShowsThePatientsLeftOnTheRightAndTheHeadUp) {
  const Camera camera = CArm{0, 0, 1000, 500, {1, 2}}.camera(101, 101);
  EXPECT_TRUE(camera.source().isApprox(Vec3(0, 500, 0)));
  EXPECT_TRUE(camera.project({10, 0, 10}).isApprox(Vec2(70, 40)));
}

TEST(Rigs, PatientPositionsFollowIec61217) {
  const Vec3 left_back_head(1, 2, 3);
  const auto in_room = [&](PatientPosition position, double couch) {
    return Vec3(TreatmentSetUp{{10, 20, 30}, position, couch}.room_from_volume() * (left_back_head + Vec3(10, 20, 30)));
  };
  EXPECT_TRUE(in_room(PatientPosition::hfs, 0).isApprox(Vec3(1, 3, -2)));
  EXPECT_TRUE(in_room(PatientPosition::hfp, 0).isApprox(Vec3(-1, 3, 2)));
  EXPECT_TRUE(in_room(PatientPosition::ffs, 0).isApprox(Vec3(-1, -3, -2)));
  EXPECT_TRUE(in_room(PatientPosition::ffp, 0).isApprox(Vec3(1, -3, 2)));
  EXPECT_TRUE(in_room(PatientPosition::hfs, 90).isApprox(Vec3(-3, 1, -2)));
}

TEST(Rigs, CouchCorrectionBringsThePatientToThePlan) {
  for_many_seeds([](Random& random) {
    const TreatmentSetUp plan{100 * random_normal_vector(random), static_cast<PatientPosition>(random() % 8), 20};
    const Mat3 off = rotation_from_vector(0.05 * random_normal_vector(random));
    const Rigid found = motion_about(Vec3::Zero(), off, 5 * random_normal_vector(random)) * plan.room_from_volume();
    const CouchCorrection move = couch_correction(plan, found);
    const Rigid room_from_couch = motion_about(Vec3::Zero(), rotation_from_angles({0, 0, 20}));
    const Rigid support(rotation_from_angles({0, 0, plan.couch_degrees + move.yaw_degrees}));
    const Rigid top(rotation_from_angles({move.pitch_degrees, 0, 0}) * rotation_from_angles({0, move.roll_degrees, 0}));
    EXPECT_TRUE(is_near(support * Eigen::Translation3d(move.shift_mm) * top * room_from_couch.inverse() * found,
                        plan.room_from_volume(), 1e-6, 1e-5));
  });
}

TEST(Landmarks, ThreePointsInTwoViewsOrSixInOneGiveThePose) {
  const std::array cameras{awkward_camera(Vec3::Zero()), awkward_camera(Vec3::Zero(), {10, 50, 0})};
  for_many_seeds([&](Random& random) {
    const Rigid truth = random_pose(random);
    std::vector<Landmark> in_one;
    std::vector<Landmark> in_two;
    for (int i = 0; i < 6; ++i) {
      const Vec3 point = 25 * random_normal_vector(random);
      in_one.push_back({truth.inverse() * point, 0, cameras[0].project(point)});
      if (i < 3) in_two.insert(in_two.end(), {in_one.back(), {truth.inverse() * point, 1, cameras[1].project(point)}});
    }
    EXPECT_TRUE(is_near(pose_from_landmarks(in_one, cameras).world_from_volume, truth, 0.5, 0.05));
    EXPECT_TRUE(is_near(pose_from_landmarks(in_two, cameras).world_from_volume, truth, 0.5, 0.05));
  });
}

TEST(Landmarks, PointsGiveACameraUnlessTheyAreDegenerate) {
  const Camera camera = awkward_camera(Vec3::Zero());
  Random random(1);
  std::vector<Vec3> points;
  std::vector<Vec2> pixels;
  std::vector<Landmark> on_a_line;
  for (int i = 0; i < 8; ++i) {
    pixels.push_back(camera.project(points.emplace_back(30 * random_normal_vector(random))));
    on_a_line.push_back({i * Vec3(1, 2, 3), 0, pixels.back()});
  }
  EXPECT_TRUE(camera_from_points(points, pixels, 97, 64).camera.projection().isApprox(camera.projection(), 1e-6));
  for (Vec3& point : points) point.z() = 0;
  EXPECT_THROW(camera_from_points(points, pixels, 97, 64), InputError);
  EXPECT_THROW(pose_from_landmarks(on_a_line, {&camera, 1}), InputError);
}

TEST(Smoothing, CrossesYaw180WithoutSwingingTheBone) {
  const Vec3 centre(400, 0, 0);
  const auto at = [&](double time, double yaw) {
    return TimedPose{time, motion_about(centre, rotation_from_angles({0, 0, yaw}))};
  };
  const Rigid smooth =
      smooth_pose(std::array{at(0, -179.6), at(-2, 178), at(-1, 179), at(1, -179), at(2, -178)}, 3, centre);
  EXPECT_LT((smooth * centre - centre).norm(), 1e-6);
  EXPECT_LT(degrees_between(smooth, at(0, 180).pose), 0.25);
}

}  // namespace
}  // namespace rayfit
