// The XA, XRF and enhanced XA/XRF modules of PS3.3, and the field of view of C.8.11.4.1.1.
#include <cmath>

#include "core/io/dicom/geometry_tags.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/tags.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// How far a moving arm has turned by this frame.
double increment(const DicomFile& header, const Tag& tag, int frame, GeometryTags& tags) {
  const std::vector<double> values = header.numbers(tag);
  const bool moves = header.text(tag::kPositionerMotion) == "DYNAMIC";
  if (values.empty() && moves && frame > 0 && !header.has_frame_groups() &&
      header.text(tag::kPrimaryIncrement).empty() && header.text(tag::kSecondaryIncrement).empty())
    throw InputError(fmt::format("the arm moves, but {} is missing", tag.label()));
  if (values.empty() || header.text(tag::kPositionerMotion) == "STATIC") return 0;
  if (values.size() != 1 && std::ssize(values) != header.frames())
    throw InputError(fmt::format("{} does not have one value for each frame", tag.label()));
  const double turned = values.size() == 1 ? values[0] * frame : values[frame];
  tags.note(fmt::format("{} adds {} at frame {}", tag.label(), turned, frame));
  return turned;
}

void read_distances(const CArmOverrides& given, GeometryTags& tags, CArm& arm) {
  std::optional<double> to_detector =
      tags.from_case("source_to_detector_mm", given.source_to_detector_mm, {tag::kSourceToDetector});
  if (!to_detector) to_detector = tags.length(tag::kSourceToDetector);
  std::optional<double> to_isocentre = tags.from_case("source_to_isocentre_mm", given.source_to_isocentre_mm,
                                                      {tag::kSourceToIsocentre, tag::kSourceToPatient});
  if (!to_isocentre) to_isocentre = tags.length(tag::kSourceToIsocentre);
  const bool is_stated = to_isocentre.has_value();
  if (!is_stated) to_isocentre = tags.length(tag::kSourceToPatient);
  if (!is_stated && to_isocentre) {
    tags.assume("Distance Source to Patient reaches to the isocentre");
    const std::optional<double> stated = tags.length(tag::kMagnification);
    if (to_detector && stated && std::abs(*stated * *to_isocentre / *to_detector - 1) > 0.03)
      tags.warn(fmt::format("{} is {}, but the distances give {:.3f}; the distances are used.",
                            tag::kMagnification.label(), *stated, *to_detector / *to_isocentre));
  }
  arm.source_to_detector_mm = tags.need(to_detector, tag::kSourceToDetector, "source_to_detector_mm");
  arm.source_to_isocentre_mm = tags.need(to_isocentre, tag::kSourceToPatient, "source_to_isocentre_mm");
}

/// At the detector.
std::optional<Vec2> spacing_in_header(GeometryTags& tags, const CArm& arm) {
  for (const Tag& tag : {tag::kImagerPixelSpacing, tag::kScannedPixelSpacing}) {
    if (std::optional<Vec2> spacing = tags.spacing(tag)) return spacing;
  }
  std::optional<Vec2> spacing = tags.spacing(tag::kPixelSpacing);
  if (!spacing) return std::nullopt;
  if (tags.text(tag::kSpacingCalibration).empty()) {
    tags.assume("Pixel Spacing is at the detector, and was not scaled to the patient");
    return spacing;
  }
  tags.warn({Code::pixel_spacing_assumed,
             "Pixel Spacing was calibrated to some depth in the patient, which is taken for the isocentre's."});
  return *spacing * arm.source_to_detector_mm / arm.source_to_isocentre_mm;
}

/// An image that was cropped or resized after it was taken keeps the tags of the whole.
void check_field_size(GeometryTags& tags, const CArm& arm, const Detector& detector) {
  const std::vector<double> field = parse_dicom_numbers(tags.text(tag::kFieldDimensions));
  if (tags.text(tag::kFieldShape) != "RECTANGLE" || field.size() != 2 || !(field[0] * field[1] > 0)) return;
  const Vec2 stored = arm.pixel_spacing_mm.cwiseProduct(Vec2(detector.width, detector.height));
  if (std::abs(std::sqrt(stored.prod() / (field[0] * field[1])) - 1) > 0.05) {
    tags.warn(
        fmt::format("{} is {} x {} mm, but the pixels cover {:.0f} x {:.0f}. If the image was cropped or resized, "
                    "its camera is wrong.",
                    tag::kFieldDimensions.label(), field[1], field[0], stored.x(), stored.y()));
  }
}

/// Takes a step in columns and rows of the detector to one in the stored image: a clockwise turn, then a flip.
Eigen::Matrix2d stored_from_detector(GeometryTags& tags) {
  const double turn = tags.number(tag::kFieldRotation).value_or(0);
  if (std::remainder(turn, 90) != 0)
    throw InputError(fmt::format("{} is {}; expected 0, 90, 180 or 270", tag::kFieldRotation.label(), turn));
  const bool is_flipped = tags.text(tag::kFieldFlip) == "YES";
  if (is_flipped) tags.note(tag::kFieldFlip.label() + " = YES");
  return Vec2(is_flipped ? -1 : 1, 1).asDiagonal() *
         Eigen::Rotation2Dd(radians(turn)).matrix().array().round().matrix();
}

