#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

/// Several threads may read from a video, and it holds only a few frames.
class VideoFile {
 public:
  struct Header {
    std::vector<double> seconds;      ///< of each frame, from the first
    std::optional<int> first_number;  ///< counted from the camera's trigger, if the file knows that
    bool starts_late = false;         ///< frames were dropped before the first that it holds
    bool asks_for_a_turn = false;     ///< a player would rotate or flip the frames
  };

  struct Frame {
    Image image;                  ///< grey as it is stored, with black at 0 and white at about 65535
    bool was_interlaced = false;  ///< then it shows the first field alone
  };

  VideoFile() = default;
  VideoFile(const VideoFile&) = delete;
  VideoFile& operator=(const VideoFile&) = delete;
  virtual ~VideoFile() = default;

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] int frames() const { return static_cast<int>(header_.seconds.size()); }
  /// Frames near the last one are the quickest.
  [[nodiscard]] virtual Frame read(int frame) const = 0;

 protected:
  Header header_;
};

/// An AVI, MP4, QuickTime or Phantom cine file. Refuses one that holds fewer frames than it declares.
std::unique_ptr<VideoFile> open_video(const Path& file);

}  // namespace rayfit
