#include "core/io/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <random>
#include <set>

namespace rayfit {
namespace {

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : Path("."); }

Path resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

[[noreturn]] void fail_to_create(const Path& path, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EIO) throw WriteError(path, code);
  refuse(path, "cannot write there: {}", std::generic_category().message(code));
}

void check_writable(const Path& output) {
  std::error_code error;
  if (output.filename().native().size() > NAME_MAX) fail_to_create(output, ENAMETOOLONG);
  if (exists(output, error) && !is_regular_file(output, error)) {
    refuse(output, "cannot write there: it is a folder or a device, and a file's name is needed");
  }
  Path folder = std::filesystem::absolute(output).parent_path();
  while (!exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_directory(folder, error)) fail_to_create(output, ENOTDIR);
  if (access(folder.c_str(), W_OK) != 0) fail_to_create(output, errno);
}

void make_room_for(const Path& output) {
  check_writable(output);
  std::error_code error;
  std::filesystem::create_directories(folder_of(output), error);
  if (error) fail_to_create(output, error.value());
}

}  // namespace

WriteError::WriteError(const Path& file, int code)
    : std::runtime_error(fmt::format("{}: cannot write: {}", file.string(), std::generic_category().message(code))) {}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)) {
  make_room_for(path_);
  // Random, because processes on other machines may share the folder.
  std::random_device entropy;
  draft_ = folder_of(path_) / fmt::format(".rayfit-{:08x}{:08x}.part", entropy(), entropy());
  descriptor_ = open(draft_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to_create(path_, errno);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void AtomicFile::write(std::string_view bytes) { write_all(descriptor_, path_, bytes); }

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 || rename(draft_.c_str(), path_.c_str()) != 0) throw WriteError(path_, errno);
  draft_.clear();
}

LockedFile::LockedFile(const Path& path, IfHeld if_held) {
  make_room_for(path);
  std::error_code error;
  if (is_symlink(path, error) || (exists(path, error) && hard_link_count(path, error) > 1))
    write_file(path, exists(path, error) && !is_empty(path, error) ? read_head(path, require_file(path)) : "");
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_to_create(path, errno);
  // Some network file systems have no locks at all; work goes on there without.
  if (flock(descriptor_, if_held == kWait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    refuse(path, "another rayfit is using it");
  }
}

LockedFile::~LockedFile() { close(descriptor_); }

void remove_stale_drafts(const Path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(".rayfit-") && name.ends_with(".part") && entry.last_write_time(ignored) < long_ago)
      remove(entry.path(), ignored);
  }
}

void write_all(int descriptor, const Path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw WriteError(path, errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void check_outputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs) {
  std::set<Path> read;
  for (const Path& input : inputs) {
    if (!input.empty()) read.insert(resolved(input));
  }
  std::set<Path> written;
  for (const Path& output : outputs) {
    if (!output.has_filename()) refuse(output, "this is a folder; give a file's name");
    const Path place = resolved(output);
    if (read.contains(place)) refuse(output, "this is one of the inputs, and will not be overwritten");
    if (!written.insert(place).second) refuse(output, "two outputs have this name");
    check_writable(output);
  }
}

bool bears_mark(const Path& file, std::string_view mark) {
  std::error_code error;
  return is_regular_file(file, error) && !is_empty(file, error) &&
         read_head(file, 4096).find(mark) != std::string::npos;
}

void check_replaceable(const std::vector<Path>& outputs, bool are_ours) {
  for (const Path& output : outputs) {
    std::error_code error;
    if (!are_ours && exists(output, error))
      refuse(output, "this command did not write that file, so it will not be overwritten; choose another folder");
  }
}

}  // namespace rayfit
