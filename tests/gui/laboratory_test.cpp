#include <QDoubleSpinBox>
#include <QToolButton>
#include <QWheelEvent>

#include "gui/panes/curve_pane.h"
#include "tests/gui/window_fixture.h"
#include "tests/write_file.h"

namespace rayfit::gui {
namespace {

class Laboratory : public Window {
 protected:
  void track_a_knee() {
    ASSERT_EQ(
        command_line({"simulate", "--phantom", "knee", "--frames", "8", "--size", "256", "--start-mm", "2", "-o", "."}),
        0);
    open(file("case.json"));
    trigger("Track");
    settle();
    ASSERT_EQ(trusted(), 16);
  }

  int trusted() {
    int count = 0;
    for (const auto& [frame, points] : *document().state().track)
      count += static_cast<int>(std::ranges::count(points, Verdict::trusted, &TrackPoint::verdict));
    return count;
  }

  bool is_on_tool_bar(const char* name) {
    return std::ranges::any_of(window_.findChildren<QToolButton*>(), [&](const QToolButton* button) {
      return button->defaultAction() != nullptr && button->defaultAction()->objectName() == name && button->isVisible();
    });
  }
};

TEST_F(Laboratory, AKneeGoesFromItsTrackToAFigureAndARecord) {
  track_a_knee();
  EXPECT_THAT(verdict(), testing::AllOf(StartsWith("Trusted: femur"), HasSubstr("flexion"), HasSubstr("medial gap")));
  EXPECT_TRUE(is_on_tool_bar("Figure"));
  EXPECT_FALSE(is_on_tool_bar("Needle"));
  const Measurer& measurer = window_.workspace().measurer;
  ASSERT_EQ(measurer.maps().size(), 2);
  EXPECT_NEAR(measurer.maps()[1].nearest_mm, 8, 0.4);

  auto* curves = dynamic_cast<CurvePane*>(window_.findChild<QWidget*>("curves"));
  const double apart = curves->middle_of(1) - curves->middle_of(0);
  QWheelEvent wheel({200, 80}, {}, {}, {0, 240}, {}, {}, Qt::NoScrollPhase, false);
  QApplication::sendEvent(curves, &wheel);
  EXPECT_GT(curves->middle_of(1) - curves->middle_of(0), 1.4 * apart);
  EXPECT_EQ(measurer.filtered(), nullptr);
  window_.findChild<QDoubleSpinBox*>("cutoff")->setValue(7.5);
  settle();
  EXPECT_NE(measurer.filtered(), nullptr);

  export_as("out");
  EXPECT_EQ(read_json(file("out/curves.json"))["cutoff_hz"], 7.5);
  EXPECT_EQ(read_json(file("out/track.json"))["objects"][1]["trusted"], 8);
  EXPECT_THAT(read_text(file("out/contact.svg")), HasSubstr("lateral lowest point"));
  trigger("Save case");
  open(file("case.json"));
  on_dialog<QDialog>([this](QDialog& dialog) {
    EXPECT_EQ(dialog.findChild<QLineEdit*>("Folder")->text(), folder_.filePath("out"));
    dialog.reject();
  });
  trigger("Export");

  on_dialog<QDialog>([](QDialog& dialog) {
    choose(dialog, "Curve", "knee medial gap (mm)");
    choose(dialog, "Against", "knee flexion (degrees)");
    dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Save)->click();
  });
  trigger("Figure");
  EXPECT_THAT(read_text(file("case-figure.svg")),
              testing::AllOf(HasSubstr("knee flexion (degrees)"), HasSubstr("medial gap")));
}

TEST_F(Laboratory, ATrackLosesItsTrustWithItsInputs) {
  track_a_knee();
  document().set_mask(0, window_.workspace().storage.keep_mask(Image(256, 256, 1)));
  settle();
  EXPECT_EQ(trusted(), 0);
  trigger("Undo");
  settle();
  EXPECT_EQ(trusted(), 16);
  Settings strict = document().state().input.settings;
  strict.max_error_mm = 0.01;
  document().set_settings(strict);
  settle();
  EXPECT_EQ(trusted(), 0);
  trigger("Undo");
  settle();

  // The first version of the stamps knew no polarity, and opens as it was saved.
  trigger("Save case");
  Case plain = document().state().input;
  for (ViewEntry& view : plain.views) view.polarity.reset();
  Json stamps = read_json(file("case.poses.json"));
  stamps["stamps"] = stamps_of(plain, document().contents()->hashes);
  for (const int version : {1, 2}) {
    stamps["rayfit_track_stamps"] = version;
    write_file(file("case.poses.json"), format_json(stamps));
    open(file("case.json"));
    EXPECT_EQ(trusted(), version == 1 ? 16 : 0);
  }
}

TEST_F(Laboratory, AResultFollowsAnEditOfItsJointUnlessItRestsOnIt) {
  for (const char* angles : {"0,80", "60"}) {
    const std::string name = std::string("knee") + angles;
    ASSERT_EQ(command_line({"simulate", "--phantom", "knee", "--angles", angles, "--size", "200", "--start-mm", "1",
                            "-o", name.c_str()}),
              0);
    document().history().setClean();
    open(file(name.c_str()) / "case.json");
    trigger("Register");
    settle();
    ASSERT_NE(document().finding(), nullptr);
    in_case_dialog([](CaseDialog& dialog) {
      dialog.show_page({Page::Kind::joint, 0});
      choose(dialog, "Preset", "left knee");
    });
    trigger("Edit case");
    settle();
    ASSERT_EQ(document().state().input.joints.at(0).side, Side::left);
    ASSERT_EQ(document().finding() != nullptr, document().views().size() == 2);
    if (const Finding* kept = document().finding()) {
      EXPECT_EQ(kept->loaded.joints.at(0).entry.side, Side::left);
    }
  }
}

TEST_F(Laboratory, ATrustedMatchIsNotGreenOutsideItsToleranceOrBesideABreach) {
  for (const auto& [sample, heading] :
       {std::pair{"A kV pair", "Outside the tolerance: pelvis"}, {"Pedicle screws", "Screw breach: spine"}}) {
    document().history().setClean();
    trigger(sample);
    settle();
    trigger("Register");
    settle();
    EXPECT_THAT(verdict(), testing::AllOf(StartsWith(heading), HasSubstr(" is trusted.")));
    EXPECT_NE(row(0).foreground(CaseList::kVerdict).color(), colour_of(Verdict::trusted));
  }
}

TEST_F(Laboratory, ATrustedMatchIsNotGreenBesideADoubtfulJoint) {
  ASSERT_EQ(command_line({"simulate", "--phantom", "knee", "--size", "256", "--start-mm", "1", "-o", "."}), 0);
  Json knee = read_json(file("case.json"));
  for (const auto& [up, heading] : {std::pair{"y", "Trusted: femur"}, {"-y", "Doubtful joint: femur"}}) {
    for (const char* frame : {"parent_volume_from_anatomy", "child_volume_from_anatomy"})
      knee["joints"][0][frame] = {{"forward", "x"}, {"up", up}};
    write_file(file("case.json"), format_json(knee));
    document().history().setClean();
    open(file("case.json"));
    trigger("Register");
    settle();
    EXPECT_THAT(verdict(), StartsWith(heading));
  }
}

TEST_F(Laboratory, HelpHasTheManualAndTheKeys) {
  trigger("Manual");
  trigger("Mouse and keys");
  EXPECT_THAT(window_.findChild<QTextBrowser*>("Manual")->toPlainText().toStdString(), StartsWith("The window"));
  EXPECT_THAT(window_.findChild<QTextBrowser*>("Mouse and keys")->toPlainText().toStdString(),
              HasSubstr("F5\nRegister"));
}

}  // namespace
}  // namespace rayfit::gui
