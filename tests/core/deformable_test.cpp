#include "core/registration/deformable.h"
#include "core/geometry/rigs.h"
#include "core/image/deformed_volume.h"
#include "core/objective/tiled_views.h"
#include "core/registration/piecewise.h"

#include "core/registration/relative_pose.h"
#include "core/simulation/exposure.h"
#include "core/state/camera_blocks.h"
#include "core/state/deformation_block.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

/// The body arches backwards: the ends of the scan move by `ends_mm` against its middle, and turn to suit.
Deformation arch(double ends_mm) {
  constexpr double kHalfLengthMm = 85;
  const double curve = ends_mm / (kHalfLengthMm * kHalfLengthMm);
  // The cubed distances from a far pair of nodes add up to a quadric. One pair gives the arch, and two more the turn.
  Deformation deformation{Eigen::Matrix3Xd::Zero(3, 6), Eigen::Matrix3Xd::Zero(3, 6)};
  constexpr double kFarMm = 300;
  const double slant = std::sqrt(0.5);
  deformation.nodes.bottomRows<2>() << 0, 0, slant, -slant, slant, -slant, 1, -1, slant, -slant, -slant, slant;
  deformation.nodes = (kFarMm * deformation.nodes).colwise() + Vec3(0, 30, 0);
  deformation.weights.bottomRows<2>() << 1, 1, 0, 0, 0, 0, 0, 0, -2, -2, 2, 2;
  deformation.weights *= curve / (6 * kFarMm);
  deformation.affine(1, 3) = -curve * kFarMm * kFarMm / 3;
  return deformation;
}

void expose(Device& device, const Volume& body, KnownScene& known, int pixels, double pixel_mm) {
  const Object exposed{"", std::make_shared<Volume>(body)};
  const XraySimulator simulator(device, {&exposed, 1});
  Random random(2);
  double angle = -20;
  for (View& view : known.scene.views) {
    view.camera = CArm{std::exchange(angle, 60), 5, 1100, 750, {pixel_mm, pixel_mm}}.camera(pixels, pixels);
    view.image = std::make_shared<Image>(simulator.expose(view.camera, std::array{std::optional(known.truth)},
                                                          {.photons = 30000, .instruments = 1}, random));
  }
}

State deformable(const KnownScene& known) {
  State state({known.truth}, known.scene.views.size());
  state.add(std::make_shared<DeformationBlock>(known.shape.points, 12), 0);
  return state;
}

Evaluation evaluated(const TiledViews& images, State state, const Vector& at) {
  state.set_parameters(at);
  return images.evaluate(state, ImageTerm::Order::hessian);
}

/// 1 less the distance of the tiles' gradient from central differences, over their length.
double agreement(TiledViews& images, State state, const Vector& at) {
  state.set_parameters(at);
  images.set_level(kMiddle, state);
  Vector numeric(state.size());
  for (int k = 0; k < state.size(); ++k) {
    const Vector step = 0.05 * Vector::Unit(state.size(), k);
    numeric[k] =
        (evaluated(images, state, at + step).score.value - evaluated(images, state, at - step).score.value) / 0.1;
  }
  return 1 - (evaluated(images, state, at).gradient - numeric).norm() / numeric.norm();
}

Vector some_parameters(int count) {
  Random random(5);
  Vector parameters(count);
  for (double& parameter : parameters) parameter = 0.3 * random_normal_vector(random).x();
  return parameters;
}

class Deformable : public OnDevice {};

TEST_P(Deformable, CurvedRaysSeeWhatStraightOnesSeeOfTheDeformedVolume) {
  KnownScene known(device(), PhantomKind::pelvis);
  Evaluating straight(device(), known);
  TiledViews curved({&straight.evaluator}, 10);
  State state = deformable(known);
  // A shift by whole voxels and a slight bend, so that resampling blurs little.
  Vector parameters = 0.5 * some_parameters(state.size());
  parameters.segment<3>(9) = Vec3(2.5, 0, 0);
  state.set_parameters(parameters);
  curved.set_level(kMiddle, state);
  const double through_bend = evaluated(curved, state, parameters).score.value;
  const double unbent = evaluated(curved, state, 0 * parameters).score.value;
  known.scene.objects[0].volume =
      std::make_shared<Volume>(deformed_volume(*known.scene.objects[0].volume, state.placement().deformations.at(0)));
  Evaluating bent(device(), known);
  const double of_bent_volume = bent.evaluator.scores(kMiddle, std::array{known.truth})[0].value;
  EXPECT_NEAR(through_bend, of_bent_volume, 0.2 * (unbent - of_bent_volume));
}

