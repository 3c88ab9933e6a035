#include <QDoubleSpinBox>
#include <clocale>

#include "gui/panes/handles.h"
#include "tests/gui/window_fixture.h"

namespace rayfit::gui {
namespace {

TEST_F(Window, OpenDragRegisterUndoAndSave) {
  settle();
  QTest::mouseClick(window_.findChild<QPushButton*>("A C-arm"), Qt::LeftButton);
  settle();
  const Rigid start = document().poses()[0];
  const Vec3 centroid = document().contents()->centroid(0);
  const auto place = [&] {
    const Vec2 pixel = document().scene().views[0].camera.project(document().poses()[0] * centroid);
    return pane()->widget_from_pixel().map(QPointF(pixel.x(), pixel.y()));
  };
  const QPointF before = place();
  const QImage layer = window_.workspace().display.layers()[0].objects;
  drag(pane(), {12, -8});
  settle();
  EXPECT_LT(QLineF(place(), before + QPointF(12, -8)).length(), 0.01);
  EXPECT_NE(window_.workspace().display.layers()[0].objects, layer);
  QTest::keyClick(pane(), Qt::Key_Left);
  trigger("Mask");
  drag(pane(), {30, 0});
  settle();
  ASSERT_TRUE(document().scene().views[0].mask);

  trigger("Register");
  settle();
  EXPECT_THAT(verdict(), StartsWith("Trusted"));
  const Rigid found = document().poses()[0];
  EXPECT_LT((found * centroid - document().contents()->loaded.objects[0].truth.value() * centroid).norm(), 0.3);
  QTest::mousePress(window_.findChild<QWidget*>("plot"), Qt::LeftButton, {}, {1, 60});
  EXPECT_FALSE(document().shown_poses()[0].isApprox(found));
  QTest::mouseRelease(window_.findChild<QWidget*>("plot"), Qt::LeftButton);

  save("Save result", file("window.json"));
  save("Save case", file("case.json"));
  EXPECT_FALSE(window_.isWindowModified());
  EXPECT_EQ(read_json(file("case.result.json"))["objects"], read_json(file("window.json"))["objects"]);
  ASSERT_EQ(command_line({"register", "case.json", "-o", "again.json"}), 0);
  EXPECT_EQ(read_json(file("again.json"))["objects"][0]["world_from_volume"], json_rows(found.matrix()));
  EXPECT_EQ(read_json(file("again.json"))["objects"], read_json(file("window.json"))["objects"]);

  for (int step = 0; step < 4; ++step) trigger("Undo");
  settle();
  EXPECT_TRUE(document().poses()[0].isApprox(start));
  EXPECT_FALSE(document().scene().views[0].mask);
}

TEST_F(Window, StopKeepsAPoseAndDoesNotTrustIt) {
  open(sample_case());
  trigger("Find");
  trigger("Stop");
  settle();
  ASSERT_NE(document().finding(), nullptr);
  EXPECT_TRUE(document().finding()->outcome.cancelled);
  EXPECT_THAT(verdict(), Not(StartsWith("Trusted")));
}

TEST_F(Window, EveryModeDrawsAnotherPicture) {
  open(sample_case());
  std::vector<QImage> pictures;
  for (const char* mode : {"X-ray", "DRR", "Blend", "Edges", "Checkerboard", "Difference", "Metric"}) {
    trigger(mode);
    settle();
    EXPECT_EQ(std::ranges::count(pictures, pane()->grab().toImage()), 0) << mode;
    pictures.push_back(pane()->grab().toImage());
  }
}

TEST_F(Window, BadFileIsNamedAndLosesNoWork) {
  open(sample_case());
  drag(pane(), {12, 0});
  const Rigid moved = document().poses()[0];
  write_file(file("bad.json"),
             R"({"rayfit_case": 1, "objects": [{"volume": "gone.nii"}], "views": [{"image": "gone.png"}]})");
  on_dialog<QMessageBox>([](QMessageBox& question) { question.button(QMessageBox::Discard)->click(); });
  open(file("bad.json"));
  EXPECT_TRUE(std::exchange(errors_, {}).join("").contains("gone."));
  EXPECT_TRUE(document().poses()[0].isApprox(moved));
  on_dialog<QMessageBox>([](QMessageBox& question) { question.button(QMessageBox::Cancel)->click(); });
  EXPECT_FALSE(window_.close());
}

TEST_F(Window, TheRingTurnsAndItsKnobsTilt) {
  open(sample_case());
  const Vec3 beam = document().views()[0].camera.axis();
  const QPoint centre = pane()->place_of(pane()->pivot()).toPoint();
  const auto turn_by = [&](const QPointF& grip, const QPoint& by) {
    const Rigid before = document().poses()[0];
    drag(pane(), centre + (Handles::kRadius * grip).toPoint(), by);
    EXPECT_LT(distance_to(before), 1e-6);
    return Eigen::AngleAxisd(document().poses()[0].linear() * before.linear().transpose());
  };
  const Eigen::AngleAxisd turn = turn_by({0.707, 0.707}, {-8, 8});
  EXPECT_NEAR(degrees(turn.angle()), 10, 1);
  EXPECT_NEAR(std::abs(turn.axis().dot(beam)), 1, 1e-6);
  const Eigen::AngleAxisd tilt = turn_by({1, 0}, {20, 14});
  EXPECT_NEAR(degrees(tilt.angle()), 6, 0.1);
  EXPECT_NEAR(std::abs(tilt.axis().z()), 1, 1e-6);
}

TEST_F(Window, ARefinementOffersAFarPoseAndDoesNotJumpToIt) {
  open(sample_case());
  document().move(Eigen::Translation3d(0, 0, 75) * document().poses()[0]);
  const Rigid placed = document().poses()[0];
  trigger("Register");
  settle();
  EXPECT_LT(distance_to(placed), 1e-9);
  ASSERT_THAT(verdict(), HasSubstr("Best fit"));
  Q_EMIT window_.findChild<QTextBrowser*>("result")->anchorClicked(QUrl("take#0"));
  settle();
  EXPECT_THAT(verdict(), StartsWith("Trusted"));
  EXPECT_LT(distance_to(document().contents()->loaded.objects[0].truth.value()), 0.3);
}

TEST_F(Window, AVerdictOutlivesANewNameButNotANewCamera) {
  open(sample_case());
  trigger("Register");
  settle();
  const Rigid found = document().poses()[0];
  row(0).setText(CaseList::kName, "hips");
  settle();
  EXPECT_EQ(document().scene().objects[0].name, "hips");
  EXPECT_THAT(verdict(), StartsWith("Trusted"));

  row(2).setCheckState(CaseList::kShow, Qt::Unchecked);
  EXPECT_FALSE(pane(1)->isVisible());
  in_case_dialog([](CaseDialog& dialog) {
    dialog.show_page({Page::Kind::view, 1});
    dialog.findChild<QPushButton*>("Remove")->click();
    choose(dialog, "Accuracy", "Nominal: fit it");
    type(dialog, "Pixel spacing", "1 mm");
    EXPECT_THAT(read(dialog), HasSubstr("Pixel spacing: “1 mm” is not a number"));
    dialog.show_page({Page::Kind::trial});
    EXPECT_FALSE(dialog.contents());
    type(dialog, "Pixel spacing", "0,993");
  });
  trigger("Edit case");
  settle();
  EXPECT_EQ(pane(1), nullptr);
  EXPECT_EQ(document().state().input.views[0].pixel_spacing_mm, Vec2(0.993, 0.993));
  EXPECT_THAT(verdict(), StartsWith("No verdict"));
  EXPECT_LT(distance_to(found), 1e-9);
  trigger("Undo");
  settle();
  EXPECT_TRUE(pane(1)->isVisible());
  EXPECT_THAT(verdict(), StartsWith("Trusted"));
}

TEST_F(Window, AnOpenedResultIsTrustedOnlyWhileItsFilesAreTheSame) {
  std::filesystem::copy(sample_case().parent_path(), file("."));
  ASSERT_EQ(command_line({"register", "case.json", "-o", "result.json"}), 0);
  open(file("result.json"));
  EXPECT_THAT(verdict(), StartsWith("Trusted"));
  save("Save result", file("again.json"));
  EXPECT_EQ(read_json(file("again.json"))["objects"][0]["world_from_volume"],
            read_json(file("result.json"))["objects"][0]["world_from_volume"]);
  std::filesystem::copy(file("view0.png"), file("view1.png"), std::filesystem::copy_options::overwrite_existing);
  open(file("result.json"));
  EXPECT_THAT(verdict(), StartsWith("Doubtful"));
}

TEST_F(Window, NoVerdictOutlivesAFileThatIsReplacedOnDisk) {
  ASSERT_EQ(command_line({"simulate", "--phantom", "two-bones", "--size", "160", "--start-mm", "2", "-o", "."}), 0);
  Case input = read_case(file("case.json"));
  write_file(file("points.csv"), "label,x,y,z\ntip,0,0,0\n");
  input.objects[0].points = Source(file("points.csv"));
  write_file(file("case.json"), format_case(input, file(".")));
  open(file("case.json"));
  trigger("Register");
  settle();
  row(1).setCheckState(CaseList::kFit, Qt::Unchecked);
  for (const bool is_replaced : {false, true}) {
    if (is_replaced) write_file(file("points.csv"), "label,x,y,z\ntip,0,0,1.5\n");
    trigger("Register");
    settle();
    EXPECT_EQ(row(1).text(CaseList::kVerdict) == "Trusted", !is_replaced);
  }
  for (const bool is_replaced : {false, true}) {
    if (is_replaced) write_file(file("points.csv"), "label,x,y,z\ntip,0,0,2.25\n");
    in_case_dialog([](CaseDialog&) {});
    trigger("Edit case");
    settle();
    EXPECT_EQ(row(0).text(CaseList::kVerdict) == "Trusted", !is_replaced);
  }
}

TEST_F(Window, SavingAsksBeforeItReplacesAnotherRunsResult) {
  std::filesystem::copy(sample_case().parent_path(), file("."));
  write_file(file("case.result.json"), "earlier");
  open(file("case.json"));
  QTest::keyClick(pane(), Qt::Key_Left);
  for (const auto answer : {QMessageBox::No, QMessageBox::Yes}) {
    on_dialog<QMessageBox>([answer](QMessageBox& question) { question.button(answer)->click(); });
    trigger("Save case");
    EXPECT_EQ(read_text(file("case.result.json")) == "earlier", answer == QMessageBox::No);
  }
  EXPECT_EQ(read_text(file("case.result.json.1.bak")), "earlier");
  EXPECT_EQ(read_text(file("case.json.1.bak")), read_text(sample_case()));
  QTest::keyClick(pane(), Qt::Key_Left);
  trigger("Save case");
  EXPECT_NE(read_text(file("case.json")), read_text(sample_case()));
  EXPECT_FALSE(exists(file("case.json.2.bak")) || exists(file("case.result.json.2.bak")));
}

TEST_F(Window, TracksBothWaysAndKeepsTheTrack) {
  ASSERT_EQ(
      command_line({"simulate", "--phantom", "femur", "--frames", "3", "--size", "128", "--start-mm", "2", "-o", "."}),
      0);
  open(file("case.json"));
  trigger("Next frame");
  settle();
  trigger("Track forward");
  settle();
  EXPECT_EQ(document().frame(), 2);
  EXPECT_FALSE(document().state().track->contains(0));
  trigger("Track backward");
  settle();
  trigger("Save case");
  open(file("case.json"));
  ASSERT_EQ(document().state().track->size(), 3);
  for (const auto& [frame, points] : *document().state().track) EXPECT_EQ(points[0].verdict, Verdict::trusted) << frame;
  std::filesystem::remove(file("case.poses.json"));
  open(file("case.json"));
  EXPECT_EQ(document().state().track->at(0)[0].verdict, Verdict::doubtful);
}

TEST_F(Window, AFrameOfVideosThatAreOutOfStepIsNotTrusted) {
  ASSERT_EQ(
      command_line({"simulate", "--phantom", "femur", "--frames", "4", "--size", "128", "--start-mm", "2", "-o", "."}),
      0);
  for (const bool is_in_step : {true, false}) {
    Case input = read_case(file("case.json"));
    for (const int view : {0, 1}) {
      const QString rate = is_in_step || view == 0 ? "50" : "20";
      const QString video = folder_.filePath(QString("%1-%2.avi").arg(view).arg(rate));
      ASSERT_EQ(
          QProcess::execute("ffmpeg", {"-v", "error", "-y", "-framerate", rate, "-pattern_type", "glob", "-i",
                                       folder_.filePath(QString("view%1/*.png").arg(view)), "-c:v", "ffv1", video}),
          0);
      input.views[view].frames = Source(Path(video.toStdString()));
    }
    write_file(file("videos.json"), format_case(input, file(".")));
    open(file("videos.json"));
    trigger("Register");
    settle();
    EXPECT_EQ(verdict().starts_with("Trusted"), is_in_step) << verdict();
    document().history().setClean();
  }
}

TEST_F(Window, AThresholdCanBeTypedInSmallDensities) {
  std::vector<float> per_mm(512);
  for (std::size_t i = 0; i < per_mm.size(); ++i) per_mm[i] = 1e-4F * static_cast<float>(i);
  write_file(file("bone.mha"),
             "NDims = 3\nDimSize = 8 8 8\nElementSpacing = 5 5 5\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n" +
                 std::string(reinterpret_cast<const char*>(per_mm.data()), sizeof(float) * per_mm.size()));
  Case input = read_case(sample_case());
  input.objects = {{"bone", file("bone.mha")}};
  write_file(file("case.json"), format_case(input, file("")));
  open(file("case.json"));

  auto* threshold = window_.findChild<QWidget*>("ct")->findChild<QDoubleSpinBox*>();
  threshold->selectAll();
  QTest::keyClicks(threshold, threshold->locale().toString(0.0125));
  QTest::keyClick(threshold, Qt::Key_Return);
  settle();
  EXPECT_EQ(document().state().input.objects[0].threshold, 0.0125);
}

TEST_F(Window, ReadsFractionsUnderADecimalComma) {
  if (QLocale().decimalPoint() != ",") GTEST_SKIP() << "the test named German runs this under de_DE";
  ASSERT_THAT(std::setlocale(LC_TIME, nullptr), testing::StartsWith("de_DE"));
  write_file(file("v.nrrd"),
             "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nspacings: 1.5 1.7 1.25\nencoding: raw\n\nabcdefgh");
  Case input = read_case(sample_case());
  input.objects[0].volume = file("v.nrrd");
  write_file(file("case.json"), format_case(input, file(".")));
  open(file("case.json"));
  EXPECT_TRUE(document().scene().objects[0].volume->spacing().isApprox(Vec3(1.5, 1.7, 1.25)));
}

}  // namespace
}  // namespace rayfit::gui
