#pragma once

#include "core/scene/scene.h"
#include "core/screws/screw_body.h"

namespace rayfit {

struct Gradients {
  PixelArray x;
  PixelArray y;

  /// Interpolated; 0 beyond the image.
  [[nodiscard]] Eigen::Vector2f at(const Eigen::Vector2f& pixel) const {
    if (!(pixel.minCoeff() >= 0 && pixel.x() < static_cast<float>(x.rows() - 1) &&
          pixel.y() < static_cast<float>(x.cols() - 1)))
      return {0, 0};
    const Eigen::Vector2i low = pixel.cast<int>();
    const Eigen::Vector2f within = pixel - low.cast<float>();
    const auto of = [&](const PixelArray& plane) {
      const float* above = &plane(low.x(), low.y());
      const float* below = above + plane.rows();
      const float top = above[0] + within.x() * (above[1] - above[0]);
      return top + within.y() * (below[0] + within.x() * (below[1] - below[0]) - top);
    };
    return {of(x), of(y)};
  }
};

/// `gradients_of` loses this many pixels on each side.
inline constexpr int kGradientBorder = 2;

/// Blurred as a `MetalView`'s X-ray is, and times a factor for each pixel.
Gradients gradients_of(const PixelArray& drawn, const cpu::Rows<const float>& factor);
Gradients gradients_of(const PixelArray& drawn);

/// How a path through metal shows in an X-ray. Scatter sets a floor under it, so it saturates.
struct MetalLaw {
  float usual_mm = 1;       ///< a path through a shaft
  float contrast = 1;       ///< of that path
  float saturation = 1.2F;  ///< that path times the metal's opacity

  [[nodiscard]] PixelArray operator()(PixelArray path) const;
};

/// The part of a view that shows some screws, at one resolution.
struct MetalView {
  /// `attenuation` is the view's image, and `region` is in the world.
  MetalView(const View& view, const Image& attenuation, const Eigen::AlignedBox3d& region, double wanted_pixel_mm);

  /// Takes the edges of a DRR, which has the gradients' border, out of the X-ray's.
  void subtract(const PixelArray& drr);

  /// The residual gradient beyond which a pixel counts less: it shows something other than the drawn metal.
  [[nodiscard]] float outlier_scale() const;
  [[nodiscard]] Eigen::AlignedBox2i pixels() const {
    return {Eigen::Vector2i::Zero(), Eigen::Vector2i(camera.width() - 1, camera.height() - 1)};
  }

  Camera camera;
  double pixel_mm = 0;
  Gradients xray;
  PixelArray weight;  ///< 0 where the view is masked, and else 1
  PixelArray gain;  ///< of the drawn gradients: scatter and the body make metal fainter in some places. 0 where masked
  float usual_edge = 0;   ///< the median of the X-ray's gradients
  float strong_edge = 0;  ///< one that only metal and the sharpest bone reach
  float bone_per_mm = 0;  ///< what dense bone adds to the X-ray; 0 unless a DRR has been subtracted
  MetalLaw law;
};

/// The factor that takes drawn gradients to the view's, by weighted regression within about `around_mm` of each pixel.
/// It is `usual` where little is drawn.
PixelArray local_gain(const MetalView& view, const Gradients& drawn, const PixelArray& weight, double around_mm,
                      float usual);

/// About the steepest gradient that `gradients_of` gives a shaft's flank, as a share of its contrast.
inline constexpr float kFlankSlope = 0.3F;

}  // namespace rayfit
