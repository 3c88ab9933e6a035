#include "gui/forms/treatment_dialog.h"

#include <QDesktopServices>
#include <QUrl>

#include "core/workflow/batch/batch_job.h"
#include "core/workflow/batch/couch_summary.h"
#include "core/workflow/treatment/motion_job.h"
#include "gui/document/remedies.h"
#include "gui/forms/pages.h"

namespace rayfit::gui {

TreatmentDialog::TreatmentDialog(Job job, std::string device, QWidget* parent)
    : QDialog(parent),
      job_(job),
      device_(std::move(device)),
      open_(
          plain_button("Open the page",
                       [this] { QDesktopServices::openUrl(QUrl::fromLocalFile(text_of(absolute(page_).string()))); })),
      worker_([this](const Diagnostic& fault) { say(worded(fault), false); },
              [this] {
                start_->setText("Start");
                form_->setEnabled(true);
                bar_->hide();
              }) {
  setWindowTitle(std::array{"Motion during a fraction", "Check many days", "Commissioning"}[static_cast<int>(job)]);
  setMinimumWidth(620);
  add_fields();
  message_->setObjectName("message");
  message_->setWordWrap(true);
  message_->setTextFormat(Qt::PlainText);
  message_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  start_->setObjectName("Start");
  open_->setEnabled(false);
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  for (QPushButton* button : {start_, open_, plain_button("Close", [this] { close(); })}) buttons->addWidget(button);
  auto* column = new QVBoxLayout(this);
  for (QWidget* widget : std::initializer_list<QWidget*>{form_, bar_, message_}) column->addWidget(widget);
  column->addLayout(buttons);
  bar_->hide();
}

void TreatmentDialog::add_fields() {
  CommissioningRequest& request = fields_.request;
  const auto path = [&](const QString& label, Path& value, Form::Picks picks, const QString& if_empty) {
    form_->file(
        label, std::nullopt, [&value](const std::optional<Source>& given) { value = given.value_or(Source()).path(); },
        picks, if_empty);
  };
  const auto tick = [&](const QString& label, bool& value) {
    form_->tick(label, value, [&value](bool is_on) { value = is_on; });
  };
  path("Export", request.phantom, Form::Picks::folder, "with the CT, the plan and the RT Images");
  if (job_ == Job::motion) form_->text("Fraction", fields_.fraction, "the only one; or its date");
  form_->text("Match on", fields_.treatment.match, "the target's markers, or else the whole CT");
  tick("The bone, and no markers", fields_.leaves_out_markers);
  if (job_ != Job::commissioning) form_->number("Translation tolerance", fields_.treatment.tolerance_mm, "mm");
  if (job_ == Job::days) form_->number("Angle tolerance", fields_.treatment.tolerance_degrees, "°");
  if (job_ != Job::motion) add_expected_fields(*form_, fields_.treatment.expected);
  if (job_ == Job::commissioning) {
    path("Applied shifts", request.applied, Form::Picks::file, "the images' read-outs; or a table");
    path("Ball bearing", request.ball, Form::Picks::folder, "none; or a folder of its images");
    form_->number("Ball's diameter", request.ball_mm, "mm");
    tick("Tolerances for SRS and SBRT", request.is_stereotactic);
  }
  path("Output folder", request.folder, Form::Picks::folder, "");
  tick("A PDF too", request.writes_pdf);
}

void TreatmentDialog::say(const QString& text, bool is_good) {
  message_->setText(text);
  message_->setStyleSheet(is_good ? "" : "color: " + colour_of(Verdict::doubtful).name());
  message_->setMinimumHeight(std::max(0, message_->heightForWidth(message_->width())));
}

void TreatmentDialog::start() {
  if (!form_->fault().isEmpty()) return say(form_->fault(), false);
  if (fields_.request.folder.empty() || (fields_.request.phantom.empty() && fields_.request.ball.empty()))
    return say("Choose the export and an output folder.", false);
  say("", true);
  start_->setText("Stop");
  form_->setEnabled(false);
  open_->setEnabled(false);
  bar_->setRange(0, 0);
  bar_->show();
  worker_.submit([this, fields = fields_](const std::stop_token& stop) {
    worker_.post([this, ending = run(fields, stop)] {
      constexpr std::size_t kMostShown = 4;
      QString text = text_of(ending.conclusion);
      for (const Diagnostic& warning : std::span(ending.warnings).first(std::min(kMostShown, ending.warnings.size())))
        text += "\n" + worded(warning);
      if (ending.warnings.size() > kMostShown)
        text += QString("\nThere are %1 more warnings.").arg(ending.warnings.size() - kMostShown);
      say(text, ending.is_good);
      page_ = ending.page;
      open_->setEnabled(exists(page_));
    });
  });
}

void TreatmentDialog::show_count(std::size_t done, std::size_t total) {
  worker_.post([this, done, total] {
    bar_->setRange(0, static_cast<int>(total));
    bar_->setValue(static_cast<int>(done));
  });
}

TreatmentDialog::Ending TreatmentDialog::run(const Fields& fields, const std::stop_token& stop) {
  CommissioningRequest request = fields.request;
  request.stop = stop;
  if (!request.phantom.empty()) request.common = {.objects = {{}}, .radiotherapy = fields.treatment};
  if (!request.phantom.empty() && fields.leaves_out_markers) request.common.objects[0].markers = {.are_left_out = true};
  const EngineSource engine = engine_on_demand(device_);
  if (job_ == Job::commissioning) {
    const Commissioning done = run_commissioning_job(request, engine);
    return {done.conclusion(), done.state() == CheckState::passed, request.folder / "commissioning.html",
            done.findings.warnings};
  }
  if (job_ == Job::motion) {
    const TargetMotion motion =
        run_motion_job({request.phantom, fields.fraction, request.common, request.folder, request.writes_pdf, false,
                        stop, [this](std::size_t done, std::size_t total) { show_count(done, total); }},
                       engine);
    return {motion.conclusion(), motion.are_all_trusted() && !motion.first_outside(), request.folder / "motion.html",
            motion.findings.warnings};
  }
  Ending ending{.page = request.folder / "index.html"};
  BatchRequest days{.sources = {request.phantom},
                    .folder = request.folder,
                    .reports = true,
                    .remedies = &remedies(),
                    .stop = stop,
                    .common = request.common,
                    .writes_pdf = request.writes_pdf};
  days.on_case = [this, done = std::size_t{0}](const CaseStatus&, bool, std::size_t total) mutable {
    show_count(++done, total);
  };
  days.on_warnings = [&](const Warnings& more) {
    ending.warnings.insert(ending.warnings.end(), more.begin(), more.end());
  };
  const std::vector<CaseStatus> all = run_batch_job(days, engine).statuses;
  const auto trusted = std::ranges::count(all, "trusted", &CaseStatus::status);
  const auto outside = std::ranges::count_if(all, is_out_of_tolerance);
  ending.conclusion = fmt::format("{} of {} set-ups are trusted, and {} of those are outside their tolerance.", trusted,
                                  all.size(), outside);
  ending.is_good = trusted == std::ssize(all) && outside == 0;
  return ending;
}

}  // namespace rayfit::gui
