#include "core/case/view_camera.h"

#include "core/base/overloaded.h"
#include "core/geometry/landmarks.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/table_position.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Calibration calibration_from(const ProjectionMatrix& matrix, const Detector& detector) {
  return {.camera = {matrix.pixel_from_world, detector.width, detector.height},
          .side_is_known = false,
          .origins = {"3x4 matrix, from the case"}};
}

Calibration calibration_in_file(const CalibrationFile& entry, const Calibrator& parsed, const Detector& detector) {
  const Path& file = entry.file.path();
  return naming(file, [&] {
    Calibration calibration = parsed(detector);
    Mat34 projection = calibration.camera.projection();
    projection.col(3) *= millimetres_in(entry.unit);
    calibration.camera = Camera(projection, detector.width, detector.height);
    calibration.origins[0] += ", from " + file.filename().string();
    return calibration;
  });
}

Calibration calibration_from(const PinholeCamera& pinhole, const Detector& detector) {
  return {.camera = {compose_projection(pinhole.intrinsics, pinhole.rotation, pinhole.translation), detector.width,
                     detector.height},
          .origins = {"K, R and t, from the case"}};
}

Calibration calibration_from(const DetectorVectors& vectors, const Detector& detector) {
  const auto& [source, centre, column_step, row_step] = vectors;
  const Vec3 first = centre - (detector.width - 1) / 2.0 * column_step - (detector.height - 1) / 2.0 * row_step;
  return {.camera = Camera::from_detector(source, first, column_step, row_step, detector.width, detector.height),
          .pixel_spacing_mm = Vec2(column_step.norm(), row_step.norm()),
          .origins = {"source and detector vectors, from the case"}};
}

Calibration calibration_from(const NanodrrCamera& nanodrr, const Detector& detector) {
  const Vec2 focal = nanodrr.source_to_detector_mm / nanodrr.pixel_spacing_mm.array();
  const Vec2 principal = Vec2(detector.width - 1, detector.height - 1) / 2 +
                         nanodrr.principal_offset_mm.cwiseQuotient(nanodrr.pixel_spacing_mm);
  Mat3 intrinsics;
  intrinsics << focal.x(), 0, principal.x(), 0, focal.y(), principal.y(), 0, 0, 1;
  const Vec3& angles = nanodrr.rotation_degrees;
  const Mat3 ras_from_arm = rotation_from_angles({0, 0, angles[0]}) * rotation_from_angles({angles[1], 0, 0}) *
                            rotation_from_angles({0, angles[2], 0});
  Mat3 arm_from_camera;
  arm_from_camera << -1, 0, 0, 0, 0, nanodrr.is_from_behind ? 1 : -1, 0, -1, 0;
  const Mat3 lps_from_ras = Vec3(-1, -1, 1).asDiagonal();
  const Mat3 rotation = (lps_from_ras * ras_from_arm * arm_from_camera).transpose();
  const Vec3 source = lps_from_ras * (ras_from_arm * nanodrr.translation + nanodrr.isocentre);
  return {.camera = {compose_projection(intrinsics, rotation, -rotation * source), detector.width, detector.height},
          .pixel_spacing_mm = nanodrr.pixel_spacing_mm,
          .origins = {"nanodrr's parameters, from the case; the world is the volume's own frame"}};
}

Calibration calibration_from(const PointPairs& pairs, const Detector& detector) {
  const PointCalibration fit = camera_from_points(pairs.in_world, pairs.pixels, detector.width, detector.height);
  return {.camera = fit.camera,
          .origins = {fmt::format("fitted to {} points, with a residual of {:.2f} pixels", pairs.pixels.size(),
                                  fit.residual_pixels)}};
}

Calibration calibration_in_header(const DicomFile* header, const Detector& detector) {
  if (header == nullptr) {
    throw Refusal({Code::no_camera, "the view has no camera"});
  }
  return naming(header->path(), [&] {
    if (is_localizer(header)) return slot_calibration(header, {}, detector);
    return header->text(tag::kModality) == "RTIMAGE" ? rt_image_calibration(*header, detector)
                                                     : c_arm_calibration(header, {}, detector);
  });
}

