#include "core/workflow/live/pairing.h"

namespace rayfit {

std::optional<StreamFrame> Pairing::add(std::size_t view, const std::string& key, double time, StreamImage image) {
  constexpr std::size_t kMostWaiting = 4;
  if (names_.size() > 1 && key == last_key_)
    throw Refusal(
        {Code::images_not_paired,
         fmt::format("An image of '{}' was refused: it has the time or the number of the last frame.", names_[view])});
  std::deque<Waiting>& own = waiting_[view];
  std::erase_if(own, [&](const Waiting& other) { return other.key == key; });
  own.push_back({key, std::move(image)});
  const auto has_key = [&](const std::deque<Waiting>& images) {
    return std::ranges::count(images, key, &Waiting::key) > 0;
  };
  if (const auto lacking = std::ranges::find_if_not(waiting_, has_key); lacking != waiting_.end()) {
    if (own.size() <= kMostWaiting) return std::nullopt;
    own.pop_front();
    on_warning_(
        {Code::images_not_paired, fmt::format("Images of '{}' are dropped, as none of '{}' has their time or number.",
                                              names_[view], names_[lacking - waiting_.begin()])});
    return std::nullopt;
  }
  last_key_ = key;
  std::vector<StreamImage> images;
  for (std::deque<Waiting>& all : waiting_) {
    const auto found = std::ranges::find(all, key, &Waiting::key);
    images.push_back(std::move(found->image));
    all.erase(all.begin(), found + 1);
  }
  return StreamFrame{time, std::move(images)};
}

}  // namespace rayfit
