#pragma once

#include "gui/document/state.h"

namespace rayfit::gui {

/// What of a case decides its contents: all but its poses, and the settings that leave a track trusted.
std::string recipe_of(Case input);

/// Its own name, or else its file's.
std::string view_label(const Case& input, std::size_t view);

/// Reads cases for a window, and keeps what the next reading can use. Several threads may use it at once.
class CaseReader {
 public:
  /// A sequence is read at the nearest frame that it has.
  std::shared_ptr<const Contents> read(const Case& input, int frame);
  /// The same contents, unless the case or one of its files has changed.
  std::shared_ptr<const Contents> refreshed(std::shared_ptr<const Contents> contents, const Case& input);
  /// Reads nothing but the frame's images.
  static std::shared_ptr<const Contents> at_frame(const Contents& contents, int frame);

  [[nodiscard]] InputCache& cache() { return cache_; }

 private:
  std::shared_ptr<const Body> body_of(const std::shared_ptr<const Volume>& volume);

  InputCache cache_;
  VolumeCache whole_volumes_;

  std::mutex mutex_;
  std::map<std::weak_ptr<const Volume>, std::shared_ptr<const Body>, std::owner_less<>> bodies_;
};

}  // namespace rayfit::gui
