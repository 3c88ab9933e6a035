#include "core/workflow/live/pairing.h"

namespace rayfit {

std::optional<StreamFrame> Pairing::add(std::size_t view, KeyedImage image) {
  constexpr std::size_t kMostWaiting = 4;
  constexpr double kMomentSeconds = 2;
  Queue& own = views_[view];
  if (names_.size() > 1 && (image.key == last_key_ || std::ranges::count(own.waiting, image.key, &Waiting::key) > 0))
    throw Refusal(
        {Code::images_not_paired,
         fmt::format("An image of '{}' was refused: it has the time or the number of the last frame.", names_[view])});
  const double period = image.exposed ? *image.exposed - std::exchange(own.last_exposed, *image.exposed) : 0;
  const Waiting& added = own.waiting.emplace_back(Waiting{std::move(image), std::min(kMomentSeconds, period / 4)});
  const auto apart = [&](const Waiting& other) {
    return other.key == added.key           ? 0
           : other.exposed && added.exposed ? std::abs(*other.exposed - *added.exposed)
                                            : HUGE_VAL;
  };
  std::vector<std::deque<Waiting>::iterator> partners;
  double seconds_apart = 0;
  for (Queue& queue : views_) {
    const auto nearest = std::ranges::min_element(queue.waiting, {}, apart);
    if (nearest == queue.waiting.end() ||
        apart(*nearest) > std::max(0.0, std::min(nearest->slack_seconds, added.slack_seconds)))
      break;
    partners.push_back(nearest);
    seconds_apart = std::max(seconds_apart, apart(*nearest));
  }
  if (partners.size() < views_.size()) {
    const bool is_full = own.waiting.size() > kMostWaiting;
    if (is_full) own.waiting.pop_front();
    if (is_full || !views_[partners.size()].waiting.empty())
      on_warning_({Code::images_not_paired,
                   fmt::format("Images are dropped, as those of '{}' and of '{}' differ in their time or number.",
                               names_[view], names_[partners.size()])});
    return std::nullopt;
  }
  last_key_ = added.key;
  StreamFrame frame{.time = added.time, .stamp = added.stamp, .exposed = added.exposed};
  if (seconds_apart > 0)
    frame.assumptions.push_back(fmt::format("nothing moved in the {:.2g} s between the images", seconds_apart));
  std::vector<StreamImage> images;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    images.push_back(std::move(partners[i]->image));
    views_[i].waiting.erase(views_[i].waiting.begin(), partners[i] + 1);
  }
  frame.views = std::move(images);
  return frame;
}

}  // namespace rayfit
