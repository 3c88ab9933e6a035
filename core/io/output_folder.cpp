#include "core/io/output_folder.h"

#include <cerrno>
#include <fstream>
#include <random>

namespace rayfit {
namespace {

constexpr const char* kHiddenFolder = ".rayfit";
constexpr std::string_view kRecordHeader = "rayfit_record 1";

/// By a hash, so that no search for *.csv or *.dcm finds a record.
Path record_file_of(const Path& file, const Path& home) {
  return home / kHiddenFolder / "records" / hash_bytes(within(home, file).native());
}

/// Whoever may write in a shared folder must be able to keep its records and take its locks.
void share_like(const Path& folder, const Path& entry) {
  using std::filesystem::perms;
  std::error_code ignored;
  platform::own_like(folder, entry);
  const perms of_folder = status(folder, ignored).permissions();
  permissions(entry, is_directory(entry, ignored) ? of_folder : of_folder & static_cast<perms>(0666), ignored);
}

Path make_hidden_folder(const Path& folder) {
  Path hidden = folder / kHiddenFolder;
  for (const Path& part : {hidden, hidden / "records", hidden / "drafts"}) {
    std::error_code error;
    if (create_directories(part, error)) share_like(folder, part);
    if (error) fail_to_create(hidden, error.value());
  }
  return hidden;
}

void sweep(const Path& drafts) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(drafts, ignored)) {
    platform::OpenFile lock;
    if (lock.open(entry.path() / "lock", platform::OpenFile::kKeep) == 0 && lock.lock(false) == 0)
      remove_all(entry.path(), ignored);
  }
}

}  // namespace

WriteError::WriteError(const Path& file, int code)
    : std::runtime_error(fmt::format("{}: cannot write: {}", file.string(), std::generic_category().message(code))) {}

Path within(const Path& folder, const Path& file) {
  return absolute(file).lexically_normal().lexically_relative(absolute(folder).lexically_normal());
}

void fail_to_create(const Path& file, int code) {
  if (code == ENOSPC || code == EDQUOT || code == EIO) throw WriteError(file, code);
  refuse(Code::output_not_writable, file, "cannot write there: {}", std::generic_category().message(code));
}

void require_open_records(const Path& folder) {
  const Path hidden = folder / kHiddenFolder;
  if (std::error_code missing; exists(hidden, missing) && platform::check_may_write(hidden) != 0)
    refuse(Code::output_not_writable, hidden, "cannot write there: it is another user's. Removing it loses nothing");
}

std::optional<std::vector<OutputRecord>> records_of(const Path& file, const Path& home) {
  std::ifstream stream(record_file_of(file, home));
  if (!stream) return std::nullopt;
  std::vector<OutputRecord> records;
  if (std::string header; !std::getline(stream, header) || header != kRecordHeader) return records;
  OutputRecord record;
  for (std::string extent; stream >> record.hash >> record.command >> record.job >> extent;) {
    record.extent = from_name<Extent>(extent).value_or(Extent::whole);
    records.push_back(record);
  }
  return records;
}

void set_records(const Path& file, const Path& home, const std::vector<OutputRecord>& records) {
  const Path place = record_file_of(file, home);
  std::error_code error;
  if (records.empty()) {
    remove(place, error);
    return;
  }
  std::string text = fmt::format("{}\n", kRecordHeader);
  for (const auto& [hash, command, job, extent] : records)
    text += fmt::format("{} {} {} {}\n", hash, command, job, name_of(extent));
  // It is not synced: a record that a power cut tears only makes its file count as edited.
  const Path draft = Path(place).concat(".new");
  remove(draft, error);
  platform::OpenFile output;
  if (const int code = output.open(draft, platform::OpenFile::kFail)) fail_to_create(file, code);
  if (const int code = output.write(text)) throw WriteError(file, code);
  rename(draft, place, error);
  if (error) fail_to_create(file, error.value());
}

void remove_if_unused(const Path& folder) {
  const Path hidden = folder / kHiddenFolder;
  std::error_code ignored;
  const auto entries = std::filesystem::recursive_directory_iterator(hidden, ignored);
  if (std::distance(begin(entries), end(entries)) != 3) return;
  for (const Path& part : {hidden / "records", hidden / "drafts", hidden / "lock", hidden}) remove(part, ignored);
}

FolderLock::FolderLock(const Path& folder, const std::string& name, IfHeld if_held) {
  // Whoever held the lock may have removed it with the hidden folder.
  for (bool is_held = false; !is_held; is_held = !file_.is_deleted()) {
    const Path lock = make_hidden_folder(folder) / (name.empty() ? "lock" : name + ".lock");
    if (const int code = file_.open(lock, platform::OpenFile::kKeep)) fail_to_create(lock, code);
    share_like(folder, lock);
    // Some network file systems have no locks at all; work goes on there without.
    if (file_.lock(if_held == kWait) == EWOULDBLOCK) refuse(Code::output_in_use, folder, "another rayfit is using it");
  }
}

DraftFolder::DraftFolder(const Path& folder) {
  // Or another's sweep could come between making this folder and locking it.
  const FolderLock lock(folder);
  const Path drafts = folder / kHiddenFolder / "drafts";
  sweep(drafts);
  // Random, because processes on other machines may share the folder.
  std::random_device entropy;
  path_ = drafts / fmt::format("{:08x}{:08x}", entropy(), entropy());
  std::error_code error;
  create_directory(path_, error);
  if (const int code = error ? error.value() : lock_.open(path_ / "lock", platform::OpenFile::kKeep))
    fail_to_create(drafts, code);
  static_cast<void>(lock_.lock(true));
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace rayfit
