#pragma once

#include <QTimer>

#include "gui/document/jobs.h"
#include "gui/document/layers.h"

namespace rayfit::gui {

/// Keeps the images of a document's views up to date, on a thread and a device of its own. It draws only the
/// latest state, and coarsely until that has rested if sharp images are slow.
class Display : public QObject {
  Q_OBJECT

 public:
  struct Look {
    Mode mode = Mode::edges;
    bool shows_contours = true;
    bool shows_non_rigid_residual = true;
    bool shows_points = true;
    bool shows_joints = true;
  };

  Display(const Document& document, const Jobs& jobs, std::string device);

  void set_look(const Look& look);
  [[nodiscard]] const Look& look() const { return look_; }
  [[nodiscard]] const std::vector<Image>& xrays() const { return xrays_; }
  [[nodiscard]] const std::vector<Layers>& layers() const { return layers_; }
  [[nodiscard]] bool is_drawing() const { return worker_.is_busy(); }
  [[nodiscard]] bool is_up_to_date() const;

  /// One view of a case that is not open, with its objects' edges.
  void paint_aside(const LayerRequest& request, std::size_t view, std::function<void(const QImage&)> on_painted);

 Q_SIGNALS:
  void xrays_changed();
  void layers_changed();
  void failed(const QString& cause);

 private:
  [[nodiscard]] LayerRequest wanted() const;
  /// Draws now, later or not at all.
  void schedule();
  void draw(bool sharp);
  LayerPainter& painter();

  const Document& document_;
  const Jobs& jobs_;
  Look look_;
  LayerRequest drawn_;
  bool is_sharp_ = true;
  bool has_sharp_xrays_ = false;
  bool has_failed_ = false;
  Stopwatch since_drawn_;
  double last_seconds_ = 0;
  double sharp_seconds_ = 1;
  std::vector<Image> xrays_;
  std::vector<Layers> layers_;
  QTimer rest_;
  QTimer sharpener_;

  std::string device_name_;
  std::optional<LayerPainter> painter_;  ///< for the worker's thread only
  Worker worker_;
};

/// With `window` of the values spread from black to white about `level`.
QImage shaded(const Image& xray, double level, double window);

}  // namespace rayfit::gui
