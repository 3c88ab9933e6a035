#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <QApplication>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QMessageBox>
#include <QProcess>
#include <QPushButton>
#include <QTest>
#include <clocale>

#include "core/case/case_file.h"
#include "core/io/output.h"
#include "core/io/sample.h"
#include "gui/widgets/main_window.h"
#include "gui/widgets/result_panel.h"
#include "gui/widgets/view_pane.h"
#include "tests/gui/support.h"

namespace rayfit::gui {
namespace {

class Window : public testing::Test {
 protected:
  Window() {
    window_.show();
    // An error's dialog would wait for ever.
    QObject::connect(&watchdog_, &QTimer::timeout, [this] {
      auto* box = dynamic_cast<QMessageBox*>(QApplication::activeModalWidget());
      if (box == nullptr || box->icon() != QMessageBox::Warning) return;
      errors_ << box->text();
      box->accept();
    });
    watchdog_.start(20);
  }

  void TearDown() override { EXPECT_EQ(errors_.join("\n").toStdString(), ""); }

  Document& document() { return window_.workspace().document; }
  ViewPane* pane() { return dynamic_cast<ViewPane*>(window_.findChild<QWidget*>("view0")); }
  QString verdict() { return window_.findChild<QTextBrowser*>("result")->toPlainText(); }

  void settle() {
    const Workspace& workspace = window_.workspace();
    ASSERT_TRUE(eventually([&] {
      return workspace.jobs.activity().isEmpty() && !workspace.document.needs_reading() &&
             workspace.display.is_up_to_date();
    }));
  }

  void trigger(const char* name) {
    auto* action = window_.findChild<QAction*>(name);
    ASSERT_TRUE(action->isEnabled()) << name;
    action->trigger();
  }

  void open(const Path& file) {
    window_.files().open_paths({QString::fromStdString(file.string())});
    settle();
  }

  /// Calls `answer` on the next modal dialog of this kind.
  template <class Dialog>
  void on_dialog(const std::function<void(Dialog&)>& answer) {
    auto* timer = new QTimer(&window_);
    QObject::connect(timer, &QTimer::timeout, [timer, answer] {
      auto* dialog = dynamic_cast<Dialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr) return;
      timer->stop();
      answer(*dialog);
    });
    timer->start(10);
  }

  void save(const char* action, const Path& file) {
    on_dialog<QFileDialog>([file](QFileDialog& dialog) {
      dialog.findChild<QLineEdit*>()->setText(QString::fromStdString(file.string()));
      static_cast<QDialog&>(dialog).accept();
    });
    trigger(action);
    settle();
  }

  static void drag(QWidget* widget, const QPoint& by) {
    const QPoint from = widget->rect().center();
    QTest::mousePress(widget, Qt::LeftButton, {}, from);
    QTest::mouseMove(widget, from + by / 2);
    QTest::mouseMove(widget, from + by);
    QTest::mouseRelease(widget, Qt::LeftButton, {}, from + by);
  }

  [[nodiscard]] Path file(const char* name) const { return folder_.filePath(name).toStdString(); }

  int command_line(const QStringList& arguments) {
    QProcess process;
    process.setWorkingDirectory(folder_.path());
    process.start(QApplication::applicationDirPath() + "/rayfit",
                  arguments + QStringList{"--device", test_device().c_str()});
    process.waitForFinished(-1);
    return process.exitCode();
  }

  QStringList errors_;
  QTimer watchdog_;
  QTemporaryDir folder_;
  MainWindow window_{test_device()};
};

TEST_F(Window, OpenDragRegisterUndoAndSave) {
  settle();
  QTest::mouseClick(window_.findChild<QPushButton*>("Try the sample"), Qt::LeftButton);
  settle();
  const Rigid start = document().poses()[0];
  const Vec3 centroid = document().contents()->shapes[0].centroid;
  const auto place = [&] {
    const Vec2 pixel = document().scene().views[0].camera.project(document().poses()[0] * centroid);
    return pane()->widget_from_pixel().map(QPointF(pixel.x(), pixel.y()));
  };
  const QPointF before = place();
  const QImage layer = window_.workspace().display.layers()[0];
  drag(pane(), {12, -8});
  settle();
  EXPECT_LT(QLineF(place(), before + QPointF(12, -8)).length(), 0.01);
  EXPECT_NE(window_.workspace().display.layers()[0], layer);
  QTest::keyClick(pane(), Qt::Key_Left);
  trigger("Mask");
  drag(pane(), {30, 0});
  settle();
  ASSERT_TRUE(document().scene().views[0].mask);

  trigger("Register");
  settle();
  EXPECT_TRUE(verdict().startsWith("Trusted"));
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
  EXPECT_FALSE(verdict().startsWith("Trusted"));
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

TEST_F(Window, DialogBuildsACaseFromDroppedFiles) {
  const Case sample = read_case(sample_case());
  on_dialog<CaseDialog>([&](CaseDialog& dialog) {
    QWidget* form = dialog.findChild<QTabWidget*>()->currentWidget();
    form->findChildren<QComboBox*>()[0]->setCurrentIndex(2);
    const std::array<double, 5> numbers{-20, 0, 1100, 750, sample.views[0].pixel_spacing_mm.value().x()};
    for (int k = 0; k < 5; ++k) form->findChildren<QDoubleSpinBox*>()[k]->setValue(numbers[k]);
    dialog.accept();
  });
  window_.files().open_paths({(sample.folder() / "pelvis.nii.gz").c_str(), (sample.folder() / "view0.png").c_str()});
  settle();
  ASSERT_TRUE(document().is_open());
  EXPECT_TRUE(document().scene().views[0].camera.projection().isApprox(
      std::get<ProjectionMatrix>(sample.views[0].camera).pixel_from_world, 1e-4));
  EXPECT_TRUE(window_.isWindowModified());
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
