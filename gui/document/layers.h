#pragma once

#include <QImage>
#include <list>

#include "core/objective/pyramid.h"
#include "gui/document/state.h"

namespace rayfit::gui {

enum class Mode { xray, drr, blend, edges, checkerboard, difference, metric };

struct LayerRequest {
  std::shared_ptr<const Contents> contents;
  std::vector<View> views;  ///< with the cameras and polarities that a registration settled on
  Poses poses;
  Mode mode = Mode::edges;
  int longest_side = 0;
};

/// Draws what is laid over the X-rays. One thread uses it at a time.
class LayerPainter {
 public:
  explicit LayerPainter(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  /// A picture for each view, which covers its whole field and may be transparent.
  std::vector<QImage> paint(const LayerRequest& request);

 private:
  [[nodiscard]] Image draw(const Camera& camera, double pixel_mm, bool is_fine, std::span<const Placed> objects) const;
  [[nodiscard]] std::vector<QImage> paint_metric(const std::vector<View>& views, std::span<const Placed> objects) const;
  [[nodiscard]] QImage paint_view(const LayerRequest& request, const View& view, std::span<const Placed> objects) const;

  std::unique_ptr<Device> device_;
  std::list<Model> models_;
};

/// The X-ray with bone bright, at most `longest_side` pixels across, scaled so that 0 to 1 shows most of it.
Image display_xray(const View& view, int longest_side);

}  // namespace rayfit::gui
