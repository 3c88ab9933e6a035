#include "core/io/dicom/series.h"

#include <algorithm>
#include <map>

#include "core/base/parallel.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/format.h"

namespace rayfit {
namespace {

constexpr double kSamePlaceMm = 1e-3;

bool is_of_ct_class(const DicomFile& file) {
  return file.text(tag::kSopClass).starts_with("1.2.840.10008.5.1.4.1.1.2");
}

/// Null for a file that is no part of any volume.
std::shared_ptr<const DicomFile> open_slice_file(const Path& path) {
  if (std::filesystem::is_empty(path) && extension_of(path) != ".dcm") return nullptr;
  if (pixel_format_of(path) != PixelFormat::dicom) return nullptr;
  auto file = std::make_shared<const DicomFile>(path);
  if (file->text(tag::kImageType).find("LOCALIZER") != std::string::npos) return nullptr;
  // A slice that ends between two elements parses well, but it has lost its pixels.
  if (!file->has_pixels() && !is_of_ct_class(*file)) return nullptr;
  if (file->text(tag::kImagePosition).empty() && file->has_pixels() && !is_of_ct_class(*file)) return nullptr;
  file->check_pixel_length();
  return file;
}

std::vector<double> require_numbers(const DicomFile& file, const Tag& tag, int frame, std::size_t count) {
  std::vector<double> numbers = file.numbers(tag, frame);
  if (numbers.size() != count) refuse(file.path(), "{} is missing, so the slice has no place", tag.label());
  return numbers;
}

void add_slice(std::vector<Series>& all, const std::shared_ptr<const DicomFile>& file, int frame) {
  const std::vector<double> position = require_numbers(*file, tag::kImagePosition, frame, 3);
  const std::vector<double> axes = require_numbers(*file, tag::kImageOrientation, frame, 6);
  const std::vector<double> spacing = require_numbers(*file, tag::kPixelSpacing, frame, 2);
  const Vec3 column_step = spacing[1] * Vec3(axes.data()).normalized();
  const Vec3 row_step = spacing[0] * Vec3(axes.data() + 3).normalized();
  if (!(spacing[0] > 0 && spacing[1] > 0 && column_step.cross(row_step).norm() > 0.1 * spacing[0] * spacing[1])) {
    refuse(file->path(), "{} or {} is damaged", tag::kPixelSpacing.label(), tag::kImageOrientation.label());
  }
  const std::string uid = file->text(tag::kSeriesUid);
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
  series->slices.push_back({file, frame, Vec3(position.data())});
}

/// Acquisitions that follow one another make one volume; those that cover the same stretch are several.
std::vector<Series> split_acquisitions(const Series& series) {
  std::map<std::string, Series> parts;
  for (const Slice& slice : series.slices) {
    const std::string number = slice.file->text(tag::kAcquisitionNumber, slice.frame);
    auto [part, is_new] = parts.try_emplace(number, series);
    if (is_new) part->second.slices.clear();
    part->second.slices.push_back(slice);
  }
  const auto height = [&](const Slice& slice) { return series.normal().dot(slice.position); };
  bool overlap = false;
  for (const auto& [a, first] : parts) {
    for (const auto& [b, second] : parts) {
      overlap = overlap || (a != b && std::min(height(first.slices.back()), height(second.slices.back())) >
                                          std::max(height(first.slices[0]), height(second.slices[0])) + kSamePlaceMm);
    }
  }
  if (!overlap) return {series};
  std::vector<Series> result;
  for (auto& [number, part] : parts) {
    part.id += "/" + number;
    result.push_back(std::move(part));
  }
  return result;
}

}  // namespace

std::vector<Series> find_series(const Path& path) {
  const std::vector<Path> paths = is_directory(path) ? list_files(path, true) : std::vector{path};
  std::vector<std::shared_ptr<const DicomFile>> files(paths.size());
  parallel_for(static_cast<int>(paths.size()), 4, [&](int i) { files[i] = open_slice_file(paths[i]); });
  std::vector<Series> grouped;
  for (const auto& file : files) {
    for (int frame = 0; file && frame < file->frames(); ++frame) add_slice(grouped, file, frame);
  }
  std::vector<Series> all;
  for (Series& series : grouped) {
    std::ranges::stable_sort(series.slices, {},
                             [&](const Slice& slice) { return series.normal().dot(slice.position); });
    for (Series& part : split_acquisitions(series)) {
      if (series.normal().dot(part.slices.back().position - part.slices[0].position) > kSamePlaceMm)
        all.push_back(std::move(part));
    }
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
  refuse(path, "{}; choose one with \"series\" or --series: {}",
         matches.empty() ? fmt::format("it holds no series \"{}\"", wanted) : "it holds several series",
         fmt::join(lines, ", "));
}

}  // namespace rayfit