/// From the stored image's middle to where the central ray meets it, in its pixels.
Vec2 central_ray_offset(GeometryTags& tags, const CArm& arm, const Detector& detector, const Eigen::Matrix2d& turn) {
  const std::vector<double> isocentre = tags.find(tag::kIsocentreProjection, 2);
  if (isocentre.empty()) {
    tags.assume("the central ray meets the image's middle");
    return Vec2::Zero();
  }
  const std::vector<double> origin = tags.find(tag::kFieldOrigin, 2);
  const std::optional<Vec2> element = tags.spacing(tag::kElementSpacing);
  if (origin.empty() || !element) {
    tags.warn(
        fmt::format("{} cannot be used without {} and {}, so the central ray is taken to meet the image's middle.",
                    tag::kIsocentreProjection.label(), tag::kFieldOrigin.label(), tag::kElementSpacing.label()));
    return Vec2::Zero();
  }
  // Both give the row first. The origin is a corner, and the isocentre counts from an element's centre.
  const Vec2 from_corner_mm =
      Vec2(isocentre[1] - origin[1] + 0.5, isocentre[0] - origin[0] + 0.5).cwiseProduct(*element);
  const Vec2 field_mm = turn.cwiseAbs() * arm.pixel_spacing_mm.cwiseProduct(Vec2(detector.width, detector.height));
  return (turn * (from_corner_mm - field_mm / 2)).cwiseQuotient(arm.pixel_spacing_mm);
}

/// Letters such as "LH" as a direction in LPS; the first counts most.
Vec3 direction_of(std::string_view letters) {
  Vec3 direction = Vec3::Zero();
  double weight = 1;
  for (const char letter : trim(letters)) {
    const std::size_t index = std::string_view("LPHRAF").find(letter);
    if (index == std::string_view::npos) return Vec3::Zero();
    direction[static_cast<int>(index % 3)] += index < 3 ? weight : -weight;
    weight /= 2;
  }
  return direction.normalized();
}

/// Where the stored columns and rows grow.
using ImageAxes = Eigen::Matrix<double, 3, 2>;

/// Of the eight ways to store the image, the one that Patient Orientation describes, or else the field's turn and flip.
ImageAxes stored_directions(const CArm& arm, const Eigen::Matrix2d& turn, GeometryTags& tags) {
  ImageAxes head_up;
  head_up << arm.column_direction(), arm.row_direction();
  const std::string orientation = tags.text(tag::kPatientOrientation);
  const std::vector<std::string_view> letters = split(orientation, '\\');
  if (letters.size() != 2 || direction_of(letters[0]).isZero() || direction_of(letters[1]).isZero()) {
    tags.assume(turn.isIdentity()
                    ? "the image is stored head up, as seen from behind the detector"
                    : "the image was head up, as seen from behind the detector, before it was turned or flipped");
    return head_up * turn.transpose();
  }
  const auto agreement = [&](const ImageAxes& axes) {
    return Vec2(axes.col(0).dot(direction_of(letters[0])), axes.col(1).dot(direction_of(letters[1])));
  };
  ImageAxes best = head_up;
  for (int way = 1; way < 8; ++way) {
    ImageAxes axes = head_up * Vec2((way & 1) != 0 ? -1 : 1, (way & 2) != 0 ? -1 : 1).asDiagonal();
    if ((way & 4) != 0) axes.col(0).swap(axes.col(1));
    if (agreement(axes).sum() > agreement(best).sum() + 1e-6) best = axes;
  }
  if (agreement(best).minCoeff() < 0.1) {
    throw Refusal({Code::unsupported_camera, fmt::format("{} is {}, which no image at these angles can have",
                                                         tag::kPatientOrientation.label(), orientation)});
  }
  tags.note(fmt::format("{} = {}", tag::kPatientOrientation.label(), orientation));
  return best;
}

}  // namespace

Calibration c_arm_calibration(const DicomFile* header, const CArmOverrides& given, const Detector& detector) {
  GeometryTags tags(header, detector.frame_in_file);
  tags.require_level({tag::kDetectorPrimaryAngle, tag::kDetectorSecondaryAngle, tag::kDetectorRotation,
                      tag::kColumnAngulation, tag::kPatientColumnAngulation});
  CArm arm;
  read_distances(given, tags, arm);
  const std::optional<Vec2> spacing =
      detector.pixel_spacing_mm ? detector.pixel_spacing_mm : spacing_in_header(tags, arm);
  if (!spacing) tags.need(std::nullopt, tag::kImagerPixelSpacing, "pixel_spacing_mm");
  arm.pixel_spacing_mm = spacing.value_or(Vec2::Ones());
  const auto angle = [&](std::optional<double> stated, const char* key, const Tag& tag, const Tag& increments) {
    if (stated || header == nullptr) return tags.need(tags.from_case(key, stated, {tag}), tag, key);
    const double first = tags.need(tags.number(tag), tag, key);
    return first + increment(*header, increments, detector.frame_in_file, tags);
  };
  arm.primary_degrees = angle(given.primary_degrees, "primary_degrees", tag::kPrimaryAngle, tag::kPrimaryIncrement);
  arm.secondary_degrees =
      angle(given.secondary_degrees, "secondary_degrees", tag::kSecondaryAngle, tag::kSecondaryIncrement);
  tags.require_complete();
  if (arm.source_to_isocentre_mm > arm.source_to_detector_mm)
    throw InputError("the distances put the isocentre behind the detector");

  check_field_size(tags, arm, detector);
  if (tags.text(tag::kGeometricalProperties) == "NON_UNIFORM")
    tags.warn("the header says that the image is distorted, and that is not corrected.");
  if (tags.text(tag::kArmKnowsTable) == "NO")
    tags.warn(
        "the C-arm is mobile, so its angles need not be those to the patient, and it may have been wheeled between "
        "views.");
  const Eigen::Matrix2d turn = stored_from_detector(tags);
  const ImageAxes axes = stored_directions(arm, turn, tags);
  arm.central_ray_offset = central_ray_offset(tags, arm, detector, turn);
  return tags.calibration(arm.camera(detector.width, detector.height, axes.col(0), axes.col(1)), World::patient,
                          arm.pixel_spacing_mm);
}

}  // namespace rayfit