TEST_P(Deformable, TheTilesGradientsAreThoseOfTheScore) {
  const KnownScene known(device(), PhantomKind::pelvis);
  Evaluating one(device(), known);
  for (const auto rays : {TiledViews::Rays::curved, TiledViews::Rays::affine_by_tile}) {
    TiledViews images({&one.evaluator}, 14, rays);
    const State state = deformable(known);
    EXPECT_GT(agreement(images, state, some_parameters(state.size()) + 2 * Vector::Unit(state.size(), 9)), 0.85);
  }
  State cameras({known.truth}, 2);
  cameras.add(std::make_shared<CameraBlock>(known.scene.views[0].camera, Vec3::Zero(), CameraErrors{10, 2, 0.1, 0.1}),
              0);
  cameras.add(std::make_shared<DistortionBlock>(known.scene.views[1].camera, 1.4), 1);
  TiledViews images({&one.evaluator}, 14);
  // A zoom within a tile also changes the score, and the chain rule leaves that out.
  EXPECT_GT(agreement(images, cameras, 3 * some_parameters(cameras.size())), 0.75);
}

TEST_P(Deformable, ABodyIsDrawnDeformedBehindOthers) {
  const KnownScene known(device(), PhantomKind::spine);
  const ModelOptions as_it_is{.is_constrained = true};
  const Model straight(device(), known.scene.objects[0].volume, as_it_is);
  const Model resampled(device(), std::make_shared<Volume>(deformed_volume(straight.volume(), arch(8))), as_it_is);
  Volume implant = make_phantom({PhantomKind::femur, 1, 2});
  implant.material = Material::metal;
  const Model metal(device(), std::make_shared<Volume>(implant));
  const auto drawn = [&](const Placed& body) {
    const std::array<Placed, 2> both{{{&metal, known.truth}, body}};
    const Image image = device().download(*draw_placed(device(), known.scene.views[1].camera, 4, true, both).get());
    return Eigen::VectorXf(Eigen::VectorXf::Map(image.pixels.data(), std::ssize(image.pixels)));
  };
  const Eigen::VectorXf expected = drawn({&resampled, known.truth});
  EXPECT_LT((drawn({&straight, known.truth, arch(8)}) - expected).norm(),
            0.5 * (drawn({&straight, known.truth}) - expected).norm());
}

TEST_P(Deformable, ADeformationAndNominalCamerasAreSolvedTogether) {
  KnownScene known(device(), PhantomKind::spine);
  const Deformation truth = arch(6);
  expose(device(), deformed_volume(make_phantom({PhantomKind::spine, 1, 2, false}), truth), known, 240, 1.3);
  const std::vector<View> exact = known.scene.views;
  Object& spine = known.scene.objects[0];
  for (const Vec3& point : known.shape.few_points()) {
    if (std::abs(point.z()) < 65) spine.points[std::to_string(spine.points.size())] = point;
  }
  for (View& view : known.scene.views) view.camera_kind = CameraKind::nominal;
  Camera& side = known.scene.views[1].camera;
  side = side.moved(motion_about(Vec3::Zero(), rotation_from_angles({1.5, -1, 1}), {4, -3, 5}));
  // The phantom is so coarse that its outermost points are not known to 2 mm.
  const auto run = [&] {
    return Engine(device())
        .run(known.scene, {.search = Search::wide, .max_error_mm = 3}, {.diagnose = false})
        .objects[0];
  };
  const auto mean_pixels_off = [&](const ObjectOutcome& found) {
    double sum = 0;
    for (const auto& [label, point] : spine.points) {
      for (const int view : {0, 1})
        sum +=
            (found.points.at(label).pixels[view] - exact[view].camera.project(known.truth * truth.in_deformed(point)))
                .norm();
    }
    return sum / static_cast<double>(2 * spine.points.size());
  };
  const double rigid = mean_pixels_off(run());
  spine.is_deformable = true;
  const ObjectOutcome found = run();
  EXPECT_EQ(found.verdict, Verdict::trusted) << found.reasons[0].text;
  EXPECT_LT(mean_pixels_off(found), std::min(0.7, rigid / 2));
}

