#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <QTemporaryDir>

#include "core/case/case_file.h"
#include "core/io/sample.h"
#include "gui/document/draft.h"
#include "gui/document/findings.h"
#include "gui/document/hand.h"
#include "gui/document/remedies.h"
#include "gui/document/tracks.h"

namespace rayfit::gui {
namespace {

View view_from(const Vec3& source) {
  const Vec3 across = source.cross(Vec3::UnitZ()).normalized();
  return {"", Camera::from_detector(source, -0.5 * source - 200 * across - 200 * Vec3::UnitZ(), across, Vec3::UnitZ(),
                                    400, 400)};
}

TEST(DraggedPlace, KeepsItsPlaceInAnObliqueViewWhereAFlatDragWouldNot) {
  const std::vector views{view_from({0, 800, 0}), view_from({600, 600, 0})};
  const Vec2 pixel = views[0].camera.project(Vec3::Zero()) + Vec2(30, 0);
  const Vec3 place = dragged_place(views, 0, Vec3::Zero(), pixel);
  const Vec3 flat = dragged_place(std::span(views).first(1), 0, Vec3::Zero(), pixel);
  const auto moved_in_other = [&](const Vec3& to) {
    return (views[1].camera.project(to) - views[1].camera.project(Vec3::Zero())).norm();
  };
  EXPECT_LT((views[0].camera.project(place) - pixel).norm(), 1e-6);
  EXPECT_LT(moved_in_other(place), 1e-6);
  EXPECT_GT(moved_in_other(flat), 15);
  EXPECT_NEAR(views[0].camera.depth(flat), 800, 1e-6);
}

class Reconcile : public testing::Test {
 protected:
  /// How far from its start the object ends up, if the run found it `mm` away.
  double ends_at(double mm, Verdict verdict, bool may_jump = false) {
    found_.views = {{view_from({0, 800, 0}).camera}};
    found_.objects.assign(1, {});
    found_.objects[0].verdict = verdict;
    found_.objects[0].world_from_volume = Eigen::Translation3d(mm, 0, 0);
    reconcile(found_, {&before_, 1}, may_jump);
    return found_.objects[0].world_from_volume.translation().x();
  }

