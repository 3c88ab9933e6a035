#include "core/registration/focused_scene.h"

#include "core/base/filters.h"

namespace rayfit {
namespace {

Window window_around(const Image& mask) {
  Eigen::AlignedBox2i box;
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      if (mask(x, y) > 0) box.extend(Eigen::Vector2i(x, y));
    }
  }
  const Eigen::AlignedBox2i whole(Eigen::Vector2i::Zero(), Eigen::Vector2i(mask.width - 1, mask.height - 1));
  const int border = 4 + box.sizes().maxCoeff() / 16;
  box = whole.intersection({box.min().array() - border, box.max().array() + border});
  return {box.min().x(), box.min().y(), box.sizes().x() + 1, box.sizes().y() + 1};
}

}  // namespace

FocusedScene::FocusedScene(const Scene& whole) : scene_(whole) {
  if (whole.objects.empty() || !whole.objects[0].focus) return;
  for (View& view : scene_.views) {
    stored_sizes_.push_back({view.camera.width(), view.camera.height()});
    const Window part = parts_.emplace_back(view.mask ? window_around(*view.mask)
                                                      : Window{0, 0, view.camera.width(), view.camera.height()});
    view.camera = to_part(parts_.size() - 1, view.camera);
    for (std::shared_ptr<const Image>* image : {&view.image, &view.mask}) {
      if (*image) *image = std::make_shared<Image>(crop(**image, part.left, part.top, part.width, part.height));
    }
  }
}

Camera FocusedScene::to_part(std::size_t view, const Camera& stored) const {
  return parts_.empty() ? stored
                        : stored.cropped(parts_[view].left, parts_[view].top, parts_[view].width, parts_[view].height);
}

Camera FocusedScene::to_stored(std::size_t view, const Camera& of_part) const {
  return parts_.empty()
             ? of_part
             : of_part.cropped(-parts_[view].left, -parts_[view].top, stored_sizes_[view][0], stored_sizes_[view][1]);
}

}  // namespace rayfit
