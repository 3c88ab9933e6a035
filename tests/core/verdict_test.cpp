#include "core/results/evidence_json.h"
#include "core/search/match.h"
#include "tests/core/support.h"

namespace rayfit {
namespace {

Evidence sound_evidence() {
  return {.match = 0.5,
          .significance = 25,
          .pixel_mm = 1,
          .views = {{"front", 0.5, 18, 300, 0.1, 0.01}, {"side", 0.5, 18, 300, 0.1, 0.01}},
          .rival_ratio = 0.3,
          .mirror_ratio = 0.4,
          .uncertainty = Uncertainty{.depth_mm = 0.2, .across_mm = 0.1, .worst_degrees = 0.2},
          .bound = ErrorBound{.mm = 0.4, .of_noise_mm = 0.4},
          .max_error_mm = 2};
}

/// Whatever is judged here must be judged alike once it has been stored.
Judgement judge_with(const std::function<void(Evidence&)>& flaw) {
  Evidence evidence = sound_evidence();
  flaw(evidence);
  const Json stored = parse_json(format_json(evidence_json(evidence)));
  EXPECT_EQ(judge(evidence_in(JsonValue(stored))).texts(), judge(evidence).texts());
  return judge(evidence);
}

TEST(Verdict, SoundEvidenceIsTrusted) {
  EXPECT_EQ(judge(sound_evidence()).verdict, Verdict::trusted);
  EXPECT_THAT(judge(sound_evidence()).codes(), testing::ElementsAre("checks-passed"));
}

TEST(Verdict, EachFlawAloneTakesTrustAwayUnderItsOwnCode) {
  const std::vector<std::pair<const char*, void (*)(Evidence&)>> flaws{
      {"weak-match", [](Evidence& e) { e.significance = 10; }},
      {"weak-match", [](Evidence& e) { e.match = 0.1; }},
      {"weak-view", [](Evidence& e) { e.views[1].significance = 7; }},
      {"views-disagree", [](Evidence& e) { e.views[0] = {"front", 0.5, 18, 300, 0.8, 0.2}; }},
      {"close-rival", [](Evidence& e) { e.rival_ratio = 0.85; }},
      {"close-mirror-image", [](Evidence& e) { e.mirror_ratio = 0.93; }},
      {"mirrored", [](Evidence& e) { e.mirror_ratio = 1.5; }},
      {"loose-optimum", [](Evidence& e) { e.uncertainty = {.depth_mm = 2}; }},
      {"loose-optimum", [](Evidence& e) { e.uncertainty = {.worst_degrees = 4}; }},
      {"loose-optimum", [](Evidence& e) { e.uncertainty.reset(); }},
      {"parts-move",
       [](Evidence& e) {
         e.bound = {2.1, 0.4, 2, 0};
       }},
      {"views-disagree",
       [](Evidence& e) {
         e.bound = {2.1, 0.4, 0, 2};
       }},
      {"loose-optimum",
       [](Evidence& e) {
         e.bound = {2.1, 2, 0.4, 0};
       }},
      {"loose-optimum", [](Evidence& e) { e.bound.reset(); }},
      {"loose-optimum", [](Evidence& e) { e.max_error_mm = 0.3; }},
      {"parts-move", [](Evidence& e) { e.non_rigid = {.unmatched = Vec3::Zero()}; }},
      {"parts-move", [](Evidence& e) { e.mesh_end = {.longer_mm = 5, .edge_here = -0.05, .edge_there = 0.12}; }},
      {"parts-move",
       [](Evidence& e) {
         e.places = {{.label = "a"}};
         e.non_rigid = {.unmatched = Vec3::Zero(), .is_unmatched_at_targets = true};
       }},
      {"loose-optimum", [](Evidence& e) { e.shows_too_little = true; }},
      {"loose-optimum", [](Evidence& e) { e.with_cameras_held = {.across_mm = 2}; }},
      {"not-converged", [](Evidence& e) { e.stop = Stop::out_of_steps; }},
      {"not-converged", [](Evidence& e) { e.stop = Stop::failed; }},
      {"same-bone",
       [](Evidence& e) {
         e.doubts = {{ReasonCode::same_bone, "It is taken."}};
       }},
      {"on-bound", [](Evidence& e) { e.is_on_bound = true; }},
      {"camera-on-bound", [](Evidence& e) { e.camera_is_on_bound = true; }},
      {"locked-axes", [](Evidence& e) { e.with_axes_free = Rival{}; }}};
  for (const auto& [code, flaw] : flaws) {
    EXPECT_EQ(judge_with(flaw).verdict, Verdict::doubtful) << code;
    EXPECT_THAT(judge_with(flaw).codes(), testing::ElementsAre(code));
  }
}

TEST(Verdict, ChanceAndBlankPicturesFail) {
  const Judgement chance = judge_with([](Evidence& e) { e.significance = 5; });
  const Judgement blank = judge_with([](Evidence& e) { e.views = {{"front"}}; });
  EXPECT_EQ(chance.verdict, Verdict::failed);
  EXPECT_TRUE(chance.has(ReasonCode::no_match));
  EXPECT_EQ(blank.verdict, Verdict::failed);
  EXPECT_TRUE(blank.has(ReasonCode::blank_picture));
}

TEST(Verdict, AMeasureThatIsNoNumberIsNeverTrusted) {
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<void (*)(Evidence&)> flaws{
      [](Evidence& e) { e.significance = kNan; },
      [](Evidence& e) { e.match = kNan; },
      [](Evidence& e) { e.bound = {kNan}; },
      [](Evidence& e) { e.places = {{.label = "a", .radius_mm = kNan}}; },
      [](Evidence& e) { e.non_rigid = {.gain = kNan}; },
      [](Evidence& e) { e.non_rigid = {.most_mm = kNan}; },
      [](Evidence& e) { e.views[0].significance = kNan; },
      [](Evidence& e) { e.views[0].residual_mm = e.views[0].residual_gain = kNan; },
      [](Evidence& e) { e.rival_ratio = kNan; },
      [](Evidence& e) { e.mirror_ratio = kNan; },
      [](Evidence& e) { e.uncertainty = {.across_mm = kNan}; },
      [](Evidence& e) { e.uncertainty = {.depth_mm = kNan}; },
      [](Evidence& e) { e.uncertainty = {.worst_degrees = kNan}; }};
  for (std::size_t i = 0; i < flaws.size(); ++i) EXPECT_NE(judge_with(flaws[i]).verdict, Verdict::trusted) << i;
}

TEST(Verdict, OneViewsCloseMirrorImageMustLoseOnTheFinestLevel) {
  Evidence evidence = sound_evidence();
  evidence.mirror_ratio = 0.95;
  EXPECT_FALSE(needs_mirror_lead(evidence));
  evidence.has_parallax = false;
  EXPECT_TRUE(needs_mirror_lead(evidence));
  evidence.mirror_lead = 1.5;
  EXPECT_THAT(judge(evidence).codes(), testing::ElementsAre("close-mirror-image"));
  evidence.mirror_lead = 2.5;
  EXPECT_EQ(judge(evidence).verdict, Verdict::trusted);
}

TEST(Verdict, BoneThatHasMovedIsToldOfThoughTheBoundHolds) {
  const Judgement judged = judge_with([](Evidence& e) {
    e.non_rigid = {.gain = 0.3, .most_mm = 5, .place = {10, 20, 30}, .move = {1, 5, 0}};
  });
  EXPECT_THAT(judged.codes(), testing::ElementsAre("checks-passed", "parts-move-elsewhere"));
  EXPECT_THAT(judged.texts()[1],
              testing::HasSubstr("(10, 20, 30) in the volume would move by 5.1 mm, mostly towards the back"));
}

TEST(Verdict, ANonRigidResidualIsRefutedOnlyByBoneThatClearlyFitsBetterWhereItIs) {
  const auto is_told = [](FineLook fine) {
    return judge_with([&](Evidence& e) { e.non_rigid = {.gain = 0.2, .most_mm = 6, .fine = fine}; })
        .has(ReasonCode::parts_move_elsewhere);
  };
  EXPECT_FALSE(is_told({.significance = 10, .gain = -0.5}));
  EXPECT_TRUE(is_told({.significance = 10, .gain = -0.1}));
  EXPECT_TRUE(is_told({.significance = 3, .gain = -0.5}));
}

TEST(Verdict, AnObjectNeedsAllItsPointsAndAPointNeedsTheMatch) {
  Evidence evidence = sound_evidence();
  evidence.places = {{.label = "sure", .radius_mm = 0.4}, {.label = "loose", .radius_mm = 3}};
  evidence.bound = {1.7, 0.4, 1.6, 0};
  EXPECT_THAT(judge(evidence).codes(), testing::ElementsAre("parts-move"));
  EXPECT_THAT(judge(evidence).texts()[0], testing::HasSubstr("point 'loose' may be 3.0 mm"));
  EXPECT_EQ(judge_point(evidence, "sure"), Verdict::trusted);
  EXPECT_EQ(judge_point(evidence, "loose"), Verdict::doubtful);
  evidence.max_error_mm = 3.5;
  EXPECT_EQ(judge(evidence).verdict, Verdict::trusted);
  evidence.rival_ratio = 0.9;
  EXPECT_EQ(judge_point(evidence, "sure"), Verdict::doubtful);
}

TEST(Verdict, FineDetailConfirmsOnlyAMatchThatIsPromising) {
  EXPECT_EQ(judge_with([](Evidence& e) { e.significance = 10, e.fine_significance = 13; }).verdict, Verdict::trusted);
  EXPECT_EQ(judge_with([](Evidence& e) { e.significance = 10, e.fine_significance = 12; }).verdict, Verdict::doubtful);
  EXPECT_EQ(judge_with([](Evidence& e) { e.significance = 8, e.fine_significance = 20; }).verdict, Verdict::doubtful);
}

TEST(Verdict, InOneViewALargerProjectionMustScoreMore) {
  EXPECT_GT(merit_of(100, 200, false), merit_of(120, 800, false));
  EXPECT_LT(merit_of(100, 200, true), merit_of(120, 800, true));
}

TEST(Verdict, AnUnknownCameraWhoseMirrorImageTiesIsDoubted) {
  CameraEvidence camera{.name = "a", .is_unknown = true, .significance = 20, .mirror_ratio = 0.5};
  const auto codes = [&] {
    return judge_with([&](Evidence& e) {
             e.cameras = {camera};
             e.with_cameras_held = std::exchange(e.uncertainty, Uncertainty{.across_mm = 50});
           })
        .codes();
  };
  EXPECT_THAT(codes(), testing::ElementsAre("checks-passed", "cameras-fitted"));
  camera.mirror_ratio = 0.97;
  EXPECT_THAT(codes(), testing::ElementsAre("front-or-back", "cameras-fitted"));
  camera = {.name = "a", .significance = 20};
  EXPECT_THAT(codes(), testing::ElementsAre("loose-optimum", "cameras-fitted")) << "an exact camera fixes the world";
}

TEST(Verdict, LimitsInMmShrinkWithThePixels) {
  Evidence evidence = sound_evidence();
  evidence.views[0].residual_mm = 0.2;
  evidence.views[0].residual_gain = 0.3;
  evidence.pixel_mm = 0.5;
  EXPECT_EQ(judge(evidence).verdict, Verdict::trusted);
  evidence.pixel_mm = 0.05;
  EXPECT_THAT(judge(evidence).codes(), testing::Contains("views-disagree"));
}

TEST(Verdict, ACorrectionThatNoCouchMakesIsDoubted) {
  const auto doubt = [](const PlanOffset& offset, double depth_interval_mm = 0) {
    return judge_with([&](Evidence& e) {
             e.from_plan = offset;
             e.uncertainty = {.depth_mm = depth_interval_mm};
           })
        .has(ReasonCode::far_from_plan);
  };
  EXPECT_FALSE(doubt({40, 5}));
  EXPECT_TRUE(doubt({0, 90}));
  EXPECT_TRUE(doubt({80, 0}));
  EXPECT_FALSE(doubt({0, 0, 80}, 70));
  EXPECT_FALSE(doubt({40, 0, 20}, 6));
  EXPECT_TRUE(doubt({0, 0, 40}, 6));
  EXPECT_TRUE(doubt({80, 0, 0}, 30));
}

TEST(Verdict, WeakDepthIsLeftOutAndSaidSo) {
  const Judgement judged = judge_with([](Evidence& e) {
    e.depth_is_weak = true;
    e.uncertainty = {.depth_mm = 8};
  });
  EXPECT_EQ(judged.verdict, Verdict::trusted);
  EXPECT_THAT(judged.codes(), testing::ElementsAre("checks-passed", "weak-depth"));
}

TEST(Verdict, ALaterDoubtLowersItButNeverRaisesIt) {
  for (const auto& [evidence, expected] :
       {std::pair{sound_evidence(), Verdict::doubtful}, {Evidence{}, Verdict::failed}}) {
    ObjectOutcome found{judge(evidence)};
    found.evidence = evidence;
    found.cast_doubt({ReasonCode::same_bone, "It is taken."});
    EXPECT_EQ(found.verdict, expected);
    EXPECT_THAT(found.codes(), testing::ElementsAre("same-bone"));
    EXPECT_EQ(judge(found.evidence).texts(), found.texts());
  }
}

TEST(Search, GoesOnWhileAWiderOneMightFindABetterPose) {
  const auto is_settled_with = [](void (*flaw)(Evidence&), bool views_may_disagree = false) {
    Evidence evidence = sound_evidence();
    flaw(evidence);
    return is_settled(evidence, views_may_disagree);
  };
  EXPECT_TRUE(is_settled_with([](Evidence& e) { e.non_rigid = {.gain = 0.3, .most_mm = 5}; }))
      << "no search mends that";
  EXPECT_FALSE(is_settled_with([](Evidence& e) { e.significance = 10; }));
  EXPECT_FALSE(is_settled_with([](Evidence& e) { e.uncertainty = {.across_mm = 9}; }));
  EXPECT_FALSE(is_settled_with([](Evidence& e) { e.rival_ratio = 0.9; }));
  EXPECT_FALSE(is_settled_with([](Evidence& e) { e.views[1].significance = 3; }));
  EXPECT_TRUE(is_settled_with([](Evidence& e) { e.views[1].significance = 3; }, true));
}

}  // namespace
}  // namespace rayfit
