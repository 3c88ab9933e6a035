#pragma once

#include <span>

#include "core/io/json.h"

// The parts of an annotation file in COCO's layout, which most training code reads.
namespace rayfit {

/// Of a mask by rows, as run lengths, with its box and area. Null if it is empty.
Json coco_mask(std::span<const std::uint8_t> mask, int width, int height);

struct Keypoint {
  enum Visibility { absent, hidden, visible };

  Vec2 pixel = Vec2::Zero();
  Visibility visibility = absent;
};

/// Null if none of them is in the image.
Json coco_keypoints(std::span<const Keypoint> points, int width, int height);

/// Categories count from 1 with no gaps, as training code takes them for classes.
class CocoCategories {
 public:
  /// Each returns its id.
  int add(const std::string& name, const Json& more = Json::object());
  int add_landmarks(const std::vector<std::string>& names);

  [[nodiscard]] const Json& json() const { return all_; }

 private:
  Json all_ = Json::array();
};

/// A mask or keypoints, with their place in the file.
Json coco_annotation(const Json& shape, std::int64_t id, int image, int category);

}  // namespace rayfit
