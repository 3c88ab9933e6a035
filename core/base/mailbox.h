#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace rayfit {

/// Holds the newest item for one thread that may be slower than those that bring them.
template <class Item>
class Mailbox {
 public:
  /// It takes the place of one that is still waiting.
  void put(Item item) {
    std::optional<Item> older(std::move(item));  // freed once the lock is gone
    const std::scoped_lock lock(mutex_);
    item_.swap(older);
    wake_.notify_one();
  }

  /// No more will come.
  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    wake_.notify_one();
  }

  [[nodiscard]] bool has_item() const {
    const std::scoped_lock lock(mutex_);
    return item_.has_value();
  }

  /// Waits for one. None once it is closed and empty, or on a stop.
  std::optional<Item> take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [&] { return item_ || is_closed_; });
    return stop.stop_requested() ? std::nullopt : std::exchange(item_, std::nullopt);
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::optional<Item> item_;
  bool is_closed_ = false;
};

/// Returns false, and early, on a stop.
inline bool pause_for(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace rayfit
