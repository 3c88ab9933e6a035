#pragma once

#include <QTimer>

#include "core/io/results/exports.h"
#include "core/registration/engine.h"
#include "gui/document/document.h"
#include "gui/document/worker.h"

namespace rayfit::gui {

/// Does a document's slow work on another thread: reading, registering, tracking and exporting.
class Jobs : public QObject {
  Q_OBJECT

 public:
  Jobs(Document& document, std::string device);

  /// The document changes only once the case has been read. `on_read` is then called, and otherwise `on_refusal`.
  void open(const Case& input, std::function<void()> on_read, std::function<void()> on_refusal = {});
  /// From the present poses or, with `from_nowhere`, as if there were none.
  void register_poses(bool from_nowhere);
  /// From the present frame and poses to one end of the sequence.
  void track(bool forward);
  /// Writes the document's registration, with `input` as its case.
  void write(const Exports& exports, const Case& input, std::function<void()> on_written);
  void stop() { worker_.stop(); }

  /// Empty when idle.
  [[nodiscard]] const QString& activity() const { return activity_; }
  /// The engine is at work, and the document must be left alone.
  [[nodiscard]] bool is_running() const { return is_running_; }
  [[nodiscard]] const QString& hardware() const { return hardware_; }
  [[nodiscard]] const std::vector<Step>& live_steps() const { return live_steps_; }
  [[nodiscard]] const TrackedFrames& live_track() const { return live_track_; }

 Q_SIGNALS:
  void progressed();
  void failed(const QString& cause);

 private:
  void begin(const QString& activity, bool is_running, Worker::Job job);
  void poll();
  void read_again();

  // For the worker's thread only.
  Engine& engine();
  std::shared_ptr<const Contents> read(const Case& input, int frame);

  Document& document_;
  QString activity_;
  QString hardware_;
  bool is_running_ = false;
  std::vector<Step> live_steps_;
  std::size_t steps_shown_ = 0;
  Stopwatch since_steps_shown_;
  TrackedFrames live_track_;
  QTimer timer_;

  std::string device_name_;
  std::unique_ptr<Device> device_;
  std::optional<Engine> engine_;
  VolumeCache volumes_;
  VolumeCache whole_volumes_;
  Worker worker_;  ///< last, so that it ends before what it uses
};

/// The poses after the first `count` steps of a run that began at `before`.
Poses poses_after(Poses before, std::span<const Step> steps, std::size_t count);

}  // namespace rayfit::gui
