#pragma once

#include <QDialog>
#include <QLabel>
#include <QPushButton>

#include "core/workflow/studies/phantom_calibration.h"
#include "gui/document/jobs.h"
#include "gui/forms/form.h"

namespace rayfit::gui {

/// Calibrates from an image of a hole plate or a bead cube, shows the residuals, and saves the file.
class PhantomDialog : public QDialog {
 public:
  enum class Phantom { plate, cube };

  /// `distortion` is undone in a cube's image first.
  PhantomDialog(Phantom phantom, const std::optional<Source>& distortion, Jobs& jobs, QWidget* parent);

  [[nodiscard]] const Path& written() const { return written_; }

 protected:
  /// Takes the clicks on the image.
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  static constexpr int kBeads = 4;

  /// What the other thread makes of the fields.
  struct Attempt {
    QImage shown;
    std::optional<PhantomCalibration> made;
  };

  void add_cube_fields();
  void schedule();
  void fit();
  void show_image();
  void save();

  Phantom phantom_;
  Jobs& jobs_;
  Path image_file_;
  int frame_ = 0;
  CubeRequest cube_;
  std::array<std::string, kBeads> bead_names_;
  std::vector<Vec2> clicks_;
  int edits_ = 0;
  Attempt attempt_;
  Path written_;

  QTimer pause_;
  Form* form_;
  QLabel* image_ = new QLabel;
  QLabel* message_ = new QLabel;
  QPushButton* save_ = nullptr;
};

}  // namespace rayfit::gui
