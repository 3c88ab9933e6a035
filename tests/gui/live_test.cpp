#include "core/devices/open_device.h"
#include "core/workflow/studies/simulated_case.h"
#include "gui/live/live_window.h"
#include "tests/gui/window_fixture.h"

namespace rayfit::gui {
namespace {

class Streaming : public Window {
 protected:
  Warnings warnings_;
};

TEST_F(Streaming, AReplayIsShownAndOutsideTheToleranceIsNotGreen) {
  ASSERT_TRUE(write_simulated_case(*open_device("cpu").device,
                                   {.phantom = "femur", .pixels = 128, .motion = {.frames = 6, .step_mm = 2}},
                                   file("film"), warnings_, [](int) { return true; }));
  trigger("Follow a stream");
  auto& live = *window_.findChild<QDialog*>();
  const auto log = [&] { return live.findChild<QPlainTextEdit*>("log")->toPlainText().toStdString(); };
  const auto shown = [&](const char* name) { return live.findChild<QLabel*>(name)->text(); };
  auto* button = live.findChild<QPushButton*>("start");
  button->click();
  EXPECT_THAT(log(), HasSubstr("Choose a case"));

  type(live, "Case", folder_.filePath("film/case.json"));
  type(live, "Answers", folder_.filePath("answers"));
  type(live, "Port", "0");
  type(live, "Replay at", "2");
  type(live, "Translation", "2");
  type(live, "Rotation", "20");
  button->click();
  const QString green = colour_of(Verdict::trusted).name();
  EXPECT_TRUE(eventually(
      [&] { return shown("verdicts").contains("femur is trusted, and within") && shown("verdicts").contains(green); }));
  EXPECT_TRUE(eventually([&] { return shown("verdicts").contains("OUTSIDE") && !shown("verdicts").contains(green); }));
  ASSERT_TRUE(eventually([&] { return button->text() == "Start"; }));
  EXPECT_THAT(log(), HasSubstr("has LEFT"));
  EXPECT_TRUE(shown("delay").contains("Frame 5"));
  const QImage overlays = live.findChild<QWidget*>("overlays")->grab().toImage();
  EXPECT_NE(overlays.pixelColor(overlays.width() / 4, overlays.height() / 2), kBackdrop);
  if (qEnvironmentVariableIsSet("SHOT")) live.grab().save(qEnvironmentVariable("SHOT"));
  EXPECT_TRUE(eventually([&] { return shown("verdicts").contains("femur was"); }));
  EXPECT_TRUE(exists(file("answers/poses.csv")));
}

}  // namespace
}  // namespace rayfit::gui
