#include "core/workflow/live/watched_folder.h"

#include "core/case/numbered_name.h"

namespace rayfit {
namespace {

/// What programs call a file until they have written it, and the pixels beside a header.
bool is_passed_over(const Path& file) {
  constexpr std::array kEndings{".tmp", ".part", ".partial", ".filepart", ".crdownload", ".raw", ".zraw"};
  return std::ranges::count(kEndings, extension_of(file)) > 0;
}

std::optional<double> exposure_of(const XrayFile& file) {
  return file.dicom() != nullptr ? file.dicom()->seconds_of_exposure() : std::nullopt;
}

std::string key_of(const XrayFile& file) {
  if (const std::optional<double> seconds = exposure_of(file)) return fmt::format("{}", *seconds);
  const NumberedName name(file.path());
  return name.number ? fmt::format("#{}", *name.number) : name.name;
}

}  // namespace

WatchedFolder::WatchedFolder(Path folder) : folder_(std::move(folder)) {
  if (!Source(folder_).is_folder()) refuse(Code::missing_file, folder_, "there is no such folder to watch");
  list();
  for (auto& [file, entry] : files_) entry.is_done = true;
}

void WatchedFolder::list() {
  std::map<Path, Entry> now;
  for (const Path& file : list_files(folder_)) {
    std::error_code gone;
    const Entry entry{{file_size(file, gone), last_write_time(file, gone)}};
    if (gone || is_passed_over(file)) continue;
    const auto known = files_.find(file);
    now.emplace(file, known != files_.end() && known->second.state == entry.state ? known->second : entry);
  }
  files_ = std::move(now);
}

std::vector<KeyedImage> WatchedFolder::poll(Warnings& warnings) {
  constexpr double kSettledSeconds = 0.05;
  constexpr double kPatienceSeconds = 3;
  constexpr std::size_t kMostRead = 4;
  list();
  std::vector<std::pair<const Path, Entry>*> ready;
  for (auto& listed : files_) {
    Entry& entry = listed.second;
    if (entry.is_done || entry.unchanged.seconds() < (entry.has_failed ? kPatienceSeconds : kSettledSeconds)) continue;
    ready.push_back(&listed);
  }
  std::ranges::sort(ready, [](const auto* a, const auto* b) {
    const auto [first, second] = std::pair(a->second.state.second, b->second.state.second);
    return first != second ? first > second : natural_less(b->first.string(), a->first.string());
  });
  std::vector<KeyedImage> arrivals;
  for (auto* listed : ready) {
    auto& [file, entry] = *listed;
    entry.is_done = true;
    if (arrivals.size() == kMostRead) continue;
    try {
      StreamImage image = read_stream_image(file);
      const std::shared_ptr<const XrayFile> read = image.file;
      const std::chrono::duration<double> written =
          std::chrono::file_clock::to_sys(entry.state.second).time_since_epoch();
      arrivals.insert(arrivals.begin(), {std::move(image), key_of(*read), written.count(), exposure_of(*read)});
    } catch (const InputError& error) {
      entry.is_done = std::exchange(entry.has_failed, true);
      if (entry.is_done) warnings.push_back(diagnostic_of(error).led_by("it is passed over unless it changes: "));
    }
  }
  std::vector<KeyedImage> fresh;
  for (KeyedImage& arrival : arrivals) {
    if (arrival.exposed.value_or(HUGE_VAL) < newest_exposed_) {
      warnings.emplace_back(fmt::format("{} is passed over: it was taken before an image that came earlier.",
                                        arrival.image.file->path().filename().string()));
      continue;
    }
    newest_exposed_ = arrival.exposed.value_or(newest_exposed_);
    fresh.push_back(std::move(arrival));
  }
  return fresh;
}

}  // namespace rayfit
