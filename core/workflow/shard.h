#pragma once

#include <span>
#include <string>
#include <vector>

namespace rayfit {

/// Part `index`, from 0, of `count`.
struct Shard {
  int index = 0;
  int count = 1;

  /// From "K/N"; if that is empty, from a Slurm job array's variables; and otherwise the whole.
  static Shard parse(const std::string& text);

  /// Neighbours stay together, so that a shard reads few CTs.
  template <class Item>
  [[nodiscard]] std::span<const Item> of(const std::vector<Item>& items) const {
    const std::size_t begin = items.size() * index / count;
    return std::span(items).subspan(begin, items.size() * (index + 1) / count - begin);
  }
};

}  // namespace rayfit
