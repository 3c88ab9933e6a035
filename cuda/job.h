#pragma once

#include <algorithm>
#include <span>

#include "cuda/context.h"

namespace rayfit::cuda {

/// Copies and launches on one stream, with the memory that they use. A job that is dropped waits for them first, so the
/// GPU never writes to memory that has gone. Its calls need a `DeviceScope`, but for `wait` and the destructor.
class Job {
 public:
  explicit Job(Context& context);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] cudaStream_t stream() const { return slot_.stream; }
  [[nodiscard]] unsigned* arrivals() const { return reinterpret_cast<unsigned*>(slot_.arrivals.get()); }

  template <class T>
  T* scratch(std::size_t count) {
    return reinterpret_cast<T*>(blocks_.emplace_back(context_.device_memory().take(count * sizeof(T))).get());
  }
  template <class T>
  std::span<T> pinned(std::size_t count) {
    return {reinterpret_cast<T*>(blocks_.emplace_back(context_.pinned_memory().take(count * sizeof(T))).get()), count};
  }
  /// Pinned memory that kernels write straight into. It may be read once `wait` has returned.
  template <class T>
  std::span<T> results(std::size_t count) {
    context_.count_to_host(count * sizeof(T));
    return pinned<T>(count);
  }
  /// Keeps something that the work uses for as long as the job lives.
  void hold(std::shared_ptr<const void> owner) { held_.push_back(std::move(owner)); }

  void copy_to_device(void* to, std::span<const std::byte> pinned);
  void copy_to_host(std::span<std::byte> pinned, const void* from);
  void mark(const char* name) { context_.mark(slot_, name); }

  /// Closes the work. `wait` does so if need be.
  void end();
  void wait();

 private:
  Context& context_;
  StreamSlot slot_;
  std::vector<BlockPool::Block> blocks_;
  std::vector<std::shared_ptr<const void>> held_;
  bool has_ended_ = false;
  bool is_done_ = false;
};

/// A job's inputs, which go to the device in one copy.
class StagingBuffer {
 public:
  /// `bytes` is the sum of the parts' sizes.
  StagingBuffer(Job& job, std::size_t bytes, std::size_t parts)
      : job_(job), on_host_(job.pinned<std::byte>(bytes + parts * kAlignment)) {
    on_device_ = job.scratch<std::byte>(on_host_.size());
  }

  template <class T>
  struct Part {
    std::span<T> on_host;
    T* on_device;
  };
  template <class T>
  Part<T> add(std::size_t count) {
    const std::size_t offset = reserve(count * sizeof(T));
    return {{reinterpret_cast<T*>(on_host_.data() + offset), count}, reinterpret_cast<T*>(on_device_ + offset)};
  }
  template <class T>
  T* add_copy(std::span<const T> values) {
    const Part<T> part = add<T>(values.size());
    std::ranges::copy(values, part.on_host.begin());
    return part.on_device;
  }
  template <class T>
  T* add_zeros(std::size_t count) {
    const Part<T> part = add<T>(count);
    std::ranges::fill(part.on_host, T{});
    return part.on_device;
  }
  void send() { job_.copy_to_device(on_device_, on_host_.first(used_)); }

 private:
  static constexpr std::size_t kAlignment = 16;

  std::size_t reserve(std::size_t bytes);

  Job& job_;
  std::span<std::byte> on_host_;
  std::byte* on_device_;
  std::size_t used_ = 0;
};

/// Ends the job. The ticket waits for it, and then gives what `collect` returns.
template <class Collect>
auto ticket_for(std::unique_ptr<Job> job, Collect collect) {
  job->end();
  return std::async(std::launch::deferred, [job = std::move(job), collect = std::move(collect)]() mutable {
    job->wait();
    return collect();
  });
}

/// Calls `transfer(job, begin, end)` on pieces of [0, count) and waits for each, on several threads, so that the bus
/// and the cores that fill or empty the pinned memory work at the same time.
void transfer_in_pieces(Context& context, std::size_t count, std::size_t bytes_each,
                        const std::function<void(Job&, std::size_t, std::size_t)>& transfer);

}  // namespace rayfit::cuda
