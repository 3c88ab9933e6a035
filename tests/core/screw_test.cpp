#include "core/image/distance.h"
#include "core/image/overlay.h"
#include "core/results/figure.h"
#include "core/results/screw_json.h"
#include "core/screws/pairings.h"
#include "core/screws/proposals.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Camera camera_along(const Vec3& beam) {
  const Vec3 across = 0.5 * beam.cross(Vec3::UnitZ());
  const Vec3 down(0, 0, -0.5);
  return Camera::from_detector(-600 * beam, 400 * beam - 100 * (across + down), across, down, 201, 201);
}

TEST(Screws, ThePathsThroughAFrustumAddUpToItsVolumeFromAnySide) {
  const std::array parts{Frustum{{0, -10, 0}, {0, 10, 0}, 4, 2}};
  for (const Vec3& beam : {Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0.6, -0.8, 0)}) {
    PixelArray path = PixelArray::Zero(201, 201);
    ProjectedParts(parts, camera_along(beam)).add_to(path, {0, 0});
    EXPECT_NEAR(path.sum() * 0.3 * 0.3, kPi * 20 * (16 + 4) / 2, 6);
    EXPECT_EQ(path(10, 10), 0);
  }
}

TEST(Screws, TheVectorisedLossAndProductAreThePlainOnesAtAnyWidth) {
  for (const int width : {1, 15, 16, 37}) {
    std::array<Gradients, 3> fields;
    for (Gradients& field : fields) field = gradients_of(500 * PixelArray::Random(width + 4, 304));
    const auto rows = [](const Gradients& own) {
      return cpu::GradientRows<const float>{rows_of(own.x), rows_of(own.y)};
    };
    const auto loss = [](const PixelArray& x, const PixelArray& y) {
      return (1 + (x.square() + y.square()) / 4).log().cast<double>().sum();
    };
    const Gradients& seen = fields[0];
    const Gradients& drawn = fields[1];
    EXPECT_NEAR(cpu::cauchy_change(rows(seen), rows(drawn), rows(fields[2]), 2),
                loss(seen.x - drawn.x, seen.y - drawn.y) - loss(fields[2].x, fields[2].y), 0.01);
    EXPECT_NEAR(cpu::dot_of(rows(seen), rows(seen)) / (seen.x.square() + seen.y.square()).sum(), 1, 1e-4);
  }
  const Gradients ramp = gradients_of(Eigen::ArrayXf::LinSpaced(25, 0, 48).replicate(1, 9));
  EXPECT_TRUE(ramp.x.isConstant(2) && ramp.y.isZero());
}

TEST(Screws, DistancesAreEuclideanUpToTheirReach) {
  const Size3 size{9, 8, 7};
  std::vector<std::uint8_t> mask(voxel_count(size));
  mask[voxel_index(size, 8, 0, 1)] = 1;
  const std::vector<float> distances = distances_to(mask, size, true, 6);
  EXPECT_FLOAT_EQ(distances[voxel_index(size, 6, 2, 2)], 3);
  EXPECT_FLOAT_EQ(distances[voxel_index(size, 0, 1, 1)], 6);  // the next row in memory is no neighbour
  EXPECT_FLOAT_EQ(distances_to(mask, size, false, 6)[voxel_index(size, 8, 0, 1)], 1);
}

/// Along y, of radius 5 mm, from y = 0 on: a cortex of 1 mm around marrow, in soft tissue.
Object tube_of_bone() {
  auto volume =
      std::make_shared<Volume>(Volume{{61, 101, 61}, Eigen::Translation3d(-15, -10, -15) * Eigen::Scaling(0.5)});
  for (int i = 0; i < 61 * 101 * 61; ++i) {
    const Vec3 at = volume->volume_from_voxel * Eigen::Vector3i(i % 61, i / 61 % 101, i / 61 / 101).cast<double>();
    const double depth = std::min(5 - std::hypot(at.x(), at.z()), at.y());
    volume->voxels.push_back(depth > 1 ? 140.0F : static_cast<float>(40 + 320 * std::clamp(0.5 + 2 * depth, 0.0, 1.0)));
  }
  return {"bone", volume};
}

TEST(Screws, ABreachHasItsDepthItsSideAndTheGradesThatItsBoundAllows) {
  const Object bone = tube_of_bone();
  const std::array<ProfileKnot, 2> profile{{{0, 2}, {30, 2}}};
  const auto at = [&](const Vec3& offset) {
    return BoneAround(bone, {offset + Vec3(0, -4, 0), offset + Vec3(0, 26, 0)}, 2);
  };
  EXPECT_NEAR(at({1, 0, 0}).entry_mm().value(), 4, 0.4);
  EXPECT_FALSE(at({8, 0, 0}).entry_mm());

  const Breach within = at({1, 0, 0}).breach(profile, 8);
  EXPECT_NEAR(within.depth_mm, -2, 0.4);
  EXPECT_EQ(within.possible_grades(), "A");
  const Breach out = at({0, 0, -6}).breach(profile, 8);
  EXPECT_NEAR(out.depth_mm, 3, 0.4);
  EXPECT_EQ(out.possible_grades(), "C");
  EXPECT_STREQ(out.side(), "inferior");
  const Breach touching = at({3, 0, 0}).breach(profile, 8);
  EXPECT_EQ(touching.possible_grades(), "AB");
  EXPECT_STREQ(touching.side(), "left");
  EXPECT_EQ(Breach::grade_of(40), 'E');
}

