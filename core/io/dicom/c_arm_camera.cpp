#include "core/io/dicom/header_camera.h"

#include <cmath>

#include "core/geometry/rigs.h"
#include "core/io/dicom/tags.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// Reads numbers from a header, if there is one, and writes down where each came from.
class Gatherer {
 public:
  Gatherer(const DicomFile* header, int frame) : header_(header), frame_(frame) {}

  std::vector<double> find(const Tag& tag, std::size_t count) {
    std::vector<double> values = header_ == nullptr ? std::vector<double>{} : header_->numbers(tag, frame_);
    if (values.empty()) return values;
    if (values.size() != count) throw InputError(fmt::format("{} is damaged: expected {} numbers", tag.label(), count));
    origins.push_back(fmt::format("{} = {}", tag.label(), fmt::join(values, ", ")));
    return values;
  }

  /// The case's value, else that of the first tag which has one. A length of 0 counts as absent.
  double need(std::optional<double> given, const char* key, std::initializer_list<Tag> tags, bool is_length) {
    if (given) {
      origins.push_back(fmt::format("{} = {}, from the case", key, *given));
      return *given;
    }
    for (const Tag& tag : tags) {
      const std::vector<double> values = find(tag, 1);
      if (!values.empty() && (!is_length || values[0] > 0)) return values[0];
    }
    throw InputError(fmt::format(
        "the camera's geometry lacks the {}; give {}", tags.begin()->label(),
        key == nullptr ? "a \"projection\" or \"calibration\"" : fmt::format("\"calibration\": {{\"{}\": ...}}", key)));
  }

  Vec2 need_spacing(const std::optional<Vec2>& given, std::initializer_list<Tag> tags) {
    if (given) {
      origins.push_back(fmt::format("pixel_spacing_mm = {}, {}, from the case", given->x(), given->y()));
      return *given;
    }
    for (const Tag& tag : tags) {
      const std::vector<double> values = find(tag, 2);
      if (values.empty() || !(values[0] > 0 && values[1] > 0)) continue;
      if (tag.element == tag::kPixelSpacing.element)
        assume("Pixel Spacing is at the detector, and was not scaled to the patient");
      return {values[1], values[0]};  // DICOM gives the rows' first
    }
    throw InputError(fmt::format("the camera's geometry lacks the pixel spacing, {}; give \"pixel_spacing_mm\"",
                                 tags.begin()->label()));
  }

  void assume(const std::string& what) { origins.push_back("assumed: " + what); }

  void require_level(std::initializer_list<Tag> tags) const {
    constexpr double kNoiseDegrees = 0.05;
    for (const Tag& tag : tags) {
      const double angle = header_ == nullptr ? 0 : header_->number(tag, frame_).value_or(0);
      if (std::abs(std::remainder(angle, 360)) > kNoiseDegrees) {
        throw InputError(
            fmt::format("{} is {} degrees, and a tilt is not supported; give a \"projection\"", tag.label(), angle));
      }
    }
  }

  std::vector<std::string> origins;

 private:
  const DicomFile* header_;
  int frame_;
};

