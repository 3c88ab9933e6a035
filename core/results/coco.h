#pragma once

#include <map>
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

/// Training code takes an id for a class, so a label's must not depend on which others are there.
class CocoCategories {
 public:
  /// Each returns its id. The last two follow the highest so far.
  std::int64_t add(std::int64_t id, const std::string& name, const Json& more);
  std::int64_t add_tool() { return add(next_id(), "tool", Json::object()); }
  std::int64_t add_landmarks(const std::vector<std::string>& names);

  [[nodiscard]] Json json() const;

 private:
  [[nodiscard]] std::int64_t next_id() const { return all_.empty() ? 1 : all_.rbegin()->first + 1; }

  std::map<std::int64_t, Json> all_;
};

/// A mask or keypoints, with their place in the file.
Json coco_annotation(const Json& shape, std::int64_t id, int image, std::int64_t category);

}  // namespace rayfit
