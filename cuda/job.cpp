#include "cuda/job.h"

#include <stdexcept>

#include "core/base/parallel.h"

namespace rayfit::cuda {

Job::Job(Context& context) : context_(context), slot_(context.take_slot()) { mark(nullptr); }

Job::~Job() {
  if (!is_done_) {
    const DeviceScope scope(context_.ordinal());
    defer(cudaStreamSynchronize(stream()));
  }
  context_.give_back(std::move(slot_));
}

void Job::copy_to_device(void* to, std::span<const std::byte> pinned) {
  RAYFIT_CUDA_CHECK(cudaMemcpyAsync(to, pinned.data(), pinned.size(), cudaMemcpyHostToDevice, stream()));
  context_.count_to_device(pinned.size());
  mark("upload");
}

void Job::copy_to_host(std::span<std::byte> pinned, const void* from) {
  RAYFIT_CUDA_CHECK(cudaMemcpyAsync(pinned.data(), from, pinned.size(), cudaMemcpyDeviceToHost, stream()));
  context_.count_to_host(pinned.size());
}

void Job::end() {
  if (!std::exchange(has_ended_, true)) RAYFIT_CUDA_CHECK(cudaEventRecord(slot_.done.get(), stream()));
}

void Job::wait() {
  if (is_done_) return;
  const DeviceScope scope(context_.ordinal());
  end();
  RAYFIT_CUDA_CHECK(cudaEventSynchronize(slot_.done.get()));
  is_done_ = true;
}

std::size_t StagingBuffer::reserve(std::size_t bytes) {
  const std::size_t offset = (used_ + kAlignment - 1) / kAlignment * kAlignment;
  if (offset + bytes > on_host_.size()) throw std::logic_error("a job's inputs do not fit their parcel");
  used_ = offset + bytes;
  return offset;
}

void transfer_in_pieces(Context& context, std::size_t count, std::size_t bytes_each,
                        const std::function<void(Job&, std::size_t, std::size_t)>& transfer) {
  constexpr std::size_t kPieceBytes = std::size_t{512} << 10U;
  constexpr std::size_t kMostThreads = 16;  // enough to fill the bus, and it bounds the pinned memory
  const std::size_t piece = std::max<std::size_t>(1, kPieceBytes / bytes_each);
  std::atomic<std::size_t> next = 0;
  parallel_for(static_cast<int>(std::min(kMostThreads, (count + piece - 1) / piece)), 1, [&](int) {
    const DeviceScope scope(context.ordinal());
    for (std::size_t begin = next.fetch_add(piece); begin < count; begin = next.fetch_add(piece)) {
      Job job(context);
      transfer(job, begin, std::min(count, begin + piece));
      job.wait();
    }
  });
}

}  // namespace rayfit::cuda
