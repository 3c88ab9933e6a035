#pragma once

#include <future>
#include <map>

#include "core/io/cases/loaded_case.h"

namespace rayfit {

/// Reads a sequence's frames a few ahead, on other threads.
class FrameReader {
 public:
  /// `settled` are the views of any one frame, whose cameras show the side of the beam.
  FrameReader(const Case& input, std::vector<View> settled);

  /// Also begins the next few frames on the way to `last`. Throws InputError if this one cannot be read.
  std::vector<View> read(int frame, int last);

 private:
  static constexpr int kAhead = 3;

  std::vector<View> settled_;
  /// Readers are not shared among threads, so frame f has those of set f % kAhead.
  std::array<std::vector<ViewReader>, kAhead> readers_;
  std::array<int, kAhead> pending_frames_{};
  std::array<std::vector<std::future<LoadedView>>, kAhead> pending_;
};

}  // namespace rayfit
