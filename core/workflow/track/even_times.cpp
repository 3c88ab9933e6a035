#include "core/workflow/track/even_times.h"

#include <algorithm>
#include <map>

namespace rayfit {
namespace {

constexpr int kLongestGap = 10;

/// It stands only if both ends do.
TrackPoint between(const TrackPoint& first, const TrackPoint& last, double share, const Vec3& centre) {
  const std::optional<Rigid> from = first.seen();
  const std::optional<Rigid> to = last.seen();
  if (!from || !to) return {};
  TrackPoint point = first.stands() ? last : first;
  point.pose = motion_about(*from * centre, Vec6(share * step_between(*from, *to, centre))) * *from;
  return point;
}

}  // namespace

Track evenly_timed(const Track& track, const CaseFrames& frames, std::span<const Object> objects) {
  std::vector<int> ticks;
  for (int index = 0; index < track.frames; ++index) ticks.push_back(frames.ticks(index));
  const auto at_tick = [track, ticks, objects, near = std::map<int, TrackFrame>()](int tick) mutable {
    std::erase_if(near, [&](const auto& entry) { return std::abs(entry.first - tick) > kLongestGap; });
    for (auto own = std::ranges::lower_bound(ticks, tick - kLongestGap);
         own != ticks.end() && *own <= tick + kLongestGap; ++own) {
      if (!near.contains(*own)) near[*own] = track.frame(static_cast<int>(own - ticks.begin()));
    }
    TrackFrame frame(objects.size());
    for (std::size_t i = 0; i < frame.size(); ++i) {
      const auto is_tried = [&](const auto& entry) { return entry.second[i].is_tried; };
      const auto next = std::find_if(near.lower_bound(tick), near.end(), is_tried);
      const auto last = std::find_if(std::reverse_iterator(near.upper_bound(tick)), near.rend(), is_tried);
      if (next == near.end() || last == near.rend() || next->first - last->first > kLongestGap) continue;
      frame[i] = next->first == tick ? next->second[i]
                                     : between(last->second[i], next->second[i],
                                               static_cast<double>(tick - last->first) / (next->first - last->first),
                                               objects[i].volume->centre());
    }
    return frame;
  };
  return {ticks.back() + 1, at_tick, track.is_stopped};
}

}  // namespace rayfit
