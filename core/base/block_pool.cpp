#include "core/base/block_pool.h"

#include <algorithm>

namespace rayfit {

BlockPool::BlockPool(std::size_t slab_bytes, std::function<Slab(std::size_t)> take_slab)
    : slab_bytes_(slab_bytes), take_slab_(std::move(take_slab)) {
  if (slab_bytes_ > 0) gaps_[add_slab(slab_bytes_)] = slab_bytes_;
}

std::byte* BlockPool::add_slab(std::size_t bytes) {
  const Slab slab = take_slab_(bytes);
  slabs_[slab.get()] = slab;
  return slab.get();
}

BlockPool::Block BlockPool::take(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  const std::scoped_lock lock(mutex_);
  if (bytes > slab_bytes_) return {add_slab(bytes), {this, bytes}};
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  auto gap = std::ranges::find_if(gaps_, [&](const auto& found) { return found.second >= bytes; });
  if (gap == gaps_.end()) gap = gaps_.emplace(add_slab(slab_bytes_), slab_bytes_).first;
  gap->second -= bytes;
  std::byte* block = gap->first + gap->second;
  if (gap->second == 0) gaps_.erase(gap);
  return {block, {this, bytes}};
}

void BlockPool::give_back(std::byte* block, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > slab_bytes_) {
    slabs_.erase(block);
    return;
  }
  const auto join_with_next = [&](auto gap) {
    const auto next = std::next(gap);
    // Two slabs may lie end to end, but no block may span them.
    if (next == gaps_.end() || gap->first + gap->second != next->first || slabs_.contains(next->first)) return;
    gap->second += next->second;
    gaps_.erase(next);
  };
  const auto gap = gaps_.emplace(block, bytes).first;
  join_with_next(gap);
  if (gap != gaps_.begin()) join_with_next(std::prev(gap));
}

}  // namespace rayfit
