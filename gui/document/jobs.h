#pragma once

#include "core/registration/engine.h"
#include "core/results/exports.h"
#include "core/workflow/studies/samples.h"
#include "core/workflow/track/kinematics_job.h"
#include "gui/document/document.h"
#include "gui/document/reader.h"
#include "gui/document/worker.h"

namespace rayfit::gui {

enum class Tracking {
  whole,    ///< both ways, as the command line does
  forward,  ///< from the frame on show
  backward,
  re_track,  ///< both ways from the frame on show, until it meets the earlier poses
};

struct ResultExports {
  Exports files;
  Path location;  ///< may be empty
};

/// Does a document's slow work on other threads: reading, registering, tracking and exporting.
class Jobs : public QObject {
  Q_OBJECT

 public:
  using OnRead = std::function<void(std::shared_ptr<const Contents> contents, const Diagnostic& refusal)>;

  Jobs(Document& document, std::string device);

  /// A case, a result or an Autoscoper trial. The document changes only once it has been read; `on_read` is then
  /// called.
  void open(const Path& file, std::function<void()> on_read);
  /// The same for a sample, which may first have to be made within `folder`.
  void open(Sample sample, const Path& folder, std::function<void()> on_read);
  /// Does work that leaves the document alone. `on_done` gets the cause if it threw.
  void do_aside(std::function<void()> work, std::function<void(const Diagnostic& refusal)> on_done);
  /// Reads a case without opening it. `on_read` gets its contents, or else null and the cause.
  void try_out(const Case& input, OnRead on_read);
  /// Reads the draft, and makes it the document's case.
  void revise(const Draft& draft);
  /// The chosen objects, from the present poses or, with `from_nowhere`, as if there were none.
  void register_poses(bool from_nowhere);
  void track(Tracking kind);
  void import_poses(const Path& file);
  /// Writes the document's finding, with `input` as its case, and with a `location` if that has a file. `open_file` is
  /// the case's own.
  void write(const ResultExports& exports, const Case& input, const Path& open_file,
             std::function<void(const Warnings&)> on_written);
  /// The same for its track.
  void write(const TrackExport& exports, const Case& input);

  /// Tells the news, with the warnings after it.
  void tell(const std::string& news, const Warnings& warnings = {});
  void stop() { runner_.stop(); }

  /// Empty when idle.
  [[nodiscard]] QString activity() const { return is_running() ? activity_ : fetcher_.is_busy() ? "Reading" : ""; }
  /// How much of it is done, from 0 to 1; none if that cannot be told.
  [[nodiscard]] std::optional<double> share_done() const { return is_running() ? share_done_ : std::nullopt; }
  /// The engine is at work, and the document must be left alone.
  [[nodiscard]] bool is_running() const { return runner_.is_busy(); }
  [[nodiscard]] const std::string& device_name() const { return device_name_; }
  [[nodiscard]] const QString& hardware() const { return hardware_; }
  [[nodiscard]] const std::vector<Step>& live_steps() const { return live_steps_; }

 Q_SIGNALS:
  void progressed();
  void failed(const QString& cause);
  /// Of something that went well, or needs no answer.
  void told(const QString& news);

 private:
  void run(const QString& activity, Worker::Job job);
  /// On the runner's thread.
  void read_and_open(const Path& file, const std::function<void()>& on_read, const std::stop_token& stop);
  void end_run();
  void fail(const Diagnostic& cause);
  void read_again();
  void show_step(const Step& step);
  void show_frame(int frame, const TrackFrame& points);
  /// For a job: the document's contents as the files are now. The document gets them too.
  [[nodiscard]] std::function<std::shared_ptr<const Contents>()> present_contents();
  Engine& engine();

  Document& document_;
  QString activity_;
  std::optional<double> share_done_;
  QString hardware_;
  std::vector<Step> live_steps_;
  Stopwatch since_shown_;

  std::string device_name_;
  std::once_flag has_engine_;
  std::unique_ptr<Device> device_;
  std::optional<Engine> engine_;
  CaseReader reader_;
  // Last, so that they end before what they use.
  Worker fetcher_;
  Worker runner_;
};

/// The poses after the first `count` steps of a run that began at `before`.
Poses poses_after(Poses before, std::span<const Step> steps, std::size_t count);

}  // namespace rayfit::gui
