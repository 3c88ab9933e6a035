#include "core/io/dicom/ct.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/stack.h"

namespace rayfit {
namespace {

void read_slice(const Slice& slice, std::span<float> values) {
  const DicomFile& file = *slice.file;
  file.read_stored(slice.frame, values);
  const double given_slope = file.number(tag::kRescaleSlope, slice.frame).value_or(1);
  const auto slope = static_cast<float>(given_slope == 0 ? 1 : given_slope);
  const auto intercept = static_cast<float>(file.number(tag::kRescaleIntercept, slice.frame).value_or(0));
  // Signed padding is often written as unsigned.
  const bool is_signed = file.number(tag::kPixelRepresentation) == 1;
  const auto stored = [&](double value) {
    return static_cast<float>(is_signed && value > 32767 ? value - 65536 : value);
  };
  const std::optional<double> padding = file.number(tag::kPadding);
  const float first = padding ? stored(*padding) : std::nanf("");
  const float last = padding ? stored(file.number(tag::kPaddingLimit).value_or(*padding)) : first;
  const float low = std::min(first, last);
  const float high = std::max(first, last);
  // A padding value that tissue can have too, such as 0 HU, would punch holes in the patient.
  const bool pads = high * slope + intercept < -500 || low * slope + intercept > 2500;
  constexpr float kAir = -1000;
  for (float& value : values) value = pads && value >= low && value <= high ? kAir : value * slope + intercept;
}

/// What is read from the first slice must hold for all.
void compare_slices(const Path& path, const Series& series, Warnings& warnings) {
  const Slice& first = series.slices[0];
  const auto tell = [&](const std::string& what, const auto& value_of) {
    const auto expected = value_of(first);
    const auto odd =
        std::ranges::find_if(series.slices, [&](const Slice& slice) { return value_of(slice) != expected; });
    return odd == series.slices.end() ? ""
                                      : fmt::format("{} and {} differ in {}", first.file->path().filename().string(),
                                                    odd->file->path().filename().string(), what);
  };
  const std::string rescale = tell("whether they have a " + tag::kRescaleIntercept.label(), [](const Slice& slice) {
    return slice.file->number(tag::kRescaleIntercept, slice.frame).has_value();
  });
  if (!rescale.empty()) refuse(path, "{}, so their values are not on one scale; export the CT again", rescale);
  const PatientKey patient = first.file->patient();
  if (const std::string other =
          tell("their patient", [&](const Slice& slice) { return slice.file->patient().differs_from(patient); });
      !other.empty())
    warnings.emplace_back(Code::other_patient, fmt::format("The slices {}.", other));
  for (const std::string& conflict : {tell(tag::kFrameOfReference.label(),
                                           [](const Slice& slice) { return slice.file->text(tag::kFrameOfReference); }),
                                      tell(tag::kPatientPosition.label(), [](const Slice& slice) {
                                        return slice.file->text(tag::kPatientPosition);
                                      })}) {
    if (!conflict.empty()) warnings.push_back(fmt::format("The slices {}: are they of one scan?", conflict));
  }
}

std::vector<Slice> without_copies(const Path& path, const Series& series, Warnings& warnings) {
  std::vector<Slice> slices;
  for (const Slice& slice : series.slices) {
    if (slices.empty() || series.normal().dot(slice.position - slices.back().position) > 1e-3) {
      slices.push_back(slice);
      continue;
    }
    std::vector<float> first(checked_count(path, series.columns, series.rows, 1));
    std::vector<float> second(first.size());
    read_slice(slices.back(), first);
    read_slice(slice, second);
    if (first != second && slice.file == slices.back().file) {
      refuse(path,
             "it holds several volumes that no stack, phase or acquisition number tells apart (frames {} and {} share "
             "a position); export one of them",
             slices.back().frame, slice.frame);
    }
    if (first != second) {
      refuse(path,
             "{} and {} are different slices at the same position; move the ones that do not belong out of the folder",
             slices.back().file->path().filename().string(), slice.file->path().filename().string());
    }
    warnings.push_back(
        fmt::format("{} repeats another slice, and is left out.", slice.file->path().filename().string()));
  }
  return slices;
}

std::vector<float> read_slices(const std::vector<Slice>& slices, std::size_t plane) {
  std::vector<float> voxels(plane * slices.size());
  // The frames of one file must take turns; separate files are decoded side by side.
  const int count = static_cast<int>(slices.size());
  const bool share_files = std::ranges::any_of(slices, [](const Slice& slice) { return slice.frame > 0; });
  parallel_for(count, share_files ? count : 1,
               [&](int z) { read_slice(slices[z], std::span(voxels).subspan(z * plane, plane)); });
  return voxels;
}

/// Interpolates planes at `places` onto `count` even steps from the first to the last.
std::vector<float> even_out(const std::vector<float>& voxels, std::size_t plane, const std::vector<double>& places,
                            int count) {
  std::vector<float> even(plane * count);
  parallel_for(count, 1, [&](int z) {
    const double place = places.back() * z / (count - 1);
    const std::size_t above =
        std::clamp<std::size_t>(std::ranges::upper_bound(places, place) - places.begin(), 1, places.size() - 1);
    const auto weight = static_cast<float>((place - places[above - 1]) / (places[above] - places[above - 1]));
    const float* lower = &voxels[(above - 1) * plane];
    const float* upper = lower + plane;
    for (std::size_t i = 0; i < plane; ++i) even[z * plane + i] = lower[i] + weight * (upper[i] - lower[i]);
  });
  return even;
}

}  // namespace

Volume stack_slices(const Path& path, const Series& series, std::vector<double>& scanned, Warnings& warnings) {
  if (!series.slices[0].file->all_texts(tag::kLutDescriptor, Tag{0x0028, 0x3000, "Modality LUT Sequence"}).empty())
    refuse(path, "a Modality LUT in place of a rescale is not supported; convert it to HU first");
  warnings.insert(warnings.end(), series.warnings.begin(), series.warnings.end());
  compare_slices(path, series, warnings);
  const std::vector<Slice> slices = without_copies(path, series, warnings);
  const Vec3 origin = slices[0].position;
  const Vec3 direction = (slices.back().position - origin).normalized();
  const double pixel_mm = series.column_step.norm();
  std::vector<double> places;
  std::vector<double> gaps;
  for (const Slice& slice : slices) {
    places.push_back(direction.dot(slice.position - origin));
    if (places.size() > 1) gaps.push_back(places.back() - places[places.size() - 2]);
    if ((slice.position - origin).cross(direction).norm() > 0.25 * pixel_mm || (!gaps.empty() && gaps.back() <= 0)) {
      refuse(path, "the slices are not in a straight line: {} lies beside the others",
             slice.file->path().filename().string());
    }
  }

  int count = static_cast<int>(slices.size());
  const double mean_gap = places.back() / (count - 1);
  bool is_even = true;
  for (int z = 0; z < count; ++z) is_even = is_even && std::abs(places[z] - z * mean_gap) <= 0.02 + 0.03 * mean_gap;
  const std::size_t plane = checked_count(path, series.columns, series.rows, count) / count;
  if (!is_even) {
    constexpr double kWidestBridgeMm = 12;
    const double usual = median(gaps);
    const auto widest = std::ranges::max_element(gaps);
    const std::string after = slices[widest - gaps.begin()].file->path().filename().string();
    if (*widest > std::max(kWidestBridgeMm, 3.5 * usual)) {
      refuse(path, "slices are missing: a gap of {:.1f} mm follows {}, where the usual step is {:.2f} mm", *widest,
             after, usual);
    }
    count = static_cast<int>(std::lround(places.back() / std::max(std::ranges::min(gaps), usual / 4))) + 1;
    checked_count(path, series.columns, series.rows, count);
    warnings.push_back(fmt::format(
        "The slices are unevenly spaced ({:.2f} to {:.2f} mm, the widest gap after {}), and were interpolated.",
        std::ranges::min(gaps), *widest, after));
  }
  if (const double tilt = degrees(std::acos(std::min(1.0, direction.dot(series.normal())))); tilt > 0.1) {
    warnings.push_back(
        fmt::format("The gantry was tilted by {:.1f} degrees; the slices keep their true positions.", tilt));
  }

  Volume volume{.size = {series.columns, series.rows, count}, .voxels = read_slices(slices, plane)};
  if (!is_even) volume.voxels = even_out(volume.voxels, plane, places, count);
  for (std::size_t z = 0; !is_even && z < places.size(); ++z)
    scanned.push_back(places[z] / places.back() * (count - 1));
  volume.volume_from_voxel.affine() << series.column_step, series.row_step, direction * places.back() / (count - 1),
      origin;
  return volume;
}

}  // namespace rayfit
