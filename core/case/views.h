#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/case/view_camera.h"
#include "core/image/undistortion.h"
#include "core/io/calibration.h"
#include "core/io/xray_file.h"

namespace rayfit {

/// A view as read, before the beam's side is settled.
struct LoadedView {
  View view;
  Calibration calibration;
  std::shared_ptr<const XrayFile> file;  ///< null for a view that has only a size
  int frame_in_file = 0;
};

/// How many usual steps lie before each of these times.
std::vector<int> ticks_of(std::span<const double> seconds);
/// Ticks in a second. A long pause has fewer than its due, and is left out.
double rate_of(std::span<const int> ticks, std::span<const double> seconds);

/// Reads the frames of one of a case's views. Several threads may read at once.
class ViewReader {
 public:
  ViewReader(ViewEntry view, std::size_t index, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// From the view's offset on, as are all frames' numbers here.
  [[nodiscard]] int frames() const { return frames_ - view_.frame_offset; }
  /// Of each frame, by its file's own clock; empty if that has none.
  [[nodiscard]] std::span<const double> seconds() const { return seconds_; }
  /// How many frames' time passes before each frame: more than its index, once some were dropped.
  [[nodiscard]] std::span<const int> ticks() const { return ticks_; }
  [[nodiscard]] bool starts_late() const { return starts_late_; }
  /// The number of frame 0, if the file counts from the camera's trigger.
  [[nodiscard]] std::optional<double> number_from_trigger() const {
    return first_number_ ? std::optional(source_number(0)) : std::nullopt;
  }
  /// What its source calls a frame: the number in its file's name, or its place in the one file.
  [[nodiscard]] double source_number(int frame) const;
  /// The files of a folder of frames, in their order; none for frames that are given in any other way.
  [[nodiscard]] std::span<const Source> folder_files() const {
    return is_folder_ ? std::span(files_).subspan(view_.frame_offset) : std::span<const Source>();
  }
  /// The one image of the view: its image, or the `frame` that it picks.
  [[nodiscard]] LoadedView read() const;
  /// `size` is that of the other frames, if it is known.
  [[nodiscard]] LoadedView read(int frame, std::optional<std::array<int, 2>> size = std::nullopt) const;

  /// The view with an image of a stream, which is `frame` of `file` if it came in one. What must be guessed is guessed
  /// from `specimen`, if there is one.
  [[nodiscard]] LoadedView with_image(Xray xray, const std::shared_ptr<const XrayFile>& file, int frame,
                                      const std::shared_ptr<const Image>& specimen) const;

 private:
  [[nodiscard]] LoadedView view_of(Xray xray, const std::shared_ptr<const XrayFile>& file, const Detector& detector,
                                   const std::function<std::shared_ptr<const Image>()>& specimen) const;
  [[nodiscard]] std::shared_ptr<const Image> mask_for(const Xray& xray) const;
  /// A file of all frames that no other thread is using.
  [[nodiscard]] std::shared_ptr<XrayFile> borrow_stack() const;
  /// An early frame that shows something, or else the first. What must be guessed of a sequence is guessed from this
  /// one alone.
  [[nodiscard]] std::shared_ptr<const Image> specimen() const;
  void set_intensity(const Xray& xray, const std::function<std::shared_ptr<const Image>()>& specimen, View& view) const;
  [[nodiscard]] DepthRange depth_range(const Calibration& calibration) const;

  ViewEntry view_;
  ViewCamera camera_;
  std::string place_;
  std::string name_;
  std::vector<Source> files_;    ///< one for each frame, or else
  std::optional<Source> stack_;  ///< one for all
  bool is_folder_ = false;
  int frames_ = 1;
  std::optional<int> first_number_;
  std::vector<double> seconds_;
  std::vector<int> ticks_;
  bool starts_late_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<XrayFile>> open_stacks_;
  mutable std::shared_ptr<const Image> mask_;
  mutable int mask_frames_ = 0;
  mutable std::once_flag has_specimen_;
  mutable std::shared_ptr<const Image> specimen_;
  std::shared_ptr<const Distortion> distortion_;
  std::optional<Undistortion> undistortion_;
};

}  // namespace rayfit
