#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// What three slices of one volume share.
struct Slicing {
  std::shared_ptr<const Volume> volume;
  Eigen::AlignedBox3d bounds;
  Vec3 cursor = Vec3::Zero();
  Vec3 middle = Vec3::Zero();  ///< of the panes
  double zoom = 1;
  double level = 0.5;
  double window = 1;
};

/// The selected object's slice across one axis of its own frame. It repaints its parent when it changes the slicing.
class SlicePane : public QWidget {
 public:
  SlicePane(Workspace& workspace, Slicing& slicing, int normal);

  [[nodiscard]] QPointF place_of(const Vec3& point) const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

 private:
  /// All that the image depends on.
  using ImageKey = std::tuple<std::shared_ptr<const Volume>, std::string, bool, QSize, QTransform, Vec3>;

  [[nodiscard]] const ObjectEntry& entry() const;
  [[nodiscard]] QTransform widget_from_mm() const;
  [[nodiscard]] Vec3 point_at(const QPointF& position) const;
  [[nodiscard]] Image slice_of(const Volume& volume) const;
  [[nodiscard]] QImage image() const;
  void draw_marks(QPainter& painter) const;
  void draw_bearings(QPainter& painter) const;

  Workspace& workspace_;
  Slicing& slicing_;
  int normal_;
  int across_;
  int down_;
  QImage image_;
  ImageKey image_key_;
  QPointF pressed_;
  QPointF last_;
  std::optional<QRectF> drawn_;
};

}  // namespace rayfit::gui
