#include "core/io/dicom/series.h"

#include <algorithm>
#include <map>

#include "core/base/parallel.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/format.h"
#include "core/io/source.h"

namespace rayfit {
namespace {

constexpr double kSamePlaceMm = 1e-3;

bool is_of_ct_class(const DicomFile& file) {
  return file.text(tag::kSopClass).starts_with("1.2.840.10008.5.1.4.1.1.2");
}

/// Null for a file that is no part of any volume.
std::shared_ptr<const DicomFile> open_slice_file(const Path& path, bool is_among_others) {
  if (std::filesystem::is_empty(path) && extension_of(path) != ".dcm") return nullptr;
  if (pixel_format_of(path) != PixelFormat::dicom) return nullptr;
  auto file = std::make_shared<const DicomFile>(path);
  if (file->text(tag::kImageType).find("LOCALIZER") != std::string::npos) return nullptr;
  // These have positions and pixels too.
  if (const std::string modality = file->text(tag::kModality);
      is_among_others && (modality == "SEG" || modality == "RTDOSE" || modality == "RTIMAGE"))
    return nullptr;
  // A slice that ends between two elements parses well, but it has lost its pixels.
  if (!file->has_pixels() && !is_of_ct_class(*file)) return nullptr;
  // A scanner may save its dose report as a CT image.
  const bool may_be_a_screen =
      !is_of_ct_class(*file) || file->text(tag::kImageType).find("SECONDARY") != std::string::npos;
  if (file->text(tag::kImagePosition).empty() && file->has_pixels() && may_be_a_screen) return nullptr;
  file->check_pixel_length();
  return file;
}

std::vector<double> require_numbers(const DicomFile& file, const Tag& tag, int frame, std::size_t count) {
  std::vector<double> numbers = file.numbers(tag, frame);
  if (numbers.size() != count) refuse(file.path(), "{} is missing, so the slice has no position", tag.label());
  return numbers;
}

/// How far apart the frames are, if only the first has a position.
std::optional<double> frame_spacing(const DicomFile& file) {
  if (file.frames() == 1 || file.has_frame_groups()) return std::nullopt;
  const std::optional<double> spacing = file.number(tag::kSliceSpacing);
  if (spacing.value_or(0) == 0)
    refuse(file.path(), "its frames have no positions of their own, and {} is missing", tag::kSliceSpacing.label());
  return spacing;
}

void add_slice(std::vector<Series>& all, const std::shared_ptr<const DicomFile>& file, int frame, bool by_uid) {
  const std::vector<double> position = require_numbers(*file, tag::kImagePosition, frame, 3);
  const std::vector<double> axes = require_numbers(*file, tag::kImageOrientation, frame, 6);
  const std::vector<double> spacing = require_numbers(*file, tag::kPixelSpacing, frame, 2);
  const Vec3 column_step = spacing[1] * Vec3(axes.data()).normalized();
  const Vec3 row_step = spacing[0] * Vec3(axes.data() + 3).normalized();
  if (!(spacing[0] > 0 && spacing[1] > 0 && column_step.cross(row_step).norm() > 0.1 * spacing[0] * spacing[1])) {
    refuse(file->path(), "{} or {} is damaged", tag::kPixelSpacing.label(), tag::kImageOrientation.label());
  }
  const std::string uid = file->text(by_uid ? tag::kSeriesUid : tag::kSeriesNumber);
  const int columns = file->columns();
  const int rows = file->rows();
  auto series = std::ranges::find_if(all, [&](const Series& other) {
    return other.uid == uid && other.columns == columns && other.rows == rows &&
           other.column_step.isApprox(column_step, 1e-3) && other.row_step.isApprox(row_step, 1e-3);
  });
  if (series == all.end()) {
    const std::string number = file->text(tag::kSeriesNumber);
    series = all.insert(all.end(), {number.empty() ? "0" : number,
                                    uid,
                                    file->text(tag::kSeriesDescription),
                                    columns,
                                    rows,
                                    column_step,
                                    row_step,
                                    {}});
  }
  const std::optional<double> step = frame_spacing(*file);
  series->slices.push_back({file, frame, Vec3(position.data()) + frame * step.value_or(0) * series->normal()});
  if (step && frame == 0) {
    series->warnings.push_back(fmt::format(
        "Only the first frame of {} has a position. The others are taken to follow along its normal, {} mm apart.",
        file->path().filename().string(), *step));
  }
}

/// Parts that follow one another make one volume; those that cover the same stretch are several.
std::vector<Series> split_by(const Tag& tag, Series series) {
  std::map<std::string, std::vector<Slice>> parts;
  for (const Slice& slice : series.slices) parts[slice.file->text(tag, slice.frame)].push_back(slice);
  std::multimap<double, double> stretches;
  for (const auto& [value, slices] : parts)
    stretches.emplace(series.normal().dot(slices[0].position), series.normal().dot(slices.back().position));
  bool overlap = false;
  double reached = stretches.begin()->first;
  for (const auto& [low, high] : stretches) {
    overlap = overlap || std::min(reached, high) > low + kSamePlaceMm;
    reached = std::max(reached, high);
  }
  if (!overlap) return {series};
  series.slices.clear();
  std::vector<Series> result;
  for (auto& [value, slices] : parts) {
    Series& part = result.emplace_back(series);
    part.id += "/" + value;
    part.slices = std::move(slices);
  }
  return result;
}

std::vector<Series> volumes_in(const std::vector<std::shared_ptr<const DicomFile>>& files, bool by_uid) {
  std::vector<Series> all;
  for (const auto& file : files) {
    for (int frame = 0; file && frame < file->frames(); ++frame) add_slice(all, file, frame, by_uid);
  }
  for (Series& series : all)
    std::ranges::stable_sort(series.slices, {},
                             [&](const Slice& slice) { return series.normal().dot(slice.position); });
  for (const Tag& tag : {tag::kAcquisitionNumber, tag::kTemporalPosition, tag::kStack, tag::kFrameAcquisitionNumber}) {
    for (Series& series : std::exchange(all, {}))
      std::ranges::move(split_by(tag, std::move(series)), std::back_inserter(all));
  }
  std::erase_if(all, [](const Series& series) {
    return series.normal().dot(series.slices.back().position - series.slices[0].position) <= kSamePlaceMm;
  });
  return all;
}

}  // namespace

std::vector<Series> find_series(const Path& path) {
  const std::vector<Path> paths = Source(path).files();
  std::vector<std::shared_ptr<const DicomFile>> files(paths.size());
  parallel_for(static_cast<int>(paths.size()), 4,
               [&](int i) { files[i] = open_slice_file(paths[i], paths.size() > 1); });
  std::vector<Series> all = volumes_in(files, true);
  if (all.empty()) {
    all = volumes_in(files, false);
    for (Series& series : all)
      series.warnings.emplace_back(
          "Each slice has a Series Instance UID of its own, as some anonymisers leave them. They are taken for one "
          "series.");
  }
  std::map<std::string, int> uses;
  for (Series& series : all) {
    if (const int use = ++uses[series.id]; use > 1) series.id += fmt::format("-{}", use);
  }
  if (all.empty()) refuse(path, "found no CT volume there: it needs DICOM slices, at two positions at least");
  return all;
}

const Series& choose_series(const Path& path, const std::vector<Series>& all, const std::string& wanted) {
  std::vector<const Series*> matches;
  std::vector<std::string> lines;
  for (const Series& series : all) {
    if (series.id == wanted) return series;
    if (wanted.empty() || series.uid == wanted || series.description == wanted) matches.push_back(&series);
    lines.push_back(fmt::format("\"{}\" ({} slices of {} x {}{}{})", series.id, series.slices.size(), series.columns,
                                series.rows, series.description.empty() ? "" : ", ", series.description));
  }
  if (matches.size() == 1) return *matches[0];
  refuse(Code::series_not_chosen, path, "{}: {}",
         matches.empty() ? fmt::format("it holds no series \"{}\", only these", wanted) : "it holds several series",
         fmt::join(lines, ", "));
}

}  // namespace rayfit
