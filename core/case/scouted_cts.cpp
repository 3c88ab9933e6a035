#include "core/case/scouted_cts.h"

#include <fmt/ranges.h>

#include "core/base/parallel.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/series.h"
#include "core/io/dicom/tags.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// What is kept of a file's header, since a hospital's tree may hold millions.
struct Listed {
  Path file;
  std::string frame;  ///< empty for a file that is no CT image
  std::string series_uid;
  std::string instance;  ///< its UID, and its place since some anonymisers give all files one UID
  std::string scanner;
  int slices = 0;  ///< 0 for a scout
  std::optional<Diagnostic> fault;
};

Listed listed(const Path& file) {
  try {
    const DicomFile header(file);
    if (header.text(tag::kModality) != "CT" || !header.has_pixels()) return {file};
    const std::string frame = header.text(tag::kFrameOfReference);
    return {file,
            frame.empty() ? header.text(tag::kStudyUid) : frame,
            header.text(tag::kSeriesUid),
            header.text(tag::kSopInstance) + header.text(tag::kImagePosition) + header.text(tag::kImageOrientation),
            std::string(trim(header.in_utf8(header.text(tag::kManufacturer) + " " + header.text(tag::kModel)))),
            is_localizer(&header) ? 0 : header.frames()};
  } catch (const InputError& error) {
    return {.file = file, .fault = diagnostic_of(error)};
  }
}

Path shared_folder(const std::vector<const Listed*>& slices) {
  Path folder = slices[0]->file.parent_path();
  for (const Listed* slice : slices) {
    while (std::ranges::mismatch(folder, slice->file).in1 != folder.end()) folder = folder.parent_path();
  }
  return folder;
}

}  // namespace

Case ScoutedCt::as_case() const {
  std::vector<Series> all = find_series(folder);
  std::erase_if(all, [&](const Series& series) { return series.uid != series_uid; });
  if (all.empty()) refuse(folder, "the slices of a series there make no volume");
  const auto largest = std::ranges::max_element(all, {}, [](const Series& series) { return series.slices.size(); });
  return {.file = folder, .objects = {{"ct", folder, {.series = largest->id}}}};
}

std::vector<ScoutedCt> find_scouted_cts(std::span<const Path> folders, Warnings& warnings) {
  constexpr int kLeastSlices = 10;
  std::vector<Path> files;
  for (const Path& folder : folders) {
    if (!is_directory(folder)) refuse(Code::missing_file, folder, "there is no such folder");
    std::ranges::copy(Source(absolute(folder).lexically_normal()).files(), std::back_inserter(files));
  }
  std::vector<Listed> all(files.size());
  parallel_for(static_cast<int>(files.size()), 16, [&](int i) { all[i] = listed(files[i]); });

  std::set<std::string> met;
  std::map<std::string, std::map<std::string, Path>> scouts;  // by frame, then by instance
  std::map<std::pair<std::string, std::string>, std::vector<const Listed*>> series;
  for (const Listed& one : all) {
    if (one.fault) warnings.push_back(one.fault->led_by("Passed over: "));
    if (one.frame.empty() || !met.insert(one.frame + one.series_uid + one.instance).second) continue;
    if (one.slices == 0) scouts[one.frame][one.instance] = one.file;
    if (one.slices > 0) series[{one.frame, one.series_uid}].push_back(&one);
  }
  std::vector<ScoutedCt> found;
  for (const auto& [names, slices] : series) {
    if (!scouts.contains(names.first) || std::ssize(slices) * slices[0]->slices < kLeastSlices) continue;
    ScoutedCt& ct = found.emplace_back(ScoutedCt{shared_folder(slices), names.second, {}, slices[0]->scanner});
    std::set<std::string> uids;
    for (const Listed* slice : slices) uids.insert(slice->instance);
    for (const auto& [uid, file] : scouts.at(names.first)) {
      uids.insert(uid + hash_files({file}));  // a scout that has been mended is tried again
      ct.scouts.push_back(file);
    }
    ct.key = hash_bytes(fmt::format("{}", fmt::join(uids, " ")));
  }
  for (const auto& [frame, own] : scouts) {
    const Path& scout = own.begin()->second;
    if (std::ranges::none_of(found, [&](const ScoutedCt& ct) { return ct.scouts[0] == scout; }))
      warnings.emplace_back(fmt::format("Passed over: {}: no series of {} slices or more is in its Frame of Reference.",
                                        scout.string(), kLeastSlices));
  }
  std::ranges::sort(found, {}, &ScoutedCt::key);
  return found;
}

}  // namespace rayfit
