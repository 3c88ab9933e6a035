#include "gui/forms/phantom_dialog.h"

#include "core/io/formats/calibration_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/pixels/writers.h"
#include "tests/core/phantom_pictures.h"
#include "tests/gui/window_fixture.h"

namespace rayfit::gui {
namespace {

class Calibrating : public Window {
 protected:
  void show(PhantomDialog& dialog, const Image& picture) {
    Outputs outputs("test");
    write_meta_image(outputs, file("phantom.mha"), picture);
    static_cast<void>(outputs.commit(""));
    dialog.show();
    type(dialog, "Image", folder_.filePath("phantom.mha"));
  }

  /// Whether the fit can be saved, once it is done.
  static bool fits(const PhantomDialog& dialog) {
    EXPECT_TRUE(eventually([&] { return dialog.findChild<QLabel*>("message")->text() != "Fitting…"; }));
    return save_button(dialog)->isEnabled();
  }

  static QPushButton* save_button(const QDialog& dialog) {
    return dialog.findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Save);
  }

  void save_offered(const PhantomDialog& dialog) {
    on_dialog<QFileDialog>([](QDialog& question) { question.accept(); });
    save_button(dialog)->click();
  }
};

TEST_F(Calibrating, APlateGivesADistortionAndABlankDoesNot) {
  PhantomDialog dialog(PhantomDialog::Phantom::plate, std::nullopt, window_.workspace().jobs, &window_);
  show(dialog, Image(64, 64, 900));
  EXPECT_FALSE(fits(dialog));
  show(dialog, plate_picture({}));
  ASSERT_TRUE(fits(dialog));
  save_offered(dialog);
  EXPECT_GT(read_distortion(dialog.written()).coefficients().norm(), 0.005);
}

TEST_F(Calibrating, FourClicksOnACubeGiveItsCamera) {
  const CubeShot shot({12, 20, 5});
  std::string framespec = "x,y,z\n";
  for (const Vec3& bead : shot.beads) framespec += fmt::format("{}\n", fmt::join(bead / 10, ","));
  write_file(file("cube.csv"), framespec);
  PhantomDialog dialog(PhantomDialog::Phantom::cube, std::nullopt, window_.workspace().jobs, &window_);
  show(dialog, shot.image);
  type(dialog, "Framespec", folder_.filePath("cube.csv"));
  choose(dialog, "Length unit", "cm");
  auto* picture = dialog.findChild<QLabel*>("phantom");
  int count = 0;
  for (const auto& [bead, pixel] : shot.clicks) {
    type(dialog, fmt::format("Bead {}", ++count).c_str(), QString::number(bead + 1));
    EXPECT_FALSE(fits(dialog));
    QTest::mouseClick(picture, Qt::LeftButton, {},
                      (QPointF(pixel.x(), pixel.y()) * picture->width() / shot.image.width).toPoint());
  }
  ASSERT_TRUE(fits(dialog));
  save_offered(dialog);
  EXPECT_LT(shot.error_of(parse_calibration(read_text(dialog.written()), {})({800, 800}).camera), 0.3);
}

}  // namespace
}  // namespace rayfit::gui
