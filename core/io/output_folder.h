#pragma once

#include <memory>
#include <optional>

#include "core/base/names.h"
#include "core/io/files.h"
#include "core/platform/open_file.h"

// The hidden folder .rayfit in each folder that rayfit writes to. Only output.cpp uses this.
namespace rayfit {

/// A file could not be written: the disk is full, say. Unlike an InputError, it is no fault of one case.
class WriteError : public std::runtime_error {
 public:
  /// `code` is an errno value.
  WriteError(const Path& file, int code);
};

/// A full or failing disk gives a WriteError, and any other errno value an InputError.
[[noreturn]] void fail_to_create(const Path& file, int code);

/// The file's path from the folder, by their names alone.
Path within(const Path& folder, const Path& file);

/// Refuses a folder whose hidden one is there, but is closed to this user.
void require_open_records(const Path& folder);

/// How far a run got, from best to worst.
enum class Extent {
  whole,
  partial,    ///< it ended, but a pose failed or the time ran out
  fruitless,  ///< the same of every pose
  stopped,    ///< by the user
};
template <>
struct Names<Extent> {
  static constexpr std::array values{"whole", "partial", "fruitless", "stopped"};
};

/// What rayfit wrote under a name.
struct OutputRecord {
  std::string hash;
  std::string command;
  std::string job;
  Extent extent = Extent::whole;
};

/// None if rayfit never wrote under this name. The list is empty if the record is damaged, or of a later version.
/// `home` is the folder that keeps the record: the file's own, or one above.
std::optional<std::vector<OutputRecord>> records_of(const Path& file, const Path& home);

/// This needs that folder's lock. With no records, the name is forgotten.
void set_records(const Path& file, const Path& home, const std::vector<OutputRecord>& records);

/// Removes the hidden folder unless it holds a record, a draft or a command's lock. This needs the folder's lock.
void remove_if_unused(const Path& folder);

/// One of a folder's locks. It ends with its process, however that ends.
class FolderLock {
 public:
  enum IfHeld { kWait, kRefuse };

  /// Makes the folder if need be. With no name, this is the lock under which files are put in place.
  explicit FolderLock(const Path& folder, const std::string& name = "", IfHeld if_held = kWait);

 private:
  platform::OpenFile file_;
};

/// Where one writer's files grow until they are put in place. It is removed with all that is left in it, and making one
/// sweeps away those of killed processes.
class DraftFolder {
 public:
  explicit DraftFolder(const Path& folder);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  [[nodiscard]] Path next_draft() { return path_ / std::to_string(drafts_++); }

 private:
  Path path_;
  platform::OpenFile lock_;
  std::size_t drafts_ = 0;
};

}  // namespace rayfit
