#include "core/io/output.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace rayfit {
namespace {

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : Path("."); }

Path resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

void check_written(const Path& path, int code) {
  if (code != 0) throw WriteError(path, code);
}

void move_file(const Path& from, const Path& to) {
  std::error_code error;
  rename(from, to, error);
  check_written(to, error.value());
}

/// An empty file holds nothing that could be lost. Programs make one to reserve a temporary name.
bool is_occupied(const Path& file) {
  std::error_code missing;
  const auto own = symlink_status(file, missing);
  return exists(own) && !(is_regular_file(own) && is_empty(file, missing));
}

/// None for a link, or a file that cannot be read: neither is as rayfit wrote it.
std::optional<std::string> hash_if_plain(const Path& file) {
  try {
    std::error_code missing;
    return is_symlink(file, missing) || !exists(file, missing) ? std::nullopt : std::optional(hash_files({file}));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

[[noreturn]] void refuse_taken(const Path& file) {
  refuse(Code::output_taken, file, "this command did not write that file, so it will not be overwritten");
}

}  // namespace

Outputs::Outputs(std::string command, const std::vector<Path>& inputs, Recogniser recogniser)
    : command_(std::move(command)), recogniser_(recogniser) {
  for (const Path& input : inputs) {
    if (!input.empty()) inputs_.insert(resolved(input));
  }
}

void Outputs::require_writable(const Path& file) const {
  if (!file.has_filename()) refuse(Code::output_not_writable, file, "this is a folder; give a file's name");
  if (!inputs_.empty() && inputs_.contains(resolved(file)))
    refuse(Code::output_is_input, file, "this is one of the inputs, and will not be overwritten");
  if (file.filename().native().size() > platform::longest_file_name()) fail_to_create(file, ENAMETOOLONG);
  std::error_code error;
  if (exists(file, error) && !is_regular_file(file, error))
    refuse(Code::output_not_writable, file,
           "cannot write there: it is a folder or a device, and a file's name is needed");
  Path folder = std::filesystem::absolute(file).parent_path();
  while (!exists(folder, error) && folder.has_relative_path()) folder = folder.parent_path();
  if (!is_directory(folder, error)) fail_to_create(file, ENOTDIR);
  if (const int code = platform::check_may_write(folder)) fail_to_create(file, code);
  require_open_records(home_of(file));
}

Path Outputs::home_of(const Path& file) const {
  const auto home = homes_.find(file.parent_path());
  return home == homes_.end() ? folder_of(file) : home->second;
}

std::optional<OutputRecord> Outputs::record_with(const Path& file, const std::optional<std::string>& hash) const {
  for (const OutputRecord& record : records_of(file, home_of(file)).value_or(std::vector<OutputRecord>{})) {
    if (record.hash == hash) return record;
  }
  return std::nullopt;
}

bool Outputs::holds_more_than_a_stopped_run(const Path& file) const {
  return is_occupied(file) && record_with(file, hash_if_plain(file)).value_or(OutputRecord{}).extent != Extent::stopped;
}

bool Outputs::is_own_name(const Path& file) const {
  if (const auto records = records_of(file, home_of(file)))
    return records->empty() || records->front().command == command_;
  return recogniser_ != nullptr && recogniser_(command_, file);
}

void Outputs::claim(const Path& file, const Path& folder) {
  require_writable(file);
  if (!claims_.emplace(resolved(file), folder).second) refuse(Code::output_taken, file, "two outputs have this name");
  const std::vector<OutputRecord> records = records_of(file, home_of(file)).value_or(std::vector<OutputRecord>{});
  if (std::ranges::count(records, command_, &OutputRecord::command) == std::ssize(records)) return;
  if (const auto record = record_with(file, hash_if_plain(file)); record && record->command != command_)
    refuse_taken(file);
}

void Outputs::claim_in(const Path& folder, const std::vector<Path>& files) {
  const Path home = folder.empty() ? "." : folder;
  for (const Path& file : files) {
    // Programs list a folder of frames or bones, and expect nothing else in it. A link may lead to another disk.
    if (std::error_code missing; !is_symlink(file.parent_path(), missing)) homes_.emplace(file.parent_path(), home);
    claim(file, home);
    if (is_occupied(file) && !is_own_name(file)) refuse_taken(file);
  }
}

void Outputs::reserve(const Path& folder) {
  reservations_.emplace_back(folder.empty() ? "." : folder, command_, FolderLock::kRefuse);
}

Outputs::Change& Outputs::begin(const Path& file) {
  require_writable(file);
  const Path folder = home_of(file);
  const std::scoped_lock lock(mutex_);
  return changes_.emplace_back(Change{file, draft_folders_.try_emplace(folder, folder).first->second.next_draft(), ""});
}

void Outputs::write(const Path& file, std::string_view bytes) {
  OutputFile output(*this, file);
  output.write(bytes);
  output.finish();
}

bool Outputs::may_retire(const Path& file) const {
  std::error_code error;
  if (!is_occupied(file) || is_directory(file, error) || inputs_.contains(resolved(file))) return false;
  return claims_.contains(resolved(file)) || is_own_name(file);
}

void Outputs::retire(const Path& file) {
  const std::scoped_lock lock(mutex_);
  changes_.push_back({file, {}, ""});
}

void Outputs::keep_earlier(const Path& file) { kept_.insert(file); }

void Outputs::set_aside(const Path& file) {
  constexpr std::size_t kRoomForEnding = 16;
  const std::string name = file.filename().string().substr(0, platform::longest_file_name() - kRoomForEnding);
  Path aside;
  std::error_code missing;
  for (int number = 1; aside.empty() || exists(symlink_status(aside, missing)); ++number)
    aside = Path(file).replace_filename(fmt::format("{}.{}.bak", name, number));
  move_file(file, aside);
  notices_.push_back(Diagnostic(Code::output_set_aside,
                                fmt::format("the earlier file is kept as {}", aside.filename().string()),
                                {aside.string()})
                         .in(file));
}

void Outputs::rename(const Path& file, const Path& new_name) {
  require_writable(file);
  require_writable(new_name);
  const FolderLock lock(folder_of(file));
  if (is_occupied(new_name)) set_aside(new_name);
  set_records(new_name, home_of(new_name),
              records_of(file, home_of(file)).value_or(std::vector{OutputRecord{"unknown", command_, "unknown"}}));
  move_file(file, new_name);
  set_records(file, home_of(file), {});
}

Path Outputs::partial_name(const Path& file) const {
  const auto claimed = claims_.find(resolved(file));
  Path folder = claimed == claims_.end() ? Path() : claimed->second;
  const Path inner = folder.empty() ? Path() : within(folder, file);
  std::string name = file.string();
  // The run may have started from an earlier partial result.
  do {
    name = folder.empty() ? name.insert(name.size() - extension_of(file).size(), ".partial")
                          : ((folder /= "partial") / inner).string();
  } while (inputs_.contains(resolved(name)));
  return name;
}

Path Outputs::place_of(const Path& file) const { return is_diverted_ ? partial_name(file) : file; }

Outputs::Step Outputs::prepare(const Change& change, const OutputRecord& coming) const {
  const Path& file = change.file;
  const std::optional<std::string> hash = hash_if_plain(file);
  const std::optional<OutputRecord> present = record_with(file, hash);
  const bool may_go = !is_occupied(file) || (present && present->command == coming.command &&
                                             present->job == coming.job && present->extent >= coming.extent &&
                                             (present->extent == Extent::stopped || !kept_.contains(file)));
  if (change.draft.empty()) return may_go ? Step::remove : Step::set_aside;
  std::error_code error;
  if (create_directories(folder_of(file), error); error) fail_to_create(file, error.value());
  if (!keeps_records_) return hash == change.hash ? Step::none : may_go ? Step::put : Step::set_aside_and_put;
  if (hash == change.hash) {
    OutputRecord same = coming;
    same.extent = present ? std::min(present->extent, coming.extent) : coming.extent;
    set_records(file, home_of(file), {same});
    return Step::none;
  }
  // The present file stays on record, since the process may die before the new one is in place.
  set_records(file, home_of(file), present ? std::vector{coming, *present} : std::vector{coming});
  return may_go ? Step::put : Step::set_aside_and_put;
}

Warnings Outputs::commit(std::string_view job, Extent extent) {
  std::deque<Change> changes = std::exchange(changes_, {});
  std::erase_if(changes, [](const Change& change) { return !change.draft.empty() && change.hash.empty(); });
  const auto is_idle = [&](const Change& change) { return change.draft.empty() && !may_retire(change.file); };
  is_diverted_ = extent == Extent::stopped && std::ranges::any_of(changes, [&](const Change& change) {
                   return !is_idle(change) && holds_more_than_a_stopped_run(change.file);
                 });
  for (Change& change : changes) change.file = place_of(change.file);
  std::erase_if(changes, is_idle);
  if (is_diverted_ && !changes.empty()) {
    const std::string name = changes.back().file.string();
    notices_.emplace_back(
        Code::output_diverted,
        fmt::format(
            "The run was stopped, so the earlier files stay. Its own have \"partial\" in their names, as {} has.",
            name),
        std::vector{name});
  }

  // In one order, so that two writers cannot wait for each other.
  std::set<Path> folders;
  for (const Change& change : changes) folders.insert(resolved(home_of(change.file)));
  std::deque<FolderLock> locks;
  for (const Path& folder : folders) locks.emplace_back(folder);

  // All that takes room on the disk comes first, so that a full disk leaves every file as it was.
  std::vector<Step> steps;
  for (const Change& change : changes)
    steps.push_back(prepare(change, {change.hash, command_, hash_bytes(job), extent}));
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [file, draft, hash] = changes[i];
    std::error_code ignored;
    if (steps[i] == Step::set_aside || steps[i] == Step::set_aside_and_put) set_aside(file);
    if (steps[i] == Step::put || steps[i] == Step::set_aside_and_put) move_file(draft, file);
    if (steps[i] == Step::remove) remove(file);
    if (draft.empty()) set_records(file, home_of(file), {});
    // Build tools, and a batch's summary, ask whether an output is newer than its inputs.
    if (steps[i] == Step::none) last_write_time(file, last_write_time(draft, ignored), ignored);
  }
  draft_folders_.clear();
  for (const Path& folder : keeps_records_ ? std::set<Path>() : folders) remove_if_unused(folder);
  return take_notices();
}

