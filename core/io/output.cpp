#include "core/io/output.h"

#include <cerrno>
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

void check_written(const Path& path, int code) {
  if (code != 0) throw WriteError(path, code);
}

void check_writable(const Path& output) {
  std::error_code error;
  if (output.filename().native().size() > platform::longest_file_name()) fail_to_create(output, ENAMETOOLONG);
  if (exists(output, error) && !is_regular_file(output, error)) {
    refuse(output, "cannot write there: it is a folder or a device, and a file's name is needed");
  }
  Path folder = std::filesystem::absolute(output).parent_path();
  while (!exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_directory(folder, error)) fail_to_create(output, ENOTDIR);
  if (const int code = platform::check_may_write(folder)) fail_to_create(output, code);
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
  if (const int code = file_.open(draft_, platform::OpenFile::kFail)) fail_to_create(path_, code);
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  if (!draft_.empty()) remove(draft_, ignored);
}

void AtomicFile::write(std::string_view bytes) { check_written(path_, file_.write(bytes)); }

void AtomicFile::commit() {
  check_written(path_, file_.sync());
  std::error_code error;
  rename(draft_, path_, error);
  check_written(path_, error.value());
  draft_.clear();
}

LockedFile::LockedFile(Path path, IfHeld if_held) : path_(std::move(path)) {
  make_room_for(path_);
  std::error_code error;
  if (is_symlink(path_, error) || (exists(path_, error) && hard_link_count(path_, error) > 1))
    write_file(path_, exists(path_, error) && !is_empty(path_, error) ? read_head(path_, require_file(path_)) : "");
  if (const int code = file_.open(path_, platform::OpenFile::kKeep)) fail_to_create(path_, code);
  if (!file_.lock(if_held == kWait)) refuse(path_, "another rayfit is using it");
}

std::string LockedFile::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  if (const int code = file_.read(offset, bytes))
    refuse(path_, "cannot read it: {}", std::generic_category().message(code));
  return bytes;
}

void LockedFile::write(std::string_view bytes) { check_written(path_, file_.write(bytes)); }

void LockedFile::truncate(std::size_t size) { check_written(path_, file_.truncate(size)); }

void LockedFile::sync() { check_written(path_, file_.sync()); }

void remove_stale_drafts(const Path& folder) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(".rayfit-") && name.ends_with(".part") && entry.last_write_time(ignored) < long_ago)
      remove(entry.path(), ignored);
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
