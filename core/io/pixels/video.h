#pragma once

#include <memory>
#include <vector>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

/// An AVI, MP4, QuickTime or Phantom cine file. Several threads may read from it, and it holds only a few frames.
class VideoFile {
 public:
  /// Refuses a file that holds fewer frames than it declares.
  explicit VideoFile(const Path& file);
  VideoFile(const VideoFile&) = delete;
  VideoFile& operator=(const VideoFile&) = delete;
  ~VideoFile();

  [[nodiscard]] int frames() const { return static_cast<int>(seconds_.size()); }
  /// Of each frame, from the first.
  [[nodiscard]] const std::vector<double>& seconds() const { return seconds_; }
  /// What the camera called the first frame. A Phantom counts from its trigger.
  [[nodiscard]] int first_number() const { return first_number_; }
  /// Whether frames were dropped before the first that it holds.
  [[nodiscard]] bool starts_late() const;
  /// Grey, from 0 to 65535. Frames near the last one are the quickest.
  [[nodiscard]] Image read(int frame) const;

 private:
  class Decoder;

  Path path_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<double> seconds_;
  int first_number_ = 0;
};

}  // namespace rayfit
