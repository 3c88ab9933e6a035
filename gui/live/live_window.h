#pragma once

#include <QDialog>
#include <QPlainTextEdit>
#include <thread>

#include "core/workflow/live/serve_job.h"
#include "gui/forms/form.h"
#include "gui/live/live_pane.h"

namespace rayfit::gui {

/// Sets a stream up, runs it as `rayfit serve` does, and shows it.
class LiveWindow : public QDialog {
 public:
  /// The `open` case is followed unless a file is chosen.
  LiveWindow(std::optional<Case> open, const std::string& device, QWidget* parent);

  void reject() override;

 protected:
  /// A stray Escape must not end a stream.
  // NOLINTNEXTLINE(bugprone-parent-virtual-call)
  void keyPressEvent(QKeyEvent* event) override { QWidget::keyPressEvent(event); }

 private:
  void add_fields();
  void start();
  [[nodiscard]] ServeRequest reporting_request(const Case& input);
  void end(const QString& cause);
  void post(std::function<void()> work);

  std::optional<Case> open_;
  Path file_;
  ServeRequest request_;
  std::optional<double> frame_rate_hz_;
  EngineSource engine_;
  VolumeCache volumes_;
  Form* form_ = new Form;
  QPushButton* button_;
  QPlainTextEdit* log_ = new QPlainTextEdit;
  LivePane* pane_ = new LivePane;
  std::atomic<bool> is_painting_ = false;
  std::jthread server_;  ///< last, so that it ends before what it uses
};

}  // namespace rayfit::gui