TEST_P(Deformable, ARigidPoseIsTrustedOnlyWhereItFitsAndTheDeformationIsFollowed) {
  KnownScene known(device(), PhantomKind::spine);
  const auto run = [&] {
    return Engine(device()).run(known.scene, {.search = Search::wide}, {.diagnose = false}).objects[0];
  };
  EXPECT_THAT(run().codes(), testing::ElementsAre("checks-passed"));

  const Deformation truth = arch(6);
  expose(device(), deformed_volume(make_phantom({PhantomKind::spine, 1, 2, false}), truth), known, 240, 1.3);
  const ObjectOutcome rigid = run();
  EXPECT_EQ(rigid.verdict, Verdict::doubtful);
  EXPECT_TRUE(rigid.has(ReasonCode::parts_move));

  Object& spine = known.scene.objects[0];
  std::vector<Vec3> bone = known.shape.points;
  std::erase_if(bone, [](const Vec3& point) { return std::abs(point.z()) > 65; });  // the scan's ends fade
  const auto rigid_error = [&](const Vec3& point) {
    return (rigid.world_from_volume * point - known.truth * truth.in_deformed(point)).norm();
  };
  spine.points = {{"best", std::ranges::min(bone, {}, rigid_error)}};
  const ObjectOutcome at_best = run();
  EXPECT_EQ(at_best.verdict, Verdict::trusted) << testing::PrintToString(at_best.texts());
  EXPECT_TRUE(at_best.has(ReasonCode::parts_move_elsewhere));
  spine.points["worst"] = std::ranges::max(bone, {}, rigid_error);
  EXPECT_GT(rigid_error(spine.points["worst"]), 2);
  const ObjectOutcome at_worst = run();
  EXPECT_EQ(at_worst.as_pose_alone().verdict, Verdict::doubtful);
  const PlacedPoint& worst = at_worst.points.at("worst");
  EXPECT_LT((worst.world - known.truth * truth.in_deformed(spine.points["worst"])).norm(), worst.radius_mm);

  spine.is_deformable = true;
  const ObjectOutcome bent = run();
  EXPECT_EQ(bent.verdict, Verdict::trusted) << bent.reasons[0].text;
  for (const auto& [label, point] : spine.points)
    EXPECT_LT((bent.points.at(label).world - known.truth * truth.in_deformed(point)).norm(), 1.2) << label;
}

TEST_P(Deformable, ItDoesNotExcuseCamerasThatDisagree) {
  KnownScene known(device(), PhantomKind::pelvis);
  known.scene.objects[0].is_deformable = true;
  known.scene.objects[0].initial_pose = known.truth;
  const auto codes = [&] {
    return Engine(device()).run(known.scene, {.search = Search::local}, {.diagnose = false}).objects[0].codes();
  };
  expose(device(), make_phantom({PhantomKind::pelvis, 1, 2, false}), known, 240, 1.8);
  EXPECT_THAT(codes(), testing::ElementsAre("checks-passed"));
  Camera& second = known.scene.views[1].camera;
  second = Camera(second.projection() * Affine(Eigen::Translation3d(0, 0, 5)).matrix(), 240, 240);
  EXPECT_THAT(codes(), testing::Contains("views-disagree"));
}

TEST_P(Deformable, ItsIntervalsAllowForRefinedCamerasAndRepeatedViews) {
  KnownScene known(device(), PhantomKind::pelvis);
  known.scene.objects[0].is_deformable = true;
  known.scene.objects[0].initial_pose = known.truth;
  const auto width = [&](bool refines_cameras) {
    const Outcome outcome = Engine(device()).run(
        known.scene, {.search = Search::local, .refine_cameras = refines_cameras}, {.diagnose = false});
    return outcome.objects[0].evidence.uncertainty.value().shift_mm.norm();
  };
  const double exact = width(false);
  EXPECT_GT(width(true), 3 * exact);
  known.scene.views = {known.scene.views[0], known.scene.views[1], known.scene.views[0], known.scene.views[1]};
  EXPECT_GT(width(false), 0.9 * exact);
}

