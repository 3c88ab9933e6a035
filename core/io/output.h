#pragma once

#include <stdexcept>
#include <string_view>
#include <vector>

#include "core/io/files.h"
#include "core/platform/open_file.h"

namespace rayfit {

/// A file could not be written: the disk is full, say. Unlike an InputError, it is no fault of one case.
class WriteError : public std::runtime_error {
 public:
  /// `code` is an errno value.
  WriteError(const Path& file, int code);
};

/// A file that appears whole or not at all, even across a power cut. It is written under a hidden name beside its
/// place, and is removed unless it is committed.
class AtomicFile {
 public:
  /// Makes the folder if need be. Throws InputError if nothing can be written there.
  explicit AtomicFile(Path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();
  /// The hidden name, for libraries that write by themselves.
  [[nodiscard]] const Path& draft() const { return draft_; }

 private:
  Path path_;
  Path draft_;
  platform::OpenFile file_;
};

/// An open file that only one process holds at a time. The lock ends with the process, however that ends.
class LockedFile {
 public:
  enum IfHeld { kWait, kRefuse };

  /// Creates the file and its folder if need be. A link is replaced by a copy, so that nothing is written through it.
  LockedFile(Path path, IfHeld if_held);

  [[nodiscard]] const Path& path() const { return path_; }
  /// Fewer bytes if the file ends before them.
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const;
  /// After what was written last, or where the file was cut.
  void write(std::string_view bytes);
  void truncate(std::size_t size);
  /// Returns once all that was written would outlast a power cut.
  void sync();

 private:
  Path path_;
  platform::OpenFile file_;
};

/// Removes what AtomicFiles of killed processes left in a folder, once it is too old to be in use.
void remove_stale_drafts(const Path& folder);

void write_file(const Path& path, std::string_view bytes);

/// Refuses, before any work, outputs that cannot be written, that clash, or that would replace one of the inputs.
void check_outputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

/// Whether the file is there, with `mark` near its start.
bool bears_mark(const Path& file, std::string_view mark);
/// For outputs whose names the user did not choose. Refuses those that are there, unless they are known to be ours.
void check_replaceable(const std::vector<Path>& outputs, bool are_ours);

/// Within an output folder, for the files of a stopped run that would replace those of a whole one.
inline constexpr const char* kPartialFolder = "partial";

}  // namespace rayfit