std::optional<Vec2> detector_spacing(const DicomFile* header) {
  for (const Tag& tag : {tag::kImagePlaneSpacing, tag::kImagerPixelSpacing}) {
    const std::vector<double> stated = parse_dicom_numbers(header == nullptr ? "" : header->text(tag));
    if (stated.size() == 2 && stated[0] > 0 && stated[1] > 0) return Vec2(stated[1], stated[0]);
  }
  return std::nullopt;
}

/// Where the fit of an unknown camera begins: the source at the origin, the beam along z, and a usual C-arm's sizes.
Calibration guessed_calibration(const DicomFile* header, const Detector& detector) {
  constexpr double kSourceToDetectorMm = 1100;
  constexpr double kDetectorMm = 300;
  const std::optional<Vec2> spacing = detector.pixel_spacing_mm ? detector.pixel_spacing_mm : detector_spacing(header);
  const Vec2 pixel_mm = spacing.value_or(Vec2::Constant(kDetectorMm / std::max(detector.width, detector.height)));
  const Vec3 first((1 - detector.width) * pixel_mm.x() / 2, (1 - detector.height) * pixel_mm.y() / 2,
                   kSourceToDetectorMm);
  return {.camera = Camera::from_detector(Vec3::Zero(), first, pixel_mm.x() * Vec3::UnitX(),
                                          pixel_mm.y() * Vec3::UnitY(), detector.width, detector.height),
          .pixel_spacing_mm = spacing,
          .origins = {fmt::format(
              "{}the unknown camera's source is about {} mm from the detector{}", kAssumed, kSourceToDetectorMm,
              spacing ? "" : fmt::format(", which is about {} mm wide and has square pixels", kDetectorMm))}};
}

void compare_spacings(const Vec2& given, const DicomFile* header, Calibration& calibration) {
  std::optional<Vec2> other = detector_spacing(header);
  if (!other) other = calibration.pixel_spacing_mm;
  if (!other || other->isApprox(given, 5e-3)) return;
  calibration.warnings.push_back(fmt::format(
      "the case gives a pixel spacing of {:.4g} x {:.4g} mm, where its header or calibration has {:.4g} x {:.4g}.",
      given.x(), given.y(), other->x(), other->y()));
}

}  // namespace

ViewCamera::ViewCamera(const ViewEntry& view)
    : entry_(view.camera),
      pixel_spacing_mm_(view.pixel_spacing_mm),
      is_unknown_(view.camera_kind == CameraKind::unknown) {
  if (const auto* entry = std::get_if<CalibrationFile>(&entry_))
    from_file_ = naming(entry->file.path(),
                        [&] { return parse_calibration(read_text(entry->file.path()), entry->index, entry->origin); });
}

Calibration ViewCamera::calibration(const XrayFile* image, Detector detector) const {
  detector.pixel_spacing_mm = pixel_spacing_mm_;
  if (image != nullptr) {
    detector.physical_frame = image->physical_frame();
    detector.frame_warnings = image->frame_warnings();
  }
  const DicomFile* header = image == nullptr ? nullptr : image->dicom();
  const auto with_scout_doubted = [&](Calibration calibration) {
    if (is_localizer(header) && !calibration.slot)
      calibration.conflicts.emplace_back(
          "a CT's scout view has a camera with one source. With none given, its header gives the right one.");
    return calibration;
  };
  if (is_unknown_) return with_scout_doubted(guessed_calibration(header, detector));
  Calibration calibration = std::visit(
      Overloaded{[&](const HeaderCamera&) { return calibration_in_header(header, detector); },
                 [&](const CArmOverrides& given) { return c_arm_calibration(header, given, detector); },
                 [&](const SlotOverrides& given) { return slot_calibration(header, given, detector); },
                 [&](const CalibrationFile& file) { return calibration_in_file(file, from_file_, detector); },
                 [&](const auto& form) { return calibration_from(form, detector); }},
      entry_);
  if (header != nullptr) calibration.table = table_position(*header, detector.frame_in_file);
  if (pixel_spacing_mm_ && !calibration.slot) compare_spacings(*pixel_spacing_mm_, header, calibration);
  if (pixel_spacing_mm_) calibration.pixel_spacing_mm = pixel_spacing_mm_;
  return with_scout_doubted(calibration);
}

}  // namespace rayfit