Warnings Outputs::take_notices() {
  constexpr std::size_t kMostNotices = 8;
  Warnings notices = std::exchange(notices_, {});
  if (const std::size_t count = notices.size(); count > kMostNotices) {
    notices.resize(kMostNotices - 1);
    notices.emplace_back(Code::output_set_aside,
                         fmt::format("{} more files are kept likewise.", count - notices.size()),
                         std::vector<std::string>{""});
  }
  return notices;
}

OutputFile::OutputFile(Outputs& outputs, const Path& file) : change_(outputs.begin(file)) {
  if (const int code = file_.open(change_.draft, platform::OpenFile::kFail)) fail_to_create(file, code);
}

void OutputFile::write(std::string_view bytes) { check_written(change_.file, file_.write(bytes)); }

const std::string& OutputFile::finish() {
  check_written(change_.file, file_.sync());
  return change_.hash = is_empty(change_.draft) ? hash_bytes("") : hash_files({change_.draft});
}

GrowingFile::GrowingFile(Path path) : path_(std::move(path)) {
  if (is_symlink(path_) || hard_link_count(path_) > 1) {
    DraftFolder drafts(folder_of(path_));
    const Path copy = drafts.next_draft();
    std::error_code error;
    copy_file(path_, copy, error);
    check_written(path_, error.value());
    move_file(copy, path_);
  }
  if (const int code = file_.open(path_, platform::OpenFile::kKeep)) fail_to_create(path_, code);
}

std::string GrowingFile::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  if (const int code = file_.read(offset, bytes))
    refuse(Code::unreadable_file, path_, "cannot read it: {}", std::generic_category().message(code));
  return bytes;
}

void GrowingFile::write(std::string_view bytes) { check_written(path_, file_.write(bytes)); }

void GrowingFile::truncate(std::size_t size) { check_written(path_, file_.truncate(size)); }

void GrowingFile::sync() { check_written(path_, file_.sync()); }

}  // namespace rayfit
