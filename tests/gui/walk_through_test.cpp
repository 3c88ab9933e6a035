#include <QCheckBox>

#include "core/io/formats/calibration_file.h"
#include "gui/panes/ct_pane.h"
#include "gui/panes/curve_pane.h"
#include "tests/gui/window_fixture.h"

// Each user's job, from an empty window to the exported files.
namespace rayfit::gui {
namespace {

using WalkThrough = Window;

TEST_F(WalkThrough, APlanLeadsToAGradedScrewThatASavedResultKeeps) {
  write_file(file("placed.csv"), "label,x,y,z\nleft:entry,13,51,-5\nleft:tip,10,13,-3\n");
  write_file(file("plan.csv"), "label,x,y,z\nleft:entry,13,51,2\nleft:tip,10,13,3\n");
  ASSERT_EQ(command_line({"simulate", "--phantom", "spine", "--field-mm", "170", "--start-mm", "3", "--screws",
                          "placed.csv", "-o", "."}),
            0);
  open(file("case.json"));
  in_case_dialog([this](CaseDialog& dialog) {
    dialog.show_page({Page::Kind::object, 0});
    dialog.findChild<QPushButton*>("Add screws")->click();
    EXPECT_THAT(read(dialog), HasSubstr("diameter"));
    type(dialog, "Screw diameter", "5");
    type(dialog, "Screw plan", text_of(file("plan.csv").string()));
  });
  trigger("Edit case");
  settle();
  trigger("Register");
  settle();
  EXPECT_THAT(verdict(), testing::ContainsRegex("left: trusted.*Grade [B-D].*on the inferior side"));
  export_as("out");
  on_dialog<QMessageBox>([](QMessageBox& box) { box.button(QMessageBox::Discard)->click(); });
  open(file("out/case.result.json"));
  EXPECT_THAT(verdict(), HasSubstr("on the inferior side"));
  drag(pane(), {30, 0});
  settle();
  EXPECT_THAT(verdict(), Not(HasSubstr("Grade")));
}

TEST_F(WalkThrough, ACArmWithRoughAnglesLocatesANeedle) {
  const Path sample = sample_case().parent_path();
  const LoadedCase exact = load_case(read_case(sample_case()));
  const Vec3 tip(35, 20, -10);
  const auto pixel_of_tip = [&](int view) {
    return exact.scene.views[view].camera.project(*exact.objects[0].truth * tip);
  };
  write_file(file("plan.csv"), "label,x,y,z\ntarget,35,20,-10\nscrew:entry,70,30,10\nscrew:tip,10,35,20\n");
  in_case_dialog([](CaseDialog& dialog) {
    EXPECT_THAT(read(dialog), HasSubstr("view0: the view has no camera; choose one under “Camera”"));
    for (const int view : {0, 1}) {
      dialog.show_page({Page::Kind::view, view});
      choose(dialog, "Camera", "C-arm angles and distances");
      choose(dialog, "Accuracy", "Nominal: fit it");
      type(dialog, "Primary angle", view == 0 ? "-18" : "57");  // they were -20 and 60
      type(dialog, "Secondary angle", "1");
      type(dialog, "Source to detector", "1100");
      type(dialog, "Source to isocentre", "750");
      type(dialog, "Pixel spacing", "0.993");
    }
  });
  drop({sample / "pelvis.nii.gz", sample / "view0.png", sample / "view1.png", file("plan.csv")});
  ASSERT_TRUE(document().is_open());
  EXPECT_EQ(document().contents()->titles[0], "view0 · RAO 18°");
  trigger("Register");
  settle();
  ASSERT_THAT(verdict(), StartsWith("Trusted"));
  EXPECT_LT((document().outcome(0)->points.at("target").pixels[1] - pixel_of_tip(1)).norm(), 0.7);

  trigger("Needle");
  for (const int view : {0, 1}) {
    EXPECT_FALSE(document().location().point());
    const QPointF place = pane(view)->widget_from_pixel().map(QPointF(pixel_of_tip(view).x(), pixel_of_tip(view).y()));
    QTest::mouseClick(pane(view), Qt::LeftButton, {}, place.toPoint());
  }
  EXPECT_LT((dynamic_cast<CtPane*>(window_.findChild<QWidget*>("ct"))->slicing().cursor - tip).norm(), 1.5);
  export_as(".");
  const Json location = read_json(file("case.location.json"));
  EXPECT_LT((JsonValue(location)["point"].numbers(3) - tip).norm(), 1.5);
  EXPECT_EQ(location["verdict"], "trusted");
  EXPECT_TRUE(exists(file("case.tfm")));
}

TEST_F(WalkThrough, APlanGivesACorrectionAReportAndARegistration) {
  if (std::string_view(RAYFIT_TEST_PYTHON).empty()) GTEST_SKIP() << "scripts/test gives this the Python that it needs";
  qputenv("PATH", QApplication::applicationDirPath().toUtf8() + ":" + qgetenv("PATH"));
  ASSERT_EQ(QProcess::execute(RAYFIT_TEST_PYTHON,
                              {RAYFIT_EXAMPLES "/make_kv_pair.py",
                               (sample_case().parent_path() / "pelvis.nii.gz").c_str(), folder_.filePath("export")}),
            0);
  in_case_dialog([](CaseDialog& dialog) {
    dialog.show_page({Page::Kind::treatment});
    type(dialog, "Translation tolerance", "5");
    type(dialog, "Angle tolerance", "2");
  });
  drop({file("export/plan.dcm")});
  ASSERT_TRUE(document().is_open());
  EXPECT_EQ(document().contents()->titles[1], "kv270 · gantry 270°");
  EXPECT_FALSE(window_.workspace().display.layers()[0].marks.isNull());
  trigger("Register");
  settle();
  EXPECT_THAT(verdict(), HasSubstr("is within the tolerance of 5 mm"));
  export_as("found");
  const auto lateral_in = [&](const char* result) {
    return read_json(file(result))["objects"][0]["couch_correction"]["lateral_mm"].get<double>();
  };
  EXPECT_NEAR(lateral_in("found/case.result.json"), -4, 0.2);
  EXPECT_TRUE(exists(file("found/case.dcm")));
  EXPECT_THAT(read_text(file("found/case.html")), Not(HasSubstr("BY HAND")));

  QTest::keyClick(pane(), Qt::Key_Right);
  trigger("Accept by hand");
  export_as("hand");
  EXPECT_NEAR(std::abs(lateral_in("hand/case.result.json") - lateral_in("found/case.result.json")), 1, 0.01);
  EXPECT_EQ(read_json(file("hand/case.result.json"))["objects"][0]["verdict"], "doubtful");
  EXPECT_THAT(read_text(file("hand/case.html")), HasSubstr("BY HAND"));
  open(file("hand/case.result.json"));
  EXPECT_THAT(verdict(), StartsWith("Accepted by hand"));
  open(file("found/case.result.json"));
  EXPECT_THAT(verdict(), testing::AllOf(StartsWith("Trusted"), HasSubstr("Couch correction"), HasSubstr("± 0.1")));
}

TEST_F(WalkThrough, TwoVideosGiveJointAngles) {
  constexpr int kFrames = 8;
  ASSERT_EQ(command_line(
                {"simulate", "--phantom", "two-bones", "--frames", "8", "--size", "160", "--start-mm", "2", "-o", "."}),
            0);
  const Case made = read_case(file("case.json"));
  const LoadedCase loaded = load_case(made, 0);
  std::vector<Path> files;
  for (const int i : {0, 1}) {
    files.insert(files.end(), {made.objects[i].volume.path(), std::get<Source>(*made.views[i].frames).path(),
                               file(i == 0 ? "camera0.txt" : "camera1.txt")});
    write_file(files.back(), format_projection(loaded.scene.views[i].camera));
  }
  in_case_dialog([](CaseDialog& dialog) {
    dialog.findChild<QPushButton*>("Add a joint")->click();
    type(dialog, "Name", "knee");
    dialog.show_page({Page::Kind::trial});
    type(dialog, "Frame rate", "100");
  });
  drop(files);
  ASSERT_TRUE(document().is_sequence());
  const auto count = [&](int object, Verdict wanted) {
    return std::ranges::count_if(*document().state().track, [&](const auto& frame) {
      return frame.second[object].is_tried && frame.second[object].verdict == wanted;
    });
  };
  // The first frame's poses come from another program. Its verdicts do not.
  const std::string truth = read_text(file("truth.csv"));
  write_file(file("first.csv"), truth.substr(0, truth.find("\n1,") + 1));
  save("Import a track", file("first.csv"));
  EXPECT_EQ(count(0, Verdict::doubtful), 1);
  trigger("Register");
  settle();
  row(1).setCheckState(CaseList::kFit, Qt::Unchecked);
  trigger("Track");
  settle();
  EXPECT_EQ(count(0, Verdict::trusted), kFrames);
  EXPECT_EQ(document().track_point_at(3, 1), nullptr);
  row(1).setCheckState(CaseList::kFit, Qt::Checked);
  trigger("Track");
  settle();
  ASSERT_EQ(count(1, Verdict::trusted), kFrames);

  auto* curves = dynamic_cast<CurvePane*>(window_.findChild<QWidget*>("curves"));
  QTest::mouseClick(curves, Qt::LeftButton, {}, QPoint(static_cast<int>(curves->middle_of(4)), curves->height() - 20));
  settle();
  ASSERT_EQ(document().frame(), 4);
  const Rigid tracked = document().poses()[0];
  QTest::keyClick(pane(), Qt::Key_Right);
  EXPECT_EQ(count(0, Verdict::trusted), kFrames - 1);
  trigger("Re-track from here");
  settle();
  EXPECT_EQ(count(0, Verdict::trusted), kFrames);
  EXPECT_LT(distance_to(tracked), 0.5);
  trigger("Play");
  ASSERT_TRUE(eventually([&] { return document().frame() == 1; }));
  trigger("Play");
  settle();

  export_as("out", [](QDialog& dialog) {
    type(dialog, "Low-pass filter", "20");
    dialog.findChild<QCheckBox*>("Overlay movie")->click();
  });
  EXPECT_EQ(lines_of(read_text(file("out/joints.csv"))).size(), 1 + kFrames);
  for (const char* name : {"out/joints.mot", "out/bones/femur.tra", "out/poses-smoothed.csv", "out/overlay.mp4"})
    EXPECT_TRUE(exists(file(name))) << name;
  const Track found = read_track(file("out/poses.csv"), document().state().input, kFrames);
  const Track expected = read_track(file("truth.csv"), document().state().input, kFrames);
  for (int frame = 0; frame < kFrames; ++frame)
    EXPECT_LT(degrees_between(found.frame(frame)[1].pose.value(), expected.frame(frame)[1].pose.value()), 1.5) << frame;
}

}  // namespace
}  // namespace rayfit::gui