  Standing before_{unregistered("bone", Rigid::Identity())};
  Outcome found_;
};

TEST_F(Reconcile, ADoubtfulPoseMayMoveLessThanATrustedOne) {
  EXPECT_EQ(ends_at(30, Verdict::trusted), 30);
  EXPECT_EQ(ends_at(10, Verdict::doubtful), 10);
  EXPECT_EQ(ends_at(30, Verdict::doubtful), 0);
  EXPECT_EQ(ends_at(90, Verdict::trusted), 0);
  EXPECT_NE(found_.objects[0].verdict, Verdict::trusted);
  EXPECT_EQ(found_.objects[0].evidence.rivals.at(0).world_from_volume.translation().x(), 90);
  EXPECT_EQ(ends_at(90, Verdict::doubtful, true), 90);
}

TEST_F(Reconcile, StopLeavesAloneWhatTheRunHadNotReached) {
  found_.cancelled = true;
  EXPECT_EQ(ends_at(5, Verdict::doubtful), 0);
  found_.history.emplace_back();
  EXPECT_EQ(ends_at(5, Verdict::doubtful), 5);
  before_.is_settled = true;
  EXPECT_EQ(ends_at(5, Verdict::doubtful), 0);
}

TEST_F(Reconcile, AnObjectThatIsNotChosenStays) {
  before_.is_chosen = false;
  EXPECT_EQ(ends_at(5, Verdict::trusted), 0);
  EXPECT_TRUE(is_untouched(found_.objects[0]));
}

TEST(Tracks, AChangedStampTakesOnlyThatObjectsTrust) {
  const TrackPoint trusted{Verdict::trusted, true, Rigid::Identity()};
  const TrackedFrames track = under_stamps({{0, {trusted, trusted}}}, {"a", "b"}, {"a", "c"});
  EXPECT_EQ(track.at(0)[0].verdict, Verdict::trusted);
  EXPECT_EQ(track.at(0)[1].verdict, Verdict::doubtful);
}

TEST(Tracks, ARunReplacesAHandPoseUnlessItWasAccepted) {
  const std::vector views{view_from({0, 800, 0})};
  const auto by_hand = [&](bool is_accepted) {
    return track_point(placed_by_hand("", Rigid::Identity(), views, is_accepted));
  };
  const TrackPoint trusted{Verdict::trusted, true, Rigid::Identity()};
  const TrackedFrames track = merged({{0, {by_hand(true), by_hand(false)}}}, {{0, {trusted, trusted}}}, {0, 1});
  EXPECT_TRUE(is_accepted_by_hand(track.at(0)[0]));
  EXPECT_EQ(track.at(0)[1].verdict, Verdict::trusted);
  EXPECT_FALSE(is_accepted_by_hand(under_stamps(track, {"a", "b"}, {"c", "b"}).at(0)[0]));
}

TEST(Draft, JointsFollowTheirObjects) {
  Draft draft;
  for (const char* name : {"femur.stl", "tibia.stl", "patella.stl"}) draft.add_object({.volume = Path(name)});
  draft.add_joint();
  EXPECT_THROW(draft.rename_object(1, "Femur"), InputError);
  draft.rename_object(1, "shin");
  draft.remove_object(2);
  ASSERT_EQ(draft.input.joints.size(), 1);
  EXPECT_EQ(draft.input.joints[0].child, "shin");
  draft.set_volume(0, Path("Roe_Jane.stl"));
  EXPECT_EQ(draft.input.joints[0].parent, "Roe_Jane");
  EXPECT_EQ(draft.input.objects[0].name, "") << "a stated name would be shown in reports";
  draft.remove_object(0);
  EXPECT_TRUE(draft.input.joints.empty());
}

TEST(Draft, TellsThreePointsFromAProjectionMatrix) {
  const QTemporaryDir folder;
  const Path home = folder.path().toStdString();
  const Path sample = sample_case().parent_path();
  write_file(home / "a.csv", "tip,1,2,3\nentry,4,5,6\ntarget,7,8,10\n");
  write_file(home / "b.csv", "900,0,190,0\n0,900,190,0\n0,0,1,750\n");
  Draft draft;
  const std::vector<std::string> notes =
      draft.take({home / "a.csv", home / "b.csv", home / "gone.png", sample / "view0.png", sample / "pelvis.nii.gz"});
  EXPECT_EQ(std::get<Source>(draft.input.objects.at(0).points.value()).path().filename(), "a.csv");
  EXPECT_EQ(std::get<CalibrationFile>(draft.input.views.at(0).camera).file.path().filename(), "b.csv");
  EXPECT_THAT(notes, testing::Contains(testing::HasSubstr("gone.png")));
}

TEST(Draft, DealsFilesByTheirWholeNames) {
  const QTemporaryDir folder;
  const Path home = folder.path().toStdString();
  const Path sample = sample_case().parent_path();
  std::vector<Path> files;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    write_file(files.emplace_back(home / name), bytes);
  };
  for (const char* name : {"cam0.txt", "cam1.txt"}) add(name, "900,0,190,0\n0,900,190,0\n0,0,1,750\n");
  for (const char* name : {"T1.csv", "T12.csv"}) add(name, "tip,1,2,3\n");
  Draft draft;
  for (const char* name : {"cam1.png", "cam2.png"}) {
    copy_file(sample / "view0.png", home / name);
    draft.add_view({.image = home / name});
  }
  for (const char* name : {"T1.stl", "T12.stl"}) draft.add_object({.volume = home / name});
  draft.take(files);
  for (const int i : {0, 1}) {
    EXPECT_EQ(std::get<CalibrationFile>(draft.input.views.at(i).camera).file.path().filename(), files[i].filename());
    EXPECT_EQ(std::get<Source>(draft.input.objects.at(i).points.value()).path().filename(), files[2 + i].filename());
  }
}

TEST(Wording, SpeaksOfFieldsAndNamesInPlaceOfKeysAndPlaces) {
  Case input = read_case(sample_case());
  input.views[1].pixel_spacing_mm = Vec2(0, 1);
  try {
    validate(input);
    FAIL();
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("views[1].pixel_spacing_mm"));
    EXPECT_EQ(worded(diagnostic_of(error), input).toStdString(), "view1.png: expected numbers above 0, not [0, 1]");
  }
  EXPECT_EQ(worded({Code::no_pixel_spacing, "'view0' has none"}, input).toStdString(),
            "'view0.png' has none; give its “Pixel spacing”");
}

TEST(Wording, HasARemedyWhereverACaseFileHasOneAndNamesNoFlagOrKey) {
  const auto names_a_flag_or_key = [](std::string_view text) {
    return text.find("--") != text.npos || text.find('"') != text.npos;
  };
  EXPECT_TRUE(names_a_flag_or_key(remedies_in_keys().of_diagnostics.at(Code::no_camera)));
  for (const auto& [code, in_keys] : remedies_in_keys().of_diagnostics) {
    ASSERT_TRUE(remedies().of_diagnostics.contains(code)) << name_of(code);
    EXPECT_FALSE(names_a_flag_or_key(remedies().worded({code, "a cause", {"1", "2"}}))) << name_of(code);
  }
  for (const auto& [code, in_keys] : remedies_in_keys().of_reasons) {
    EXPECT_FALSE(remedies().remedy(code).empty()) << name_of(code);
    EXPECT_FALSE(names_a_flag_or_key(remedies().remedy(code))) << name_of(code);
  }
}

}  // namespace
}  // namespace rayfit::gui
