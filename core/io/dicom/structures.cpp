// PS3.3 C.8.8.5, C.8.8.6 and C.8.20.
#include "core/io/dicom/structures.h"

#include <algorithm>
#include <cmath>

#include "core/image/contours.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/format.h"
#include "core/io/pixels/stack.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

bool is_for(const DicomItem& item, const StructureFile::Entry& entry) {
  return parse_number(item.text(tag::kReferencedRoi)) == parse_number(entry.number);
}

std::vector<Contour> contours_of(const DicomFile& file, const StructureFile::Entry& entry, bool only_closed = true) {
  std::vector<Contour> contours;
  for (const DicomItem& roi : file.items(tag::kRoiContours)) {
    for (const DicomItem& item : is_for(roi, entry) ? roi.items(tag::kContours) : std::vector<DicomItem>{}) {
      const std::string type = item.text(tag::kContourType);
      if (only_closed && !type.starts_with("CLOSED")) continue;
      const std::vector<double> numbers = parse_dicom_numbers(item.text(tag::kContourData));
      if (numbers.empty() || numbers.size() % 3 != 0)
        throw InputError(fmt::format("its {} is damaged", tag::kContourData.label()));
      Contour& contour = contours.emplace_back(Contour{.is_exclusive = type.ends_with("XOR")});
      for (std::size_t i = 0; i < numbers.size(); i += 3) contour.points.emplace_back(&numbers[i]);
    }
  }
  return contours;
}

Vec3 vector_in(const DicomFile& file, const Tag& tag, int frame, std::size_t first = 0) {
  const std::vector<double> numbers = file.numbers(tag, frame);
  if (numbers.size() < first + 3) refuse(file.path(), "{} is missing, so frame {} has no position", tag.label(), frame);
  return Vec3(&numbers[first]);
}

/// Empty frames are often left out, so the gaps between the others do not always show it.
double slice_step(const DicomFile& file, const std::multimap<double, int>& frames_by_height) {
  double step = std::abs(file.number(tag::kSliceSpacing).value_or(0));
  if (step == 0) step = file.number(tag::kSliceThickness).value_or(0);
  double least_gap = HUGE_VAL;
  for (auto frame = frames_by_height.begin(), next = std::next(frame); next != frames_by_height.end();
       ++frame, ++next) {
    if (next->first - frame->first > 1e-2) least_gap = std::min(least_gap, next->first - frame->first);
  }
  if (std::isfinite(least_gap)) return least_gap / (step > 0 ? std::max(1.0, std::round(least_gap / step)) : 1);
  if (!(step > 0)) refuse(file.path(), "{} is missing", tag::kSliceThickness.label());
  return step;
}

}  // namespace

StructureFile::StructureFile(Path file)
    : file_(std::move(file)), is_segmentation_(file_.text(tag::kModality) == "SEG") {
  if (!is_segmentation_ && file_.text(tag::kModality) != "RTSTRUCT")
    refuse(file_.path(), "this is neither an RT Structure Set nor a Segmentation");
  for (const DicomItem& segment : file_.items(tag::kSegments))
    entries_.push_back({file_.in_utf8(segment.text(tag::kSegmentLabel)), segment.text(tag::kSegmentNumber),
                        file_.text(tag::kFrameOfReference)});
  const std::vector<DicomItem> observations = file_.items(tag::kRoiObservations);
  for (const DicomItem& roi : file_.items(tag::kRois)) {
    Entry& entry = entries_.emplace_back(
        Entry{file_.in_utf8(roi.text(tag::kRoiName)), roi.text(tag::kRoiNumber), roi.text(tag::kRoiFrame)});
    for (const DicomItem& item : observations) {
      entry.is_target |= is_for(item, entry) && item.text(tag::kRoiType).ends_with("TV");
      entry.is_marker |= is_for(item, entry) && item.text(tag::kRoiType) == "MARKER";
    }
  }
  if (entries_.empty()) refuse(file_.path(), "it holds no structures");
}

const StructureFile::Entry& StructureFile::find(const std::string& name) const {
  std::vector<std::string> names;
  for (const Entry& entry : entries_) names.push_back(entry.name);
  for (const bool is_exact : {true, false}) {
    const auto is_it = [&](const Entry& entry) {
      return is_exact ? entry.name == name : lower_case(entry.name) == lower_case(name);
    };
    const auto count = std::ranges::count_if(entries_, is_it);
    if (count == 1) return *std::ranges::find_if(entries_, is_it);
    if (count > 1)
      refuse(file_.path(), "{} structures are called '{}'; rename one in the planning system", count, name);
  }
  refuse(file_.path(), "it has no structure '{}'; choose among {}", name, fmt::join(names, ", "));
}

Volume StructureFile::mask(const Entry& entry, const SliceGrid& ct, Warnings& warnings) const {
  if (is_segmentation_) return mask_of_segment(entry, ct);
  FilledContours filled = naming(file_.path(), [&] {
    return at_place(fmt::format("structure '{}'", entry.name),
                    [&] { return fill_contours(contours_of(file_, entry), ct); });
  });
  if (filled.has_crossings)
    warnings.push_back(fmt::format("Contours of '{}' overlap in part, and the overlap counts as outside.", entry.name));
  return std::move(filled.mask);
}

