// A localizer's Image Plane module (PS3.3, C.7.6.2) places it on the plane through the scanner's axis.
#include "core/io/dicom/geometry_tags.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

constexpr double kUsualSourceToAxisMm = 580;

void require_slot_axes(const Vec3& columns, const Vec3& rows) {
  if (!(std::abs(columns.norm() - 1) + std::abs(rows.norm() - 1) + std::abs(columns.dot(rows)) < 0.01))
    throw InputError("the directions of a slot camera's columns and rows must be unit vectors at right angles");
  if (std::max(std::abs(columns.z()), std::abs(rows.z())) < 0.99)
    throw InputError("a slot camera travels along z, but neither its columns nor its rows run that way");
}

/// Of length 1. With nothing given, it is the side from which a scout is mostly taken: the front, or the left.
Vec3 side_of(const std::optional<Vec3>& towards_source, const Vec3& normal) {
  const double along = normal.dot(towards_source.value_or(Vec3(0.9, -1, 0)).normalized());
  if (towards_source && !(std::abs(along) > 0.99))
    throw InputError(R"("towards_source" must be at right angles to the image's columns and rows)");
  return along < 0 ? Vec3(-normal) : normal;
}

}  // namespace

bool is_localizer(const DicomFile* header) {
  return header != nullptr && header->text(tag::kModality) == "CT" &&
         header->text(tag::kImageType).find("LOCALIZER") != std::string::npos;
}

Calibration slot_calibration(const DicomFile* header, const SlotOverrides& overrides, const Detector& detector) {
  const bool is_scout = is_localizer(header);
  GeometryTags tags(is_scout ? header : nullptr, detector.frame_in_file);
  const SlotOverrides given = with_scanner_filled_in(overrides);
  if (given.scanner) tags.note(fmt::format("the geometry of {}", name_of(*given.scanner)));

  const std::vector<double> axes = tags.find(tag::kImageOrientation, 6);
  const auto direction = [&](const std::optional<Vec3>& own, int first, const char* key) {
    if (!own && axes.empty()) tags.need(std::nullopt, tag::kImageOrientation, key);
    return own.value_or(axes.empty() ? Vec3::Zero() : Vec3(&axes[first]));
  };
  const Vec3 columns = direction(given.column_direction, 0, "column_direction");
  const Vec3 rows = direction(given.row_direction, 3, "row_direction");
  const std::vector<double> position = tags.find(tag::kImagePosition, 3);
  if (is_scout && !given.first_pixel && position.empty()) tags.need(std::nullopt, tag::kImagePosition, "first_pixel");
  std::optional<Vec2> spacing = detector.pixel_spacing_mm;
  if (!spacing)
    spacing = is_scout ? tags.spacing(tag::kPixelSpacing) : GeometryTags(header, 0).spacing(tag::kPixelSpacing);
  if (!spacing && given.scanner) {
    spacing = Vec2::Constant(kEosPixelMm);
    tags.assume(fmt::format("the image has the scanner's own pixels, of {} mm", kEosPixelMm));
  }
  if (!spacing) tags.need(std::nullopt, tag::kPixelSpacing, "pixel_spacing_mm");
  tags.require_complete("slot");
  require_slot_axes(columns, rows);

  const Vec3 column_step = spacing.value().x() * columns.normalized();
  const Vec3 row_step = spacing.value().y() * rows.normalized();
  Vec3 first = -(detector.width - 1) / 2.0 * column_step - (detector.height - 1) / 2.0 * row_step;
  first.z() = 0;
  if (given.first_pixel || !position.empty()) {
    first = given.first_pixel ? *given.first_pixel : Vec3(position.data());
  } else {
    tags.assume("the image's middle line is the z axis, and its first pixel is at z = 0");
  }
  std::optional<double> distance =
      tags.from_case("source_to_axis_mm", overrides.source_to_axis_mm, {tag::kSourceToPatient});
  if (!distance) distance = given.scanner ? given.source_to_axis_mm : tags.length(tag::kSourceToPatient);
  const SlotGeometry slot{distance.value_or(kUsualSourceToAxisMm), given.spacing.value_or(SlotSpacing::equal_steps),
                          !given.towards_source, !given.spacing, !distance};
  if (slot.fits_side) tags.assume("the source is on the side from which the volume fits better");
  if (slot.fits_spacing)
    tags.assume("the pixels across the fan are at equal steps or equal angles, whichever fits better");
  if (slot.fits_distance)
    tags.assume(fmt::format("the source's distance from the axis is about {} mm, and is fitted", kUsualSourceToAxisMm));

  Vec3 to_source = slot.source_to_axis_mm * side_of(given.towards_source, columns.cross(rows).normalized());
  const std::vector<double> centre =
      given.axis_point ? std::vector<double>{} : tags.find(tag::kDataCollectionCentre, 3);
  // Anonymisers put zeros in place of what they remove.
  if (given.axis_point || (!centre.empty() && !Vec3(centre.data()).isZero())) {
    const Vec3 middle = first + (detector.width - 1) / 2.0 * column_step + (detector.height - 1) / 2.0 * row_step;
    const Vec3 across = (std::abs(columns.z()) < std::abs(rows.z()) ? columns : rows).normalized();
    to_source += across.dot((given.axis_point ? *given.axis_point : Vec3(centre.data())) - middle) * across;
  } else {
    tags.assume("the image is centred on the scanner's axis, and has not been cropped across its fan");
  }
  Calibration calibration =
      tags.calibration(slot_camera(first, column_step, row_step, to_source, detector.width, detector.height),
                       is_scout ? World::scanner : World::own, spacing.value());
  calibration.slot = slot;
  return calibration;
}

}  // namespace rayfit