/// How far a moving arm has turned by this frame.
double increment(const DicomFile& header, const Tag& tag, int frame, Gatherer& gatherer) {
  const std::vector<double> values = header.numbers(tag);
  const bool moves = header.text(tag::kPositionerMotion) == "DYNAMIC";
  if (values.empty() && moves && frame > 0 && header.numbers(tag::kPrimaryIncrement).empty() &&
      header.numbers(tag::kSecondaryIncrement).empty()) {
    throw InputError(fmt::format("the arm moves, but {} is missing", tag.label()));
  }
  if (values.empty() || header.text(tag::kPositionerMotion) == "STATIC") return 0;
  if (values.size() != 1 && std::ssize(values) != header.frames())
    throw InputError(fmt::format("{} does not have one value for each frame", tag.label()));
  const double turned = values.size() == 1 ? values[0] * frame : values[frame];
  gatherer.origins.push_back(fmt::format("{} adds {} at frame {}", tag.label(), turned, frame));
  return turned;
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

/// Of the eight ways to store the image, the one that Patient Orientation describes.
std::pair<Vec3, Vec3> stored_directions(const CArm& arm, const std::string& orientation, Gatherer& gatherer) {
  std::pair<Vec3, Vec3> best{arm.column_direction(), arm.row_direction()};
  const std::vector<std::string_view> letters = split(orientation, '\\');
  if (letters.size() != 2 || direction_of(letters[0]).isZero() || direction_of(letters[1]).isZero()) {
    gatherer.assume("the image is stored head up, as seen from behind the detector");
    return best;
  }
  const auto agreement = [&](const std::pair<Vec3, Vec3>& axes) {
    return Vec2(axes.first.dot(direction_of(letters[0])), axes.second.dot(direction_of(letters[1])));
  };
  for (int way = 1; way < 8; ++way) {
    std::pair<Vec3, Vec3> axes{((way & 1) != 0 ? -1 : 1) * arm.column_direction(),
                               ((way & 2) != 0 ? -1 : 1) * arm.row_direction()};
    if ((way & 4) != 0) std::swap(axes.first, axes.second);
    if (agreement(axes).sum() > agreement(best).sum() + 1e-6) best = axes;
  }
  if (agreement(best).minCoeff() < 0.1) {
    throw InputError(fmt::format("{} is {}, which no image at these angles can have; give a \"projection\"",
                                 tag::kPatientOrientation.label(), orientation));
  }
  gatherer.origins.push_back(fmt::format("{} = {}", tag::kPatientOrientation.label(), orientation));
  return best;
}

Calibration rt_image_calibration(const DicomFile& header, const Detector& detector) {
  Gatherer gatherer(&header, detector.frame);
  gatherer.require_level({tag::kGantryPitch});
  const Vec2 spacing = gatherer.need_spacing(detector.pixel_spacing_mm, {tag::kImagePlaneSpacing});
  const double to_isocentre = gatherer.need(std::nullopt, nullptr, {tag::kMachineSad}, true);
  const double gantry = gatherer.need(std::nullopt, nullptr, {tag::kGantryAngle}, false);
  const double to_image = gatherer.need(std::nullopt, nullptr, {tag::kRtImageSid}, true);
  std::vector<double> receptor = gatherer.find(tag::kReceptorTranslation, 3);
  if (receptor.empty()) {
    receptor = {0, 0, to_isocentre - to_image};
    gatherer.assume("the receptor is on the beam's axis");
  }
  if (std::abs(to_isocentre - receptor[2] - to_image) > 1) {
    throw InputError(fmt::format("{} and {} disagree on the distance to the image", tag::kReceptorTranslation.label(),
                                 tag::kRtImageSid.label()));
  }
  std::vector<double> axes = gatherer.find(tag::kRtImageOrientation, 6);
  if ((axes.empty() && header.text(tag::kRtImagePlane) == "NON_NORMAL") ||
      (!axes.empty() && std::abs(axes[2]) + std::abs(axes[5]) > 1e-3)) {
    throw InputError("the RT Image's plane is tilted (NON_NORMAL), which is not supported; give a \"projection\"");
  }
  if (axes.empty()) axes = {1, 0, 0, 0, -1, 0};
  const Vec3 column_step = spacing.x() * Vec3(axes.data());
  const Vec3 row_step = spacing.y() * Vec3(&axes[3]);
  const std::vector<double> position = gatherer.find(tag::kRtImagePosition, 2);
  if (position.empty()) gatherer.assume("the image is centred on the receptor");
  const Vec3 first = position.empty()
                         ? Vec3(-(detector.width - 1) / 2.0 * column_step - (detector.height - 1) / 2.0 * row_step)
                         : Vec3(position[0], position[1], 0);
  const std::vector<double> turn = gatherer.find(tag::kReceptorAngle, 1);
  const Mat3 room_from_gantry = rotation_from_angles({0, gantry, 0});
  const Mat3 room_from_receptor = room_from_gantry * rotation_from_angles({0, 0, turn.empty() ? 0 : turn[0]});
  gatherer.assume("the gantry angle is that of the imaging source");
  return {.camera = Camera::from_detector(room_from_gantry * Vec3(0, 0, to_isocentre),
                                          room_from_gantry * Vec3(receptor.data()) + room_from_receptor * first,
                                          room_from_receptor * column_step, room_from_receptor * row_step,
                                          detector.width, detector.height),
          .world = World::room,
          .pixel_spacing_mm = spacing,
          .origins = gatherer.origins};
}

}  // namespace

Calibration c_arm_calibration(const DicomFile* header, const CArmOverrides& given, const Detector& detector) {
  Gatherer gatherer(header, detector.frame);
  gatherer.require_level({tag::kDetectorPrimaryAngle, tag::kDetectorSecondaryAngle});
  CArm arm;
  arm.pixel_spacing_mm =
      gatherer.need_spacing(detector.pixel_spacing_mm, {tag::kImagerPixelSpacing, tag::kPixelSpacing});
  arm.source_to_detector_mm =
      gatherer.need(given.source_to_detector_mm, "source_to_detector_mm", {tag::kSourceToDetector}, true);
  arm.source_to_isocentre_mm = gatherer.need(given.source_to_isocentre_mm, "source_to_isocentre_mm",
                                             {tag::kSourceToPatient, tag::kSourceToIsocentre}, true);
  arm.primary_degrees = gatherer.need(given.primary_degrees, "primary_degrees", {tag::kPrimaryAngle}, false);
  arm.secondary_degrees = gatherer.need(given.secondary_degrees, "secondary_degrees", {tag::kSecondaryAngle}, false);
  if (header != nullptr && !given.primary_degrees)
    arm.primary_degrees += increment(*header, tag::kPrimaryIncrement, detector.frame, gatherer);
  if (header != nullptr && !given.secondary_degrees)
    arm.secondary_degrees += increment(*header, tag::kSecondaryIncrement, detector.frame, gatherer);
  if (arm.source_to_isocentre_mm > arm.source_to_detector_mm)
    throw InputError("the distances put the isocentre behind the detector");
  const auto [columns, rows] =
      stored_directions(arm, header == nullptr ? "" : header->text(tag::kPatientOrientation, detector.frame), gatherer);
  gatherer.assume("the central ray meets the image's middle");
  return {.camera = arm.camera(detector.width, detector.height, columns, rows),
          .world = World::patient,
          .pixel_spacing_mm = arm.pixel_spacing_mm,
          .origins = gatherer.origins};
}

Calibration header_calibration(const DicomFile& header, const Detector& detector) {
  return header.text(tag::kModality) == "RTIMAGE" ? rt_image_calibration(header, detector)
                                                  : c_arm_calibration(&header, {}, detector);
}

}  // namespace rayfit