TEST_P(Deformable, ItDoesNotHideAPartThatIsMissing) {
  KnownScene known(device(), PhantomKind::pelvis);
  known.scene.views.pop_back();
  Volume body = make_phantom({PhantomKind::pelvis, 1, 2, false});
  const auto worst_part = [&] {
    expose(device(), body, known, 240, 1.8);
    Evaluating one(device(), known);
    ObjectOutcome found{{}, "", known.truth};
    return std::ranges::min(register_deformably(one.evaluator, known.scene.objects[0], {}, found).parts, {},
                            &PartMatch::relative_match);
  };
  const auto is_missing = [](const PartMatch& part) {
    return is_unmatched({part.place, part.relative_match, HUGE_VAL});
  };
  EXPECT_FALSE(is_missing(worst_part()));
  for (int i = 0; i < std::ssize(body.voxels); ++i) {
    if (i % body.size[0] > 0.62 * body.size[0]) body.voxels[i] = std::min(body.voxels[i], 40.0F);
  }
  const PartMatch missing = worst_part();
  EXPECT_TRUE(is_missing(missing));
  EXPECT_GT(missing.place.x(), body.centre().x() + 20);
}

TEST_P(Deformable, AFieldThatShowsLittleOfTheBoneIsTestedToo) {
  KnownScene known(device(), PhantomKind::pelvis);
  for (View& view : known.scene.views) {
    const Vec3 middle = known.truth * known.shape.points[0];
    const Vec2 corner = view.camera.project(middle) - Vec2::Constant(10);
    view.camera = Camera(Eigen::Affine2d(Eigen::Translation2d(-corner)).matrix() * view.camera.projection(), 20, 20);
    view.image = std::make_shared<Image>(20, 20, 1);
  }
  const auto is_shown = [&](const Vec3& point) {
    return std::ranges::any_of(known.scene.views,
                               [&](const View& view) { return view.camera.sees(known.truth * point); });
  };
  ASSERT_LT(std::ranges::count_if(known.shape.points, is_shown), 24);
  Evaluating small(device(), known);
  EXPECT_TRUE(try_deforming(small.evaluator, known.truth));
  EXPECT_FALSE(try_deforming(small.evaluator, Eigen::Translation3d(0, 0, 400) * known.truth));
}

/// A spine whose vertebrae have each moved on their own since the scan.
class MovedVertebrae : public OnDevice {
 protected:
  static constexpr int kLevels = 2;  // on each side of the middle one

  static Vec3 centre_of(int level) { return {0.25 * level * level, 35 + 0.4 * level * level, 29.0 * level}; }

  /// The spinous processes slope down, and so do the borders between levels.
  static int level_at(const Vec3& point) {
    return static_cast<int>(std::lround((point.z() + 0.25 * std::max(0.0, point.y() - 38)) / 29));
  }

  /// Each voxel is `value(its place, its HU)`.
  template <class Value>
  static Volume mapped(Volume volume, const Value& value) {
    for (int i = 0; i < std::ssize(volume.voxels); ++i) {
      const Eigen::Vector3i voxel(i % volume.size[0], i / volume.size[0] % volume.size[1],
                                  i / volume.size[0] / volume.size[1]);
      volume.voxels[i] = value(volume.volume_from_voxel * voxel.cast<double>(), volume.voxels[i]);
    }
    return volume;
  }

  KnownScene moved_spine() {
    static constexpr float kSoftHu = 48;
    KnownScene known(device(), PhantomKind::spine);
    const auto scan = std::make_shared<const Volume>(make_phantom({PhantomKind::spine, 1, 1.25, true}));
    const Volume labels = mapped(*scan, [](const Vec3& place, float hu) {
      return hu > kSoftHu && place.y() < 85 ? static_cast<float>(10 + level_at(place)) : 0.0F;
    });
    const Volume unmoved = make_phantom({PhantomKind::spine, 1, 1.1, false});
    Volume body = mapped(unmoved, [](const Vec3& place, float hu) {
      return std::abs(level_at(place)) <= kLevels ? std::min(hu, kSoftHu) : hu;
    });
    const std::optional<Rigid> start = known.scene.objects[0].initial_pose;
    known.scene.objects.clear();
    Random random(3);
    for (int level = -kLevels; level <= kLevels; ++level) {
      const Mat3 turn = rotation_from_vector(radians(3) * random_normal_vector(random).normalized());
      const Rigid move = motion_about(centre_of(level), turn, 2 * random_normal_vector(random).normalized());
      Volume bone = mapped(
          crop_to_region(unmoved, {centre_of(level) - Vec3(55, 50, 35), centre_of(level) + Vec3(55, 55, 30)}),
          [&](const Vec3& place, float hu) { return level_at(place) == level ? std::max(0.0F, hu - kSoftHu) : 0.0F; });
      bone.units = Units::density;
      bone = deformed_volume(bone, {Eigen::Matrix3Xd::Zero(3, 1), Eigen::Matrix3Xd::Zero(3, 1),
                                    move.inverse().affine() - Mat34::Identity()});
      const Eigen::Vector3i first =
          (body.volume_from_voxel.inverse() * bone.volume_from_voxel.translation()).array().round().cast<int>();
      for (int i = 0; i < std::ssize(bone.voxels); ++i)
        body.voxels[voxel_index(body.size, first.x() + i % bone.size[0], first.y() + i / bone.size[0] % bone.size[1],
                                first.z() + i / bone.size[0] / bone.size[1])] += bone.voxels[i];
      known.scene.objects.push_back(
          {.name = std::to_string(level),
           .volume = std::make_shared<Volume>(LabelledVolume(*scan, {&labels, 1}).keep({10 + level})),
           .initial_pose = start,
           .whole = scan});
      truths_.push_back(known.truth * move);
    }
    expose(device(), body, known, 400, 0.75);
    return known;
  }

