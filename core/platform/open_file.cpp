#include "core/platform/open_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include <tuple>

namespace rayfit::platform {
namespace {

std::int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

std::size_t longest_file_name() { return NAME_MAX; }

int check_may_write(const std::filesystem::path& folder) { return access(folder.c_str(), W_OK) == 0 ? 0 : errno; }

void own_like(const std::filesystem::path& folder, const std::filesystem::path& entry) {
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0) return;
  std::ignore = lchown(entry.c_str(), geteuid() == 0 ? status.st_uid : static_cast<uid_t>(-1), status.st_gid);
}

std::int64_t changed_at(const std::filesystem::path& file) {
  struct stat status {};
  return stat(file.c_str(), &status) == 0 ? nanoseconds(status.st_ctim) : 0;
}

std::int64_t moved_at(const std::filesystem::path& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return 0;
  const std::int64_t changed = nanoseconds(status.st_ctim);
  return S_ISLNK(status.st_mode) || changed != nanoseconds(status.st_mtim) ? changed : 0;
}

OpenFile::~OpenFile() { close(descriptor_); }

int OpenFile::open(const std::filesystem::path& path, IfPresent if_present) {
  close(descriptor_);
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | (if_present == kFail ? O_EXCL : O_NOFOLLOW), 0666);
  return descriptor_ < 0 ? errno : 0;
}

int OpenFile::lock(bool waits) const {
  while (flock(descriptor_, waits ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
    if (errno != EINTR) return errno;
  }
  return 0;
}

bool OpenFile::is_deleted() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && status.st_nlink == 0;
}

int OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(written);
  }
  return 0;
}

int OpenFile::read(std::size_t offset, std::string& bytes) const {
  const ssize_t found = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (found < 0) return errno;
  bytes.resize(found);
  return 0;
}

int OpenFile::truncate(std::size_t size) const {
  const auto end = static_cast<off_t>(size);
  return ftruncate(descriptor_, end) == 0 && lseek(descriptor_, end, SEEK_SET) == end ? 0 : errno;
}

int OpenFile::sync() const { return fdatasync(descriptor_) == 0 ? 0 : errno; }

}  // namespace rayfit::platform
