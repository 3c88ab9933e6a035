#pragma once

#include "core/base/image.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// A picture whose words are kept apart, so that a page can set them as text in any script.
struct Figure {
  struct Label {
    Vec2 pixel;
    std::string text;
    Rgb colour;
    Vec2 anchor =
        Vec2::Zero();  ///< the point of the text that lies at the pixel: (0, 0) is its top left, (1, 1) its end
  };

  ColourImage canvas;
  std::vector<Label> labels;

  /// Below any label that is there already.
  void add_label_clear(Label label);
  void add_scale_bar(double mm_per_pixel);
  /// The patient's L, R, A, P, H and F at the middle of each edge, from the ways that columns and rows run in LPS.
  void add_orientation(const Vec3& rightwards, const Vec3& downwards);

  /// With the labels drawn in, as ASCII.
  [[nodiscard]] ColourImage flattened() const;
  [[nodiscard]] std::string html(std::string_view caption) const;
};

inline constexpr Rgb kWhite{255, 255, 255};

}  // namespace rayfit