  [[nodiscard]] testing::AssertionResult is_recovered(const Rigid& found, int level) const {
    const Eigen::Translation3d about_centre(centre_of(level));
    return is_near(found * about_centre, truths_[level + kLevels] * about_centre, 0.5, 1);
  }

  /// Each error of each piece's pose against the one before, and of that it has not moved, in half-widths.
  [[nodiscard]] std::array<std::vector<double>, 2> relative_errors(const Scene& scene, const Outcome& outcome) const {
    std::array<std::vector<double>, 2> errors;
    for (std::size_t i = 1; i < truths_.size(); ++i) {
      const RelativePose found = relative_pose(scene.objects, outcome, i).value();
      EXPECT_EQ(found.reference, scene.objects[i - 1].name);
      const Rigid truth = truths_[i - 1].inverse() * truths_[i];
      const Vec3 shift = truth * found.centre - found.centre;
      const Vec3 turn = degrees(1) * vector_from_rotation(truth.linear());
      for (int k = 0; k < 6; ++k) {
        const double weight = k < 3 ? 1 : 0;
        errors[k / 3].push_back((shift - weight * found.translation_mm)[k % 3] /
                                found.translation_half_widths_mm[k % 3]);
        errors[k / 3].push_back((turn - weight * found.rotation_degrees)[k % 3] /
                                found.rotation_half_widths_degrees[k % 3]);
      }
    }
    return errors;
  }

  /// The intervals hold the truth, and are narrow enough to show that the pieces have moved.
  void expect_relative_poses(const Scene& scene, const Outcome& outcome) const {
    const auto share_held = [](const std::vector<double>& errors) {
      return static_cast<double>(std::ranges::count_if(errors, [](double error) { return std::abs(error) <= 1; })) /
             static_cast<double>(errors.size());
    };
    const auto [found, unmoved] = relative_errors(scene, outcome);
    EXPECT_GE(share_held(found), 0.9) << testing::PrintToString(found);
    EXPECT_LT(share_held(unmoved), 0.5) << testing::PrintToString(unmoved);
    EXPECT_FALSE(relative_pose(scene.objects, outcome, 0));
  }

 private:
  std::vector<Rigid> truths_;
};

TEST_P(MovedVertebrae, EachIsRecoveredAndTrusted) {
  const KnownScene known = moved_spine();
  const Outcome outcome = Engine(device()).run(known.scene, {}, {.diagnose = false});
  for (int level = -kLevels; level <= kLevels; ++level) {
    const ObjectOutcome& found = outcome.objects.at(level + kLevels);

    EXPECT_TRUE(is_recovered(found.world_from_volume, level)) << level;
    EXPECT_EQ(found.verdict, Verdict::trusted) << level << ": " << found.reasons[0].text;
    EXPECT_FALSE(is_recovered(known.truth, level));
  }
  expect_relative_poses(known.scene, outcome);
}

