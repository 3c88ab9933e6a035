#pragma once

#include "core/registration/outcome.h"
#include "core/scene/scene.h"

namespace rayfit {

/// A scene whose object has a focus, with each view cut down to its mask. Small parts then get fine levels, at no cost
/// for the rest of the image. Any other scene stays as it is.
class FocusedScene {
 public:
  explicit FocusedScene(const Scene& whole);

  [[nodiscard]] const Scene& scene() const { return scene_; }
  /// Between a camera of the stored image and one of the part.
  [[nodiscard]] Camera to_part(std::size_t view, const Camera& stored) const;
  [[nodiscard]] Camera to_stored(std::size_t view, const Camera& of_part) const;

 private:
  Scene scene_;
  std::vector<Window> parts_;
  std::vector<std::array<int, 2>> stored_sizes_;
};

}  // namespace rayfit
