#pragma once

#include <QDialog>
#include <QLabel>
#include <QProgressBar>

#include "core/workflow/treatment/commissioning.h"
#include "gui/document/worker.h"
#include "gui/forms/form.h"

namespace rayfit::gui {

/// Runs a job that takes a planning system's export and ends in a page, beside whatever case is open.
class TreatmentDialog : public QDialog {
 public:
  enum class Job { motion, days, commissioning };

  TreatmentDialog(Job job, std::string device, QWidget* parent);

 private:
  /// What the fields hold.
  struct Fields {
    CommissioningRequest request;  ///< whose export, folder and case serve all jobs
    RadiotherapyEntry treatment;
    std::string fraction;
    bool leaves_out_markers = false;
  };
  struct Ending {
    std::string conclusion;
    bool is_good = false;
    Path page;
    Warnings warnings;
  };

  void add_fields();
  void start();
  /// On the worker's thread.
  Ending run(const Fields& fields, const std::stop_token& stop);
  void show_count(std::size_t done, std::size_t total);
  void say(const QString& text, bool is_good);

  Job job_;
  std::string device_;
  Fields fields_;
  Path page_;
  Form* form_ = new Form;
  QProgressBar* bar_ = new QProgressBar;
  QLabel* message_ = new QLabel;
  QPushButton* start_ = plain_button("Start", [this] { worker_.is_busy() ? worker_.stop() : start(); });
  QPushButton* open_;
  Worker worker_;  ///< last, so that it ends before what it uses
};

}  // namespace rayfit::gui