TEST_P(MovedVertebrae, TheirRelativePosesAreSurerThanTheNominalCamerasLeaveTheirOwn) {
  KnownScene known = moved_spine();
  double sign = 1;
  for (View& view : known.scene.views) {
    view.camera_kind = CameraKind::nominal;
    view.camera =
        view.camera.moved(motion_about(Vec3::Zero(), rotation_from_angles({sign, -1, sign}), {4, 3 * sign, -5}));
    sign = -sign;
  }
  const Outcome outcome = Engine(device()).run(known.scene, {}, {.diagnose = false});
  expect_relative_poses(known.scene, outcome);
  EXPECT_LT(relative_pose(known.scene.objects, outcome, 1).value().translation_half_widths_mm.maxCoeff(),
            outcome.objects[1].evidence.uncertainty.value().shift_mm.minCoeff() / 2);
}

TEST_P(MovedVertebrae, OneThatStartsOnItsNeighbourIsNotTrustedThere) {
  KnownScene known = moved_spine();
  known.scene.objects = {known.scene.objects[kLevels]};
  known.scene.objects[0].initial_pose = known.truth * Eigen::Translation3d(centre_of(1) - centre_of(0));
  const ObjectOutcome near =
      Engine(device()).run(known.scene, {.search = Search::local}, {.diagnose = false}).objects[0];
  EXPECT_NE(near.verdict, Verdict::trusted);
  const ObjectOutcome sought = Engine(device()).run(known.scene, {}, {.diagnose = false}).objects[0];
  EXPECT_TRUE(is_recovered(sought.world_from_volume, 0));
  EXPECT_TRUE(sought.has(ReasonCode::held_by_whole));
}

TEST_P(MovedVertebrae, OneKeepsItsOwnIntervalAndItsNotesWhenTheWholeIsFittedFirst) {
  KnownScene known = moved_spine();
  known.scene.objects = {known.scene.objects[kLevels]};
  View& first = known.scene.views[0];
  first.intensity.polarity = opposite(first.intensity.polarity);
  first.polarity_is_guess = first.log_is_guess = true;
  const auto run = [&] { return Engine(device()).run(known.scene, {}, {.diagnose = false}); };
  const auto degrees_of = [](const Outcome& outcome) {
    return outcome.objects[0].evidence.uncertainty.value().worst_degrees;
  };
  const Outcome exact = run();
  EXPECT_THAT(exact.notes, testing::ElementsAre(testing::HasSubstr("fits as")));
  first.fits_distortion = true;
  EXPECT_GT(degrees_of(run()), 0.9 * degrees_of(exact));
}

RAYFIT_ON_BOTH_DEVICES(Deformable);
RAYFIT_ON_BOTH_DEVICES(MovedVertebrae);

TEST(Pieces, EachPointOrPathGoesToTheNearest) {
  const auto whole = std::make_shared<const Volume>(make_phantom({PhantomKind::spine, 1, 3, false}));
  const std::map<std::string, Vec3> points{
      {"low", {0, 35, -40}}, {"screw:entry", {0, 35, -5}}, {"screw:tip", {0, 35, 45}}};
  std::vector<Object> objects;
  for (const double from : {-80, 0}) {
    const Eigen::AlignedBox3d box(Vec3(-60, -20, from), Vec3(60, 90, from + 80));
    objects.push_back({.volume = std::make_shared<Volume>(crop_to_region(*whole, box)), .points = points});
  }
  EXPECT_FALSE(share_out_points(objects));
  for (Object& object : objects) object.whole = whole;
  EXPECT_TRUE(share_out_points(objects));
  EXPECT_THAT(objects[0].points, testing::ElementsAre(testing::Key("low")));
  EXPECT_THAT(objects[1].points, testing::ElementsAre(testing::Key("screw:entry"), testing::Key("screw:tip")));
}

TEST(DeformationPrior, ATurnCostsNothingAndAStretchDoes) {
  Random random(1);
  std::vector<Vec3> bone(100);
  for (Vec3& point : bone) point = 50 * random_normal_vector(random);
  const DeformationBlock block(bone, 12);
  const double per_mm = block.modes_at(Vec3::UnitX())[0] - block.modes_at(Vec3::Zero())[0];
  const auto penalty_of = [&](const Mat3& map) {
    Vector parameters = Vector::Zero(block.size());
    Mat3::Map(parameters.data()) = (map - Mat3::Identity()) / per_mm;
    return block.penalty(parameters, 1).value;
  };
  EXPECT_LT(penalty_of(rotation_from_angles({15, 10, 0})), 0.2);  // all of it from the wide prior that holds any motion
  EXPECT_GT(penalty_of(Vec3(1, 1, 1.04).asDiagonal()), 10);
}

}  // namespace

}  // namespace rayfit
