// The RT Image module of PS3.3, C.8.8.2.
#include <algorithm>
#include <cmath>

#include "core/io/dicom/geometry_tags.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

void require_one_standpoint(const DicomFile& header, int frame) {
  for (const Tag& tag :
       {tag::kGantryAngle, tag::kSupportAngle, tag::kTableVertical, tag::kTableLongitudinal, tag::kTableLateral}) {
    const std::vector<double> values = header.by_exposure(tag, frame);
    const bool is_angle = tag.element <= tag::kSupportAngle.element;
    if (std::ranges::any_of(values, [&](double value) { return Readout{value, is_angle}.differs_from(values[0]); }))
      throw InputError(
          fmt::format("the image adds up exposures that differ in {}, so it has no one camera", tag.label()));
  }
}

/// The directions of growing columns and rows, in the receptor's frame.
std::pair<Vec3, Vec3> receptor_axes(GeometryTags& tags) {
  const std::vector<double> axes = tags.find(tag::kRtImageOrientation, 6);
  if (axes.empty() ? tags.text(tag::kRtImagePlane) == "NON_NORMAL" : std::abs(axes[2]) + std::abs(axes[5]) > 1e-3)
    throw Refusal({Code::unsupported_camera, "the RT Image's plane is tilted (NON_NORMAL), which is not supported"});
  if (axes.empty()) return {Vec3::UnitX(), -Vec3::UnitY()};
  const Vec3 columns(axes.data());
  const Vec3 rows(&axes[3]);
  if (std::abs(columns.norm() - 1) + std::abs(rows.norm() - 1) + std::abs(columns.dot(rows)) > 0.01)
    throw InputError(fmt::format("{} is damaged: it should hold two unit vectors at right angles",
                                 tag::kRtImageOrientation.label()));
  return {columns, rows};
}

Vec3 receptor_place(GeometryTags& tags, double to_isocentre, double to_image) {
  const std::vector<double> receptor = tags.find(tag::kReceptorTranslation, 3);
  if (receptor.empty()) {
    tags.assume("the receptor is on the beam's axis");
    return {0, 0, to_isocentre - to_image};
  }
  if (std::abs(to_isocentre - receptor[2] - to_image) > 1) {
    throw InputError(fmt::format("{} and {} disagree on the distance to the image", tag::kReceptorTranslation.label(),
                                 tag::kRtImageSid.label()));
  }
  return Vec3(receptor.data());
}

/// An image that was centred and then given another spacing lies off the middle by one share along both axes. A crop
/// seldom does.
void check_spacing(const Vec3& first, const Vec3& to_middle_of_row, const Vec3& to_middle_of_column, double pixel_mm,
                   GeometryTags& tags) {
  const auto share_of = [&](const Vec3& half) { return 1 + first.dot(half) / half.squaredNorm(); };
  const double share = share_of(to_middle_of_row);
  const double one_pixel = pixel_mm / std::min(to_middle_of_row.norm(), to_middle_of_column.norm());
  if (std::abs(share) > 0.75 * one_pixel && std::abs(share) < 0.2 &&
      std::abs(share - share_of(to_middle_of_column)) < one_pixel / 4)
    tags.doubt(fmt::format("{} is that of a centred image whose pixel spacing is {:.1f}% {}.",
                           tag::kRtImagePosition.label(), 100 * std::abs(share), share > 0 ? "smaller" : "larger"));
}

}  // namespace

Calibration rt_image_calibration(const DicomFile& header, const Detector& detector) {
  GeometryTags tags(&header, detector.frame_in_file);
  tags.require_level({tag::kGantryPitch});
  require_one_standpoint(header, detector.frame_in_file);
  const std::optional<Vec2> given_spacing =
      detector.pixel_spacing_mm ? detector.pixel_spacing_mm : tags.spacing(tag::kImagePlaneSpacing);
  if (!given_spacing) tags.need(std::nullopt, tag::kImagePlaneSpacing, "pixel_spacing_mm");
  const double to_isocentre = tags.need(tags.length(tag::kMachineSad), tag::kMachineSad, "");
  const double gantry = tags.need(tags.number(tag::kGantryAngle), tag::kGantryAngle, "");
  const double to_image = tags.need(tags.length(tag::kRtImageSid), tag::kRtImageSid, "");
  tags.require_complete();
  const Vec2 spacing = given_spacing.value_or(Vec2::Ones());
  const Vec3 receptor = receptor_place(tags, to_isocentre, to_image);
  const auto [columns, rows] = receptor_axes(tags);
  const Vec3 column_step = spacing.x() * columns;
  const Vec3 row_step = spacing.y() * rows;
  const std::vector<double> position = tags.find(tag::kRtImagePosition, 2);
  if (position.empty()) tags.assume("the image is centred on the receptor");
  const Vec3 first = position.empty()
                         ? Vec3(-(detector.width - 1) / 2.0 * column_step - (detector.height - 1) / 2.0 * row_step)
                         : Vec3(position[0], position[1], 0);
  check_spacing(first, (detector.width - 1) / 2.0 * column_step, (detector.height - 1) / 2.0 * row_step,
                spacing.maxCoeff(), tags);
  const Mat3 room_from_gantry = rotation_from_angles({0, gantry, 0});
  const Mat3 room_from_receptor =
      room_from_gantry * rotation_from_angles({0, 0, tags.number(tag::kReceptorAngle).value_or(0)});
  tags.assume("the gantry angle is that of the imaging source");
  return tags.calibration(
      Camera::from_detector(room_from_gantry * Vec3(0, 0, to_isocentre),
                            room_from_gantry * receptor + room_from_receptor * first, room_from_receptor * column_step,
                            room_from_receptor * row_step, detector.width, detector.height),
      World::room, spacing);
}

}  // namespace rayfit
