#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace rayfit {

/// Hands out blocks of memory that is slow to get, such as a GPU's, from a few large slabs. It never touches the
/// memory itself. Any thread may use it, and it must outlive its blocks.
class BlockPool {
 public:
  using Slab = std::shared_ptr<std::byte>;
  static constexpr std::size_t kAlignment = 256;

  struct GiveBack {
    BlockPool* pool;
    std::size_t bytes;
    void operator()(std::byte* block) const { pool->give_back(block, bytes); }
  };
  using Block = std::unique_ptr<std::byte, GiveBack>;

  /// The first slab is taken at once. A block larger than `slab_bytes` gets a slab of its own, which goes with it.
  BlockPool(std::size_t slab_bytes, std::function<Slab(std::size_t bytes)> take_slab);

  Block take(std::size_t bytes);

 private:
  std::byte* add_slab(std::size_t bytes);
  void give_back(std::byte* block, std::size_t bytes);

  std::size_t slab_bytes_;
  std::function<Slab(std::size_t)> take_slab_;
  std::mutex mutex_;
  std::map<std::byte*, Slab> slabs_;
  std::map<std::byte*, std::size_t> gaps_;
};

}  // namespace rayfit
