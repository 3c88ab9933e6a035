#include "core/results/coco.h"

#include <algorithm>

#include "core/io/text.h"

namespace rayfit {
namespace {

/// From the fourth on, a run is stored as its difference from the last of its kind. Each letter holds five bits of a
/// signed number, and one that says whether more follow.
std::string run_letters(const std::vector<std::int64_t>& runs) {
  std::string letters;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::int64_t rest = runs[i] - (i > 2 ? runs[i - 2] : 0);
    for (bool is_last = false; !is_last; rest >>= 5) {
      is_last = rest >= -16 && rest < 16;
      letters += static_cast<char>('0' + (rest & 31) + (is_last ? 0 : 32));
    }
  }
  return letters;
}

}  // namespace

Json coco_mask(std::span<const std::uint8_t> mask, int width, int height) {
  Eigen::AlignedBox2i box;
  for (int y = 0; y < height; ++y) {
    const std::string_view row(reinterpret_cast<const char*>(&mask[static_cast<std::size_t>(y) * width]), width);
    if (const std::size_t first = row.find('\1'); first != std::string_view::npos)
      box.extend(Eigen::Vector2i(first, y)).extend(Eigen::Vector2i(row.rfind('\1'), y));
  }
  if (box.isEmpty()) return nullptr;
  // Runs go down the columns, and begin with one of empty pixels.
  std::vector<std::int64_t> runs;
  std::int64_t end = 0;
  std::int64_t area = 0;
  for (int x = box.min().x(); x <= box.max().x(); ++x) {
    for (int y = box.min().y(); y <= box.max().y(); ++y) {
      if (mask[static_cast<std::size_t>(y) * width + x] == 0) continue;
      const std::int64_t at = std::int64_t{x} * height + y;
      if (runs.empty() || at > end) runs.insert(runs.end(), {at - end, 0});
      ++runs.back();
      ++area;
      end = at + 1;
    }
  }
  if (const std::int64_t rest = std::ssize(mask) - end; rest > 0) runs.push_back(rest);
  return {{"bbox", {box.min().x(), box.min().y(), box.sizes().x() + 1, box.sizes().y() + 1}},
          {"area", area},
          {"segmentation", {{"size", {height, width}}, {"counts", run_letters(runs)}}}};
}

Json coco_keypoints(std::span<const Keypoint> points, int width, int height) {
  Json numbers = Json::array();
  int count = 0;
  for (const Keypoint& point : points) {
    const bool is_there = point.visibility != Keypoint::absent;
    for (const double along : point.pixel) numbers.push_back(is_there ? rounded(along, 3) : 0);
    numbers.push_back(static_cast<int>(point.visibility));
    count += is_there ? 1 : 0;
  }
  if (count == 0) return nullptr;
  return {{"bbox", {0, 0, width, height}}, {"area", width * height}, {"num_keypoints", count}, {"keypoints", numbers}};
}

std::int64_t CocoCategories::add(std::int64_t id, const std::string& name, const Json& more) {
  (all_[id] = Json{{"id", id}, {"name", name}}).update(more);
  return id;
}

std::int64_t CocoCategories::add_landmarks(const std::vector<std::string>& names) {
  return add(next_id(), "landmarks", {{"keypoints", names}, {"skeleton", Json::array()}});
}

Json CocoCategories::json() const {
  Json all = Json::array();
  for (const auto& [id, category] : all_) all.push_back(category);
  return all;
}

Json coco_annotation(const Json& shape, std::int64_t id, int image, std::int64_t category) {
  Json annotation{{"id", id}, {"image_id", image}, {"category_id", category}, {"iscrowd", 0}};
  annotation.update(shape);
  return annotation;
}

}  // namespace rayfit
