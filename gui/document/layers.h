#pragma once

#include <QImage>
#include <list>

#include "core/objective/pyramid.h"
#include "gui/document/state.h"

namespace rayfit::gui {

enum class Mode { xray, drr, blend, edges, checkerboard, difference, metric };

/// The colour of a rival or a twin.
inline constexpr Rgb kRivalColour{200, 120, 255};

struct DrawnObject {
  std::size_t index = 0;
  std::shared_ptr<const Volume> volume;
  Rigid pose;
  bool is_rival = false;

  bool operator==(const DrawnObject& other) const {
    return index == other.index && volume == other.volume && pose.matrix() == other.pose.matrix() &&
           is_rival == other.is_rival;
  }
};

struct LayerRequest {
  std::shared_ptr<const Contents> contents;
  std::shared_ptr<const Finding> finding;  ///< optional: its views are drawn in place of the contents'
  std::vector<DrawnObject> objects;
  std::set<std::size_t> hidden_views;
  Mode mode = Mode::edges;
  bool shows_contours = true;
  bool shows_non_rigid_residual = true;

  [[nodiscard]] const std::vector<View>& views() const {
    return finding ? finding->views : contents->loaded.scene.views;
  }
  bool operator==(const LayerRequest&) const = default;
};

/// What lies over one X-ray. Each covers its whole field, may be transparent, and may be null.
struct Layers {
  QImage objects;
  QImage marks;  ///< contours, the isocentre and the non-rigid residual
};

/// Draws what is laid over the X-rays. One thread uses it at a time.
class LayerPainter {
 public:
  explicit LayerPainter(std::unique_ptr<Device> device) : device_(std::move(device)) {}

  /// For each view.
  std::vector<Layers> paint(const LayerRequest& request, int longest_side);

 private:
  [[nodiscard]] Placed placed(const DrawnObject& object, const Contents& contents);
  [[nodiscard]] Image draw(const Camera& camera, double pixel_mm, bool is_fine, std::span<const Placed> objects) const;
  [[nodiscard]] std::vector<QImage> paint_metric(const std::vector<View>& views, std::span<const Placed> objects) const;
  [[nodiscard]] QImage paint_tinted(const LayerRequest& request, const View& view, int longest_side);
  [[nodiscard]] QImage paint_grey(Mode mode, const View& view, std::span<const Placed> objects, int longest_side) const;

  std::unique_ptr<Device> device_;
  std::list<Model> models_;
};

/// The X-ray in its own polarity, at most `longest_side` pixels across, scaled so that 0 to 1 shows most of it. Unless
/// it is to stay linear, its greys are partly equalised, or a thick body beside air would be all black.
Image display_xray(const View& view, int longest_side, bool is_linear = false);

QImage qimage_of(const ColourImage& colours);

}  // namespace rayfit::gui
