#pragma once

#include <future>
#include <thread>

#include "core/base/mailbox.h"
#include "core/io/output.h"
#include "core/tracking/track.h"
#include "core/workflow/live/answer.h"

namespace rayfit {

/// A track's poses.csv that grows by each answer, with columns for its delay and its tolerance.
class StreamTable {
 public:
  /// Reserves the folder, or refuses it. An earlier table is set aside with the first answer.
  StreamTable(const Case& input, const Path& folder);

  [[nodiscard]] const Path& file() const { return file_; }
  /// A kill loses no answer that has been appended, and a power cut about a second of them. Returns what was set aside.
  Warnings append(const Answer& answer);

 private:
  Warnings begin(const Answer& first);

  Path file_;
  Settings settings_;
  Outputs outputs_;
  TrackLayout layout_;
  std::optional<GrowingFile> growing_;
  Mailbox<bool> to_sync_;
  std::future<void> sync_fault_;
  std::jthread syncing_;  ///< the disk may take longer than a frame does; last, so that it ends before the file
};

}  // namespace rayfit
