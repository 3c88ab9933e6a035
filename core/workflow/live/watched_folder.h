#pragma once

#include "core/workflow/live/pairing.h"

namespace rayfit {

/// The images that come into a folder. It looks and does not listen, since a network share tells of no changes.
class WatchedFolder {
 public:
  /// The files that are there already are passed over. Throws InputError if it is no folder.
  explicit WatchedFolder(Path folder);

  /// The newest few of the files that have stopped changing and can be read whole, oldest first. A file that cannot be
  /// read waits for its rest, and after some seconds is warned of. One that was exposed before the newest so far is
  /// refused. A key is the time of the exposure, or else the last number in the name, or the name. A time is when the
  /// file was written.
  std::vector<KeyedImage> poll(Warnings& warnings);

 private:
  struct Entry {
    std::pair<std::uintmax_t, std::filesystem::file_time_type> state;
    Stopwatch unchanged;
    bool is_done = false;
    bool has_failed = false;  ///< to be read as it stands
  };

  void list();

  Path folder_;
  std::map<Path, Entry> files_;
  double newest_exposed_ = -HUGE_VAL;
};

}  // namespace rayfit
