#include "gui/forms/treatment_dialog.h"
#include "tests/gui/window_fixture.h"

namespace rayfit::gui {
namespace {

class Physicist : public Window {
 protected:
  /// What the dialog says once it has run on this export.
  std::string said_by(const char* action, const QString& name) {
    trigger(action);
    auto& dialog = *window_.findChildren<QDialog*>().back();
    type(dialog, "Export", folder_.filePath("exports/" + name));
    type(dialog, "Output folder", folder_.filePath(name));
    auto* button = dialog.findChild<QPushButton*>("Start");
    button->click();
    EXPECT_TRUE(eventually([&] { return button->text() == "Start"; }));
    if (qEnvironmentVariableIsSet("SHOT")) dialog.grab().save(qEnvironmentVariable("SHOT") + name + ".png");
    const std::string said = dialog.findChild<QLabel*>("message")->text().toStdString();
    dialog.close();
    return said;
  }
};

TEST_F(Physicist, FollowsSeedsAnArcAndAMonthAndChoosesAFraction) {
  if (std::string_view(RAYFIT_TEST_PYTHON).empty()) GTEST_SKIP() << "scripts/test gives this the Python that it needs";
  qputenv("PATH", QApplication::applicationDirPath().toUtf8() + ":" + qgetenv("PATH"));
  ASSERT_EQ(QProcess::execute(RAYFIT_TEST_PYTHON,
                              {RAYFIT_EXAMPLES "/make_treatment.py",
                               (sample_case().parent_path() / "pelvis.nii.gz").c_str(), folder_.filePath("exports")}),
            0);
  EXPECT_THAT(said_by("Motion during a fraction", "arc"), HasSubstr("LEFT the tolerance of 2 mm at 08:20:36"));
  EXPECT_THAT(said_by("Check many days", "month"), StartsWith("8 of 8 set-ups are trusted, and 1 of those"));
  EXPECT_THAT(said_by("Commissioning", "phantom"), HasSubstr("checks are within"));

  in_case_dialog([](CaseDialog&) {});
  drop({file("exports/seeds/plan.dcm")});
  trigger("Register");
  settle();
  EXPECT_THAT(verdict(), testing::AllOf(StartsWith("Outside the tolerance: CT\nThe match of CT is trusted"),
                                        HasSubstr("marker 3")));
  EXPECT_THAT(window_.findChild<QLabel*>("patient")->text().toStdString(),
              testing::AllOf(HasSubstr(", ID "), HasSubstr("imaged 20")));
  if (qEnvironmentVariableIsSet("SHOT")) window_.grab().save(qEnvironmentVariable("SHOT") + "seeds.png");

  Draft draft;
  draft.take({file("exports/month")});
  ASSERT_EQ(draft.fractions.size(), 8U);
  draft.take_fraction(std::string(draft.fractions[4].first));
  EXPECT_THAT(draft.input.views.at(0).image.value().path().string(), HasSubstr("day18"));
}

}  // namespace
}  // namespace rayfit::gui
