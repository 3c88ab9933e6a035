#include "gui/live/live_window.h"

#include <QScrollArea>
#include <QStandardPaths>

#include "core/case/case_file.h"
#include "gui/document/remedies.h"

namespace rayfit::gui {

LiveWindow::LiveWindow(std::optional<Case> open, const std::string& device, QWidget* parent)
    : QDialog(parent, Qt::Window),
      open_(std::move(open)),
      engine_(engine_on_demand(device)),
      button_(plain_button("Start", [this] { server_.joinable() ? void(server_.request_stop()) : start(); })) {
  setWindowTitle("Follow a stream");
  resize(1240, 690);
  add_fields();
  button_->setObjectName("start");
  log_->setObjectName("log");
  log_->setReadOnly(true);
  log_->setMaximumBlockCount(500);
  auto* fields = new QScrollArea;
  fields->setWidget(form_);
  fields->setWidgetResizable(true);
  fields->setFrameShape(QFrame::NoFrame);
  fields->setFixedWidth(390);
  log_->setFixedSize(fields->width(), 130);
  auto* grid = new QGridLayout(this);
  grid->addWidget(fields, 0, 0);
  grid->addWidget(button_, 1, 0);
  grid->addWidget(log_, 2, 0);
  grid->addWidget(pane_, 0, 1, 3, 1);
  grid->setColumnStretch(1, 1);
}

void LiveWindow::add_fields() {
  const auto path = [this](const QString& label, Path& value, Form::Picks picks, const QString& if_empty) {
    form_->file(
        label, std::nullopt,
        [&value](const std::optional<Source>& file) {
          value = file ? absolute(file->path()).lexically_normal() : Path();
        },
        picks, if_empty);
  };
  path("Case", file_, Form::Picks::file, open_ ? "the open one" : "none");
  path("Answers", request_.folder, Form::Picks::folder, "a new folder in Documents");
  form_->heading("OpenIGTLink");
  form_->whole(
      "Port", std::nullopt,
      [this](const std::optional<int>& port) { request_.addresses.port = port.value_or(igtl::kUsualPort); },
      QString::number(igtl::kUsualPort));
  form_->text(
      "Listen on", "",
      [this](const std::string& address) {
        request_.addresses.listen = address.empty() ? igtl::Addresses().listen : address;
      },
      "this machine alone");
  form_->text("Connect to", request_.addresses.connect, "no server");
  form_->tick("Ignore checksums", false, [this](bool ignores) { request_.ignores_checksums = ignores; });
  form_->heading("Frames from files");
  path("Watched folder", request_.watched, Form::Picks::folder, "none");
  form_->number("Replay at", frame_rate_hz_, "Hz", "the frames' own rate");
  form_->tick("Repeat the replay", false, [this](bool repeats) { request_.repeats = repeats; });
  form_->heading("Tolerance");
  form_->offer("Reference", request_.tolerance.reference, "the plan, if any")->addItems({"", "first", "initial"});
  form_->number("Translation", request_.tolerance.mm, "mm", "2, if there is a reference");
  form_->number("Rotation", request_.tolerance.degrees, "°", "1, if there is a reference");
}

void LiveWindow::post(std::function<void()> work) {
  QMetaObject::invokeMethod(this, std::move(work), Qt::QueuedConnection);
}

ServeRequest LiveWindow::reporting_request(const Case& input) {
  ServeRequest request = request_;
  request.folder =
      request.folder.empty()
          ? new_stream_folder(QStandardPaths::writableLocation(QStandardPaths::DocumentsLocation).toStdString())
          : request.folder;
  const auto log = [this](const QString& line) { post([this, line] { log_->appendPlainText(line); }); };
  request.on_listening = [this, log, input](const std::string& place, const Path& table) {
    post([this, input] { pane_->begin(input); });
    log(text_of(fmt::format("Listening on {}. The answers also go into {}.", place, table.string())));
  };
  request.on_warning = [log, input](const Diagnostic& warning) { log(worded(warning, input)); };
  request.on_answer = [this, log, told = std::set<std::string>()](Answer answer) mutable {
    for (const std::string& assumption : answer.findings.assumptions) {
      if (told.insert(assumption).second) log(text_of(fmt::format("Assumed: {}.", assumption)));
    }
    for (const std::string& line : crossings_of(answer)) log(text_of(line));
    answer.views.clear();
    post([this, answer = std::move(answer)] { pane_->show_answer(answer); });
  };
  request.on_overlays = [this](const std::vector<ColourImage>& overlays) {
    if (is_painting_.exchange(true)) return;
    post([this, overlays] {
      pane_->show_overlays(overlays);
      is_painting_ = false;
    });
  };
  return request;
}

void LiveWindow::start() {
  Case input;
  try {
    if (!form_->fault().isEmpty()) throw InputError(form_->fault().toStdString());
    if (file_.empty() && !open_) throw InputError("Choose a case.");
    input = file_.empty() ? open_.value() : read_case(file_);
  } catch (const InputError& error) {
    return log_->appendPlainText(worded(diagnostic_of(error)));
  }
  if (frame_rate_hz_) input.trial.frame_rate_hz = frame_rate_hz_;
  form_->setEnabled(false);
  button_->setText("Stop");
  server_ = std::jthread([this, input, request = reporting_request(input)](const std::stop_token& stop) {
    QString cause = "The stream has ended.";
    try {
      run_serve_job(input, request, volumes_, engine_(), stop);
    } catch (const std::exception& error) {
      cause = worded(diagnostic_of(error), input);
    }
    post([this, cause] { end(cause); });
  });
}

void LiveWindow::end(const QString& cause) {
  server_ = {};
  log_->appendPlainText(cause);
  form_->setEnabled(true);
  button_->setText("Start");
}

void LiveWindow::reject() {
  server_ = {};
  QDialog::reject();
}

}  // namespace rayfit::gui
