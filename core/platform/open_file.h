#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

// This folder holds every call that the C++ standard lacks. A port rewrites its source files, and nothing else.
namespace rayfit::platform {

/// The longest name of a file, in bytes.
std::size_t longest_file_name();

/// Whether this user may make files in the folder: 0, or else an errno value.
int check_may_write(const std::filesystem::path& folder);

/// Gives the entry to the folder's group and owner, as far as this user may.
void own_like(const std::filesystem::path& folder, const std::filesystem::path& entry);

/// When the file was last written or put in place, in nanoseconds; 0 if it is not there. Unlike the time of its last
/// write, no copy carries this over.
std::int64_t changed_at(const std::filesystem::path& file);
/// The same for a link itself, or for a folder's move, which is forgotten once its list of files changes.
std::int64_t moved_at(const std::filesystem::path& path);

/// A file that is open for reading and writing. What can fail returns 0, or else an errno value.
class OpenFile {
 public:
  enum IfPresent { kFail, kKeep };

  OpenFile() = default;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  /// Creates the file. It never follows a link.
  [[nodiscard]] int open(const std::filesystem::path& path, IfPresent if_present);
  /// Keeps others out until this file is closed or its process ends. Gives EWOULDBLOCK if another holds it, and some
  /// other value on a file system that has no locks.
  [[nodiscard]] int lock(bool waits) const;
  /// Whether it has been deleted since it was opened.
  [[nodiscard]] bool is_deleted() const;

  /// All of the bytes, after those that were written last.
  [[nodiscard]] int write(std::string_view bytes) const;
  /// Fills `bytes`, and shortens it where the file ends.
  [[nodiscard]] int read(std::size_t offset, std::string& bytes) const;
  /// Writing goes on from the new end.
  [[nodiscard]] int truncate(std::size_t size) const;
  /// Returns once the content would outlast a power cut, whoever wrote it.
  [[nodiscard]] int sync() const;

 private:
  int descriptor_ = -1;
};

}  // namespace rayfit::platform