TEST(Screws, TwoTipsOnOneEpipolarLineCouldBeEachOthers) {
  const Screw screw{.diameter_mm = 5};
  const std::array cameras{camera_along({0, 1, 0}), camera_along({1, 0, 0})};
  const auto pairings = [&](double height) {
    const std::array<std::optional<ScrewBody>, 2> bodies{ScrewBody(screw, {}, {{12, 20, 9}, {8, -10, 0}}, 2),
                                                         ScrewBody(screw, {}, {{-12, 20, -9}, {-8, -15, height}}, 2)};
    return other_pairings(bodies, cameras);
  };
  const std::vector<Alternative> level = pairings(0);
  ASSERT_EQ(level.size(), 1U);
  EXPECT_NEAR(level[0].bodies[0].axis().tip.y(), -10, 0.5);
  EXPECT_NEAR(level[0].bodies[1].axis().tip.y(), -15, 0.5);
  EXPECT_TRUE(pairings(14).empty());
}

TEST(Screws, TipsThatOneViewSeesFromTheirEndsCouldBeEachOthersInTheOther) {
  const Screw screw{.diameter_mm = 5};
  const auto pairings = [&](const Vec3& beam) {
    const std::array<std::optional<ScrewBody>, 2> bodies{ScrewBody(screw, {}, {{12, 20, 5}, {10, -15, 0}}, 2),
                                                         ScrewBody(screw, {}, {{-12, 20, -5}, {-10, -15, 6}}, 2)};
    return other_pairings(bodies, std::array{camera_along(beam), camera_along({1, 0, 0})});
  };
  const std::vector<Alternative> frontal = pairings({0, 1, 0});
  ASSERT_EQ(frontal.size(), 1U);
  EXPECT_NEAR(frontal[0].bodies[0].axis().tip.z(), 0, 0.5);
  EXPECT_NEAR(frontal[0].bodies[1].axis().tip.z(), 6, 0.5);
  EXPECT_TRUE(pairings(Vec3(1, 1, 0).normalized()).empty());
}

TEST(Screws, TwoOnEachOthersPathsAreAstrayUntilTheyAreExchanged) {
  const Screw screw{.diameter_mm = 5};
  const Segment left{{12, 20, 0}, {8, -15, 0}};
  const Segment right{{-12, 20, 0}, {-8, -15, 0}};
  ScrewBody first(screw, left, right, 2);
  ScrewBody second(screw, right, left, 2);
  EXPECT_TRUE(first.is_astray());
  EXPECT_TRUE(take_own_paths(first, second));
  EXPECT_EQ(first.axis().tip, left.tip);
  EXPECT_FALSE(first.is_astray() || take_own_paths(first, second));

  const ScrewBody partly_in = first.with_axis({left.entry, left.at(12)});
  EXPECT_FALSE(partly_in.is_astray());
  EXPECT_TRUE(partly_in.with_head(6, 12).is_astray());
  EXPECT_FALSE(ScrewBody(screw, Segment{left.at(-80), left.tip}, left, 2).with_head(6, 12).is_astray());
  const ScrewBody unplanned = ScrewBody(screw, {}, left, 2).with_head(6, 12);
  EXPECT_FALSE(unplanned.is_astray());
  EXPECT_TRUE(unplanned.with_axis({left.entry, left.at(10)}).is_astray());
}

std::vector<MetalView> views_of(const ScrewBody& real, std::initializer_list<Vec3> beams) {
  std::vector<MetalView> views;
  for (const Vec3& beam : beams) {
    const View view{.camera = camera_along(beam)};
    PixelArray path = PixelArray::Zero(201, 201);
    ProjectedParts(real.parts(0), view.camera).add_to(path, {0, 0});
    const PixelArray shadow = MetalLaw{5}(path);
    const Image xray = blur({201, 201, std::span<const float>(shadow.data(), shadow.size())}, 0.7);
    views.emplace_back(view, xray, Eigen::AlignedBox3d(Vec3::Constant(-30), Vec3::Constant(30)), 0.6).law = {5};
    views.back().usual_edge = 0.02F;
  }
  return views;
}

TEST(Screws, TheTermDrawsAScrewToItsShadowAndFindsNoneBesideIt) {
  const Screw screw{.diameter_mm = 5};
  const Segment truth{{8, 14, 5}, {-6, -14, -4}};
  const ScrewBody real(screw, {}, truth, 2);
  const std::vector<MetalView> views = views_of(real, {Vec3::UnitY(), Vec3::UnitX()});
  const MetalTerm term(views, {});
  ScrewBody near = real.with_axis({truth.entry + Vec3(0.7, 0, -0.5), truth.tip + Vec3(-0.5, 0.6, 0.7)});
  term.optimise({&near, 1}, 4, MetalTerm::Freed::pose);
  near = with_ends_placed(term, near, false);
  EXPECT_LT(term.optimise({&near, 1}, 20, MetalTerm::Freed::details), 0);
  EXPECT_LT((near.axis().tip - truth.tip).norm(), 0.25);
  EXPECT_GT(term.match(near).own, 0.95);
  const ScrewBody beside = real.moved(Rigid(Eigen::Translation3d(0, 0, 12)));
  EXPECT_GT(term.cost({&beside, 1}), 0);
  EXPECT_LT(term.match(beside).own, 0.3);
}

