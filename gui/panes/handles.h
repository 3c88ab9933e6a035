#pragma once

#include <QPainter>
#include <optional>

namespace rayfit::gui {

enum class Grip { shift, turn, tilt, tilt_sideways, tilt_upwards };

/// A ring that turns an object in the image's plane, with four knobs that tilt it.
class Handles {
 public:
  static constexpr double kRadius = 64;

  explicit Handles(const QPointF& centre) : centre_(centre) {}

  /// `Grip::shift` away from them all.
  [[nodiscard]] Grip grip_at(const QPointF& position) const;
  void draw(QPainter& painter, Grip lit) const;

 private:
  QPointF centre_;
};

}  // namespace rayfit::gui
