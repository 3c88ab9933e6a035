#pragma once

#include <QTimer>

#include "core/base/stopwatch.h"
#include "gui/document/jobs.h"
#include "gui/document/layers.h"

namespace rayfit::gui {

/// Keeps the pictures of a document's views up to date, on a thread and a device of its own. It draws only the
/// latest state, coarsely at first if sharp pictures are slow, and sparingly while the engine runs.
class Display : public QObject {
  Q_OBJECT

 public:
  Display(const Document& document, const Jobs& jobs, std::string device);

  void set_mode(Mode mode);
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] const std::vector<Image>& xrays() const { return xrays_; }
  [[nodiscard]] const std::vector<QImage>& layers() const { return layers_; }
  [[nodiscard]] bool is_up_to_date() const { return !is_stale_ && is_sharp_ && !worker_.is_busy(); }

 Q_SIGNALS:
  void xrays_changed();
  void layers_changed();
  void failed(const QString& cause);

 private:
  void poll();
  [[nodiscard]] std::vector<View> settled_views() const;

  const Document& document_;
  const Jobs& jobs_;
  Mode mode_ = Mode::edges;
  bool is_stale_ = false;
  bool is_sharp_ = true;
  bool has_failed_ = false;
  Stopwatch since_change_;
  Stopwatch since_drawn_;
  double last_seconds_ = 0;
  double sharp_seconds_ = 1;
  std::vector<View> shown_views_;
  std::vector<Image> xrays_;
  std::vector<QImage> layers_;
  QTimer timer_;

  std::string device_name_;
  std::optional<LayerPainter> painter_;  ///< for the worker's thread only
  Worker worker_;
};

}  // namespace rayfit::gui