TEST(Screws, ATipIsTriedAlongEachOfThreeBeams) {
  const Screw screw{.diameter_mm = 5};
  const Segment truth{{2, 14, 1}, {-2, -14, -1}};
  const ScrewBody real(screw, {}, truth, 3);
  const std::vector<MetalView> views = views_of(real, {Vec3::UnitY(), Vec3::UnitX(), Vec3(1, 1, 0).normalized()});
  const auto is_right = [&](const ScrewBody& body) { return (body.axis().tip - truth.tip).norm() < 1; };
  const MetalTerm term(views, {});
  EXPECT_TRUE(std::ranges::any_of(with_other_tips(term, real.with_tip(truth.tip + Vec3(5, 0, 0)), 0), is_right));
  EXPECT_TRUE(with_other_tips(term, real, 0).empty());
}

TEST(Screws, EachDoubtAloneWithholdsTrustAndAStoredScrewReadsBack) {
  const Screw screw{.name = "a", .diameter_mm = 5};
  const Segment path{{1, 2, 3}, {1, 42, 3}};
  const PlacedScrew sound{path, path, path, 0.5, 0.8, 1, false, 0.9, 0, PlanDeviation{1, 2, 3}, Breach{1, 0.5, 2.5}};
  const auto codes = [&](const std::function<void(PlacedScrew&)>& spoil, Verdict bone = Verdict::trusted) {
    PlacedScrew own = sound;
    spoil(own);
    const Judgement judgement = judge_screw(screw, own, bone, 2);
    return name_of(judgement.verdict) + " " + judgement.codes().at(0);
  };
  EXPECT_EQ(codes([](PlacedScrew&) {}), "trusted checks-passed");
  EXPECT_EQ(codes([](PlacedScrew&) {}, Verdict::doubtful), "doubtful bone-not-trusted");
  EXPECT_EQ(codes([](PlacedScrew& own) { own.match = 0.7; }), "doubtful weak-match");
  EXPECT_EQ(codes([](PlacedScrew& own) { own.tip_radius_mm = std::nan(""); }), "doubtful loose-optimum");
  EXPECT_EQ(codes([](PlacedScrew& own) { own.tip_radius_mm = own.rival_mm = 4; }), "doubtful close-rival");
  EXPECT_EQ(codes([](PlacedScrew& own) { own.depth_is_weak = true; }), "doubtful weak-depth");
  EXPECT_EQ(codes([](PlacedScrew& own) { own.breach.reset(); }), "doubtful inputs-conflict");

  ScrewOutcome outcome{{}, "a", 5, sound};
  const Json stored = screw_json(outcome);
  outcome.placed = placed_screw_in(JsonValue(stored));
  EXPECT_EQ(screw_json(outcome), stored);
  EXPECT_THAT(outcome.grade_in_words(), testing::StartsWith("Grade B, not settled (B to C)"));
}

TEST(Figures, TheLettersFollowThePatientAndTheBarHasItsLength) {
  Figure figure{{400, 400}};
  figure.add_orientation({-1, 1.2, 0}, {0, 0, -1});
  figure.add_scale_bar(0.25);
  std::vector<std::string> texts;
  for (const Figure::Label& label : figure.labels) texts.push_back(label.text);
  EXPECT_THAT(texts, testing::ElementsAre("PR", "AL", "F", "H", "20 mm"));
  EXPECT_EQ(std::ranges::count(std::span(figure.canvas.row(390), 400), 255, &Rgb::red), 80);
}

TEST(Figures, ACollimatorLeavesTheBoneItsContrast) {
  Image attenuation(100, 100, 30.0F);
  for (int y = 20; y < 80; ++y) {
    for (int x = 20; x < 80; ++x) attenuation(x, y) = static_cast<float>(x / 4 % 2) + 0.001F * static_cast<float>(y);
  }
  const ColourImage shown = show_xray(attenuation);
  EXPECT_GT(shown(53, 50).red - shown(49, 50).red, 100);
}

TEST(Figures, MetalShowsWithinBoneThatIsFarDenserThanTheRest) {
  Image attenuation(100, 100);
  for (int y = 0; y < 100; ++y) {
    for (int x = 0; x < 100; ++x) attenuation(x, y) = 0.01F * static_cast<float>(x % 10) + (y / 10 == 5 ? 0.4F : 0);
  }
  attenuation(50, 55) += 1;
  const ColourImage shown = show_xray(attenuation);
  EXPECT_GT(shown(50, 55).red - shown(40, 55).red, 8);
}

}  // namespace
}  // namespace rayfit