std::vector<Vec3> StructureFile::small_parts(const Entry& entry, const SliceGrid& ct) const {
  constexpr double kLargestMm = 12;
  std::vector<Eigen::AlignedBox3d> parts;
  const Vec3 step = ct.volume_from_voxel.linear().cwiseAbs().rowwise().sum();
  const Vec3 touching = 1.1 * step + (ct.thickest() - 1) * ct.volume_from_voxel.linear().col(2).cwiseAbs();
  bool are_small = true;
  const auto add = [&](Eigen::AlignedBox3d box) {
    const Eigen::AlignedBox3d near(box.min() - touching, box.max() + touching);
    std::erase_if(
        parts, [&](const Eigen::AlignedBox3d& part) { return near.intersects(part) && !box.extend(part).isEmpty(); });
    are_small = are_small && parts.emplace_back(box).sizes().maxCoeff() <= kLargestMm;
  };
  if (is_segmentation_) {
    const Volume mask = mask_of_segment(entry, ct);
    for (std::size_t i = 0; i < mask.voxels.size() && are_small; ++i) {
      const Eigen::Vector3<std::size_t> voxel(i % mask.size[0], i / mask.size[0] % mask.size[1],
                                              i / mask.size[0] / mask.size[1]);
      if (mask.voxels[i] > 0) add(Eigen::AlignedBox3d(mask.volume_from_voxel * voxel.cast<double>()));
    }
  }
  for (const Contour& contour : naming(file_.path(), [&] {
         return at_place(fmt::format("structure '{}'", entry.name), [&] { return contours_of(file_, entry, false); });
       })) {
    Eigen::AlignedBox3d box;
    for (const Vec3& point : contour.points) box.extend(point);
    add(box);
  }
  std::vector<Vec3> middles;
  for (std::size_t i = 0; are_small && i < parts.size(); ++i) middles.emplace_back(parts[i].center());
  return middles;
}

Volume StructureFile::mask_of_segment(const Entry& entry, const SliceGrid& ct) const {
  file_.check_pixel_length();
  const Vec3 across = vector_in(file_, tag::kImageOrientation, 0).normalized();
  const Vec3 down = vector_in(file_, tag::kImageOrientation, 0, 3).normalized();
  const Vec3 normal = across.cross(down);
  const std::vector<double> spacing = file_.numbers(tag::kPixelSpacing);
  if (spacing.size() != 2 || !(spacing[0] > 0 && spacing[1] > 0 && normal.norm() > 0.99))
    refuse(file_.path(), "{} or {} is missing or damaged", tag::kPixelSpacing.label(), tag::kImageOrientation.label());
  std::multimap<double, int> frames;
  for (int frame = 0; frame < file_.frames(); ++frame) {
    // A label map has all segments in each frame.
    if (const std::optional<double> segment = file_.number(tag::kReferencedSegment, frame);
        !segment || segment == parse_number(entry.number))
      frames.emplace(normal.dot(vector_in(file_, tag::kImagePosition, frame)), frame);
  }
  if (frames.empty()) return {};

  // Under a tilted gantry the frames follow the table, and not their normal.
  const Vec3 first = vector_in(file_, tag::kImagePosition, frames.begin()->second);
  const Vec3 run = vector_in(file_, tag::kImagePosition, frames.rbegin()->second) - first;
  const Vec3 ct_step = ct.volume_from_voxel.linear().col(2);
  const Affine voxel_from_volume = ct.volume_from_voxel.inverse();
  // A frame on a thick slice of an uneven CT stands for all of that slice.
  const bool follows_ct =
      !ct.scanned.empty() && voxel_from_volume.linear().row(2).normalized().cross(normal.transpose()).norm() < 1e-3;
  const double step = follows_ct ? std::abs(normal.dot(ct_step)) : slice_step(file_, frames);
  const Vec3 along = normal.dot(run) > 1e-2 ? run : std::abs(normal.dot(ct_step.normalized())) > 0.7 ? ct_step : normal;
  const Vec3 stride = along * step / normal.dot(along);
  const double margin = follows_ct ? std::ceil(ct.thickest() / 2) : 0;
  const double slices = std::round(normal.dot(run) / step) + 1 + 2 * margin;
  const std::size_t count =
      checked_count(file_.path(), file_.columns(), file_.rows(), static_cast<std::size_t>(std::min(slices, 1e9)));
  Volume mask{.size = {file_.columns(), file_.rows(), static_cast<int>(slices)}, .units = Units::density, .highest = 1};
  mask.volume_from_voxel.affine() << spacing[1] * across, spacing[0] * down, stride, first - margin * stride;
  mask.voxels.resize(count);

  const auto slice_of = [&](const Vec3& place) {
    return std::round(follows_ct ? ct.slice_at((voxel_from_volume * place).z()) : normal.dot(place - first) / step);
  };
  std::multimap<double, int> planes;
  for (int z = 0; z < mask.size[2]; ++z) planes.emplace(slice_of(mask.volume_from_voxel * Vec3(0, 0, z)), z);
  std::vector<float> values(count / mask.size[2]);
  const double half = file_.number(tag::kMostFractional).value_or(1) / 2;
  for (const auto& [height, frame] : frames) {
    const Vec3 place = vector_in(file_, tag::kImagePosition, frame);
    if (!((mask.volume_from_voxel.inverse() * place).head<2>().norm() <= 0.5))
      refuse(file_.path(), "its frames do not lie one behind another, which is not supported");
    file_.read_stored(frame, values);
    const std::optional<double> label =
        file_.number(tag::kReferencedSegment, frame) ? std::nullopt : parse_number(entry.number);
    for (auto [plane, end] = planes.equal_range(slice_of(place)); plane != end; ++plane) {
      float* voxels = &mask.voxels[plane->second * values.size()];
      for (std::size_t i = 0; i < values.size(); ++i)
        voxels[i] = (label ? values[i] == *label : values[i] >= half) ? 1.0F : voxels[i];
    }
  }
  return std::ranges::max(mask.voxels) > 0 ? mask : Volume{};
}

bool is_segmentation(const Path& file) {
  return !is_directory(file) && pixel_format_of(file) == PixelFormat::dicom &&
         DicomFile(file).text(tag::kModality) == "SEG";
}

}  // namespace rayfit
