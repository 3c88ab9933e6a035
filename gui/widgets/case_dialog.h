#pragma once

#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QTabWidget>
#include <future>

#include "core/io/dicom/series.h"
#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// Puts a case together from a CT and X-rays. It keeps its entries, so that a refused case can be mended.
class CaseDialog : public QDialog {
 public:
  explicit CaseDialog(QWidget* parent);

  /// A folder or a volume file becomes the CT, and any other file an X-ray.
  void add_paths(const QStringList& paths);

  /// Throws InputError if something is missing.
  [[nodiscard]] Case to_case() const;

 private:
  class ViewForm;

  void set_volume(const QString& path);
  void add_view(const QString& path);
  void show_series();

  QFormLayout* form_ = new QFormLayout;
  QLineEdit* volume_ = new QLineEdit;
  QComboBox* series_ = new QComboBox;
  QWidget* spacing_ = new QWidget;
  QTabWidget* views_ = new QTabWidget;
  std::future<std::vector<Series>> listing_;
  QTimer timer_;
};

}  // namespace rayfit::gui
