#pragma once

#include "core/base/mailbox.h"
#include "core/tracking/follower.h"
#include "core/workflow/live/stream_table.h"

namespace rayfit {

/// One view's image in a stream.
struct StreamImage {
  Xray xray;
  std::shared_ptr<const XrayFile> file;  ///< if it came in one, whose header may hold its camera
  std::optional<Mat34> projection;       ///< in place of the view's own camera
  std::optional<int> frame;              ///< of that file, if it is not the last
};

/// Of several frames it takes the last, which is the newest. An array is copied.
StreamImage read_stream_image(const Source& source);

struct StreamFrame {
  double time = 0;  ///< in seconds, by any clock
  /// One for each view: an image, or a frame of the case's own sequence.
  std::variant<std::vector<StreamImage>, std::vector<View>> views;
  std::optional<std::uint64_t> stamp;  ///< a sender's own, which has more digits than `time`
  std::optional<double> exposed;       ///< in seconds, by a header
  std::vector<std::string> assumptions;
};

/// There are as many projections as images, or none.
StreamFrame read_stream_frame(double time, std::span<const Source> images, std::span<const Mat34> projections);

struct StreamOptions {
  Path folder;  ///< for poses.csv; may be empty
  ToleranceOptions tolerance;
  /// Whether frames come at their own pace. Otherwise each is answered before the next is put.
  bool is_live = false;
};

/// Follows a case through frames that it is handed one by one. Only the newest waits for its turn.
class Stream {
 public:
  /// A view that has only a size takes its camera from each frame's header, and the case is then read with the first.
  /// Throws InputError if the case cannot be followed.
  Stream(Case input, StreamOptions options, VolumeCache& volumes, Engine& engine);

  [[nodiscard]] const Case& input() const { return input_; }
  /// Null until the case has been read.
  [[nodiscard]] const std::shared_ptr<const LoadedCase>& loaded() const { return loaded_; }
  [[nodiscard]] const std::vector<std::array<int, 2>>& sizes() const { return sizes_; }

  /// These two are for any thread.
  void put(StreamFrame frame);
  void close() { frames_.close(); }

  /// Waits for a frame. None once the stream is closed, or on a stop. A frame that does not suit the case throws
  /// `FrameRefusal`, and the stream can go on.
  std::optional<Answer> next(const std::stop_token& stop);

  class FrameRefusal : public Refusal {
   public:
    using Refusal::Refusal;
  };

 private:
  struct Arrival {
    StreamFrame frame;
    int number = 0;
    Stopwatch since;
  };

  void load(const Case& input);
  void load_with(std::span<const StreamImage> images);
  LoadedView view_of(StreamImage image, std::size_t index);
  /// Gives the answer its views, their findings, and the case as they state it.
  void take_images(std::vector<StreamImage> images, Answer& answer);
  [[nodiscard]] Scene scene_of(const Answer& answer) const;
  double seconds_of(const Arrival& arrival);

  Case input_;
  StreamOptions options_;
  VolumeCache& volumes_;
  Engine& engine_;
  bool takes_headers_;
  std::vector<std::array<int, 2>> sizes_;
  std::vector<std::shared_ptr<const ViewReader>> readers_;
  std::vector<std::shared_ptr<const Image>> specimens_;
  /// By view, the DICOM file that the case names, whose camera serves images that have no header.
  std::vector<std::shared_ptr<const XrayFile>> headers_;
  std::shared_ptr<const LoadedCase> loaded_;
  std::optional<std::pair<std::string, PatientKey>> patient_;  ///< of the first file that named one and was not doubted
  std::optional<ToleranceWatch> tolerance_;
  std::optional<StreamTable> table_;
  std::mutex arrival_mutex_;
  int arrived_ = 0;
  Mailbox<Arrival> frames_;
  int next_number_ = 0;
  Stopwatch clock_;
  struct Times {
    double own;
    double arrived;
    double seconds;
    std::optional<double> exposed;
  };
  std::optional<Times> last_times_;
  Follower follower_;
};

}  // namespace rayfit
