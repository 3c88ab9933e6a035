#include "cuda/pipeline.h"

#include <cstring>
#include <stdexcept>

namespace rayfit::cuda {

Pipeline::Pipeline(int streams) : lanes_(streams) {
  for (const Lane& lane : lanes_) {
    RAYFIT_CUDA_CHECK(
        cudaMemsetAsync(lane.arrivals.get(), 0, Partials::kCapacity * sizeof(unsigned), lane.stream.get()));
  }
  for (std::size_t i = 0; i < slots_.size(); ++i) slots_[i].lane = static_cast<int>(i) % streams;
}

void Pipeline::begin() {
  current_ = (current_ + 1) % slots_.size();
  retire(slots_[current_]);
  slots_[current_].used = 0;
  mark(nullptr);
}

std::size_t Pipeline::reserve(std::size_t bytes) {
  constexpr std::size_t kAlignment = 16;
  Slot& slot = slots_[current_];
  const std::size_t offset = (slot.used + kAlignment - 1) / kAlignment * kAlignment;
  if (offset + bytes > Slot::kBytes) throw std::logic_error("a piece of GPU work does not fit its slot");
  slot.used = offset + bytes;
  return offset;
}

void Pipeline::send() {
  const Slot& slot = slots_[current_];
  RAYFIT_CUDA_CHECK(cudaMemcpyAsync(slot.device.get(), slot.host.get(), slot.used, cudaMemcpyHostToDevice, stream()));
  traffic_.to_device += slot.used;
  mark("upload");
}

void Pipeline::end() {
  Slot& slot = slots_[current_];
  if (!slot.destination.empty()) {
    RAYFIT_CUDA_CHECK(cudaMemcpyAsync(static_cast<std::byte*>(slot.host.get()) + slot.result_offset,
                                      static_cast<std::byte*>(slot.device.get()) + slot.result_offset,
                                      slot.destination.size(), cudaMemcpyDeviceToHost, stream()));
    traffic_.to_host += slot.destination.size();
    mark("read back");
  }
  RAYFIT_CUDA_CHECK(cudaEventRecord(slot.done.get(), stream()));
  slot.in_flight = true;
}

void Pipeline::retire(Slot& slot) {
  if (!std::exchange(slot.in_flight, false)) return;
  RAYFIT_CUDA_CHECK(cudaEventSynchronize(slot.done.get()));
  const std::span<std::byte> destination = std::exchange(slot.destination, {});
  if (!destination.empty())
    std::memcpy(destination.data(), static_cast<std::byte*>(slot.host.get()) + slot.result_offset, destination.size());
}

void Pipeline::finish() {
  for (std::size_t i = 1; i <= slots_.size(); ++i) retire(slots_[(current_ + i) % slots_.size()]);
}

void Pipeline::abandon() noexcept {
  for (Slot& slot : slots_) slot.destination = {};
}

void Pipeline::mark(const char* name) {
  if (marks_used_ == marks_.size()) return;
  Mark& mark = marks_[marks_used_++];
  mark.lane = slots_[current_].lane;
  mark.name = name;
  RAYFIT_CUDA_CHECK(cudaEventRecord(mark.event.get(), stream()));
}

void Pipeline::begin_timeline() {
  constexpr std::size_t kMostMarks = 256;
  marks_used_ = 0;
  while (marks_.size() < kMostMarks) marks_.push_back({0, nullptr, make_event(true)});
}

std::vector<StreamSpan> Pipeline::end_timeline() {
  finish();
  std::vector<StreamSpan> spans;
  double last = 0;
  for (const Mark& mark : std::span(marks_).first(marks_used_)) {
    float milliseconds = 0;
    RAYFIT_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, marks_[0].event.get(), mark.event.get()));
    if (mark.name != nullptr) spans.push_back({mark.lane, mark.name, last, 1e3 * milliseconds});
    last = 1e3 * milliseconds;
  }
  marks_.clear();
  marks_used_ = 0;
  return spans;
}

}  // namespace rayfit::cuda
