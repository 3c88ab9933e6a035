#include "core/case/view_camera.h"

#include "core/geometry/landmarks.h"
#include "core/io/dicom/header_camera.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

Calibration from_file(const Path& file, const Detector& detector, std::optional<int> index, double mm_per_unit) {
  return naming(file, [&] {
    Calibration calibration = parse_calibration(read_text(file), detector, index);
    Mat34 projection = calibration.camera.projection();
    projection.col(3) *= mm_per_unit;
    calibration.camera = Camera(projection, detector.width, detector.height);
    calibration.origins[0] += ", from " + file.filename().string();
    return calibration;
  });
}

Calibration from_vectors(const JsonValue& form, const Detector& detector) {
  form.allow_keys({"source", "detector_centre", "column_step", "row_step"});
  const Vec3 column_step = form["column_step"].numbers(3);
  const Vec3 row_step = form["row_step"].numbers(3);
  const Vec3 first = form["detector_centre"].numbers(3) - (detector.width - 1) / 2.0 * column_step -
                     (detector.height - 1) / 2.0 * row_step;
  return {.camera = Camera::from_detector(form["source"].numbers(3), first, column_step, row_step, detector.width,
                                          detector.height),
          .pixel_spacing_mm = Vec2(column_step.norm(), row_step.norm()),
          .origins = {"source and detector vectors, from the case"}};
}

Calibration from_nanodrr(const JsonValue& form, const Detector& detector) {
  form.allow_keys({"sdd", "delx", "dely", "x0", "y0", "rotation", "translation", "isocenter", "orientation"});
  const auto offset = [&](const char* key) { return form.find(key) ? form[key].number() : 0.0; };
  const Vec2 spacing(form["delx"].positive(), form["dely"].positive());
  const double to_detector = form["sdd"].positive();
  Mat3 intrinsics;
  intrinsics << to_detector / spacing.x(), 0, (detector.width - 1) / 2.0 + offset("x0") / spacing.x(), 0,
      to_detector / spacing.y(), (detector.height - 1) / 2.0 + offset("y0") / spacing.y(), 0, 0, 1;
  const Vec3 angles = form["rotation"].numbers(3);
  const Mat3 ras_from_arm = rotation_from_angles({0, 0, angles[0]}) * rotation_from_angles({angles[1], 0, 0}) *
                            rotation_from_angles({0, angles[2], 0});
  const bool from_behind = form.find("orientation") && form["orientation"].one_of({"AP", "PA"}) == 1;
  Mat3 arm_from_camera;
  arm_from_camera << -1, 0, 0, 0, 0, from_behind ? 1 : -1, 0, -1, 0;
  const Mat3 lps_from_ras = Vec3(-1, -1, 1).asDiagonal();
  const Mat3 rotation = (lps_from_ras * ras_from_arm * arm_from_camera).transpose();
  const Vec3 source = lps_from_ras * (ras_from_arm * form["translation"].numbers(3) + form["isocenter"].numbers(3));
  return {.camera = {compose_projection(intrinsics, rotation, -rotation * source), detector.width, detector.height},
          .pixel_spacing_mm = spacing,
          .origins = {"nanodrr's parameters, from the case; the world is the volume's own frame"}};
}

Calibration from_points(const JsonValue& list, const Detector& detector) {
  std::vector<Vec3> points;
  std::vector<Vec2> pixels;
  for (const JsonValue& pair : list.items()) {
    pair.allow_keys({"world", "pixel"});
    points.emplace_back(pair["world"].numbers(3));
    pixels.emplace_back(pair["pixel"].numbers(2));
  }
  const PointCalibration fit = camera_from_points(points, pixels, detector.width, detector.height);
  return {.camera = fit.camera,
          .origins = {fmt::format("fitted to {} points, with a residual of {:.2f} pixels", points.size(),
                                  fit.residual_pixels)}};
}

Calibration from_form(const JsonValue& form, const Path& folder, const XrayFile* image, const Detector& detector) {
  if (form.json().is_string()) return from_file(form.path(folder), detector, std::nullopt, 1);
  form.allow_keys({"file", "index", "unit", "K", "R", "t", "source", "detector_centre", "column_step", "row_step",
                   "nanodrr", "points", "primary_degrees", "secondary_degrees", "source_to_detector_mm",
                   "source_to_isocentre_mm"});
  if (form.find("file") || form.find("index") || form.find("unit")) {
    form.allow_keys({"file", "index", "unit"});
    const std::optional<JsonValue> index = form.find("index");
    const double mm = form.find("unit") ? std::array{1, 10, 1000}[form["unit"].one_of({"mm", "cm", "m"})] : 1;
    return from_file(form["file"].path(folder), detector,
                     index ? std::optional(index->whole(0, 1'000'000)) : std::nullopt, mm);
  }
  if (form.find("K") || form.find("R") || form.find("t")) {
    form.allow_keys({"K", "R", "t"});
    return {.camera = {compose_projection(form["K"].matrix(3, 3), form["R"].matrix(3, 3), form["t"].numbers(3)),
                       detector.width, detector.height},
            .origins = {"K, R and t, from the case"}};
  }
  if (form.find("source") || form.find("detector_centre")) return from_vectors(form, detector);
  if (form.find("nanodrr") || form.find("points")) {
    form.allow_keys({form.find("points") ? "points" : "nanodrr"});
    return form.find("points") ? from_points(form["points"], detector) : from_nanodrr(form["nanodrr"], detector);
  }
  form.allow_keys({"primary_degrees", "secondary_degrees", "source_to_detector_mm", "source_to_isocentre_mm"});
  const auto angle = [&](const char* key) { return form.find(key) ? std::optional(form[key].number()) : std::nullopt; };
  const auto length = [&](const char* key) {
    return form.find(key) ? std::optional(form[key].positive()) : std::nullopt;
  };
  return c_arm_calibration(image == nullptr ? nullptr : image->dicom(),
                           {angle("primary_degrees"), angle("secondary_degrees"), length("source_to_detector_mm"),
                            length("source_to_isocentre_mm")},
                           detector);
}

Calibration from_any_source(const JsonValue& view, const Path& folder, const XrayFile* image,
                            const Detector& detector) {
  if (const std::optional<JsonValue> projection = view.find("projection")) {
    const Mat34 matrix = projection->matrix(3, 4);
    try {
      return {.camera = {matrix, detector.width, detector.height},
              .side_is_known = false,
              .origins = {"3x4 matrix, from the case"}};
    } catch (const InputError& error) {
      projection->refuse(error.what());
    }
  }
  if (const std::optional<JsonValue> form = view.find("calibration")) return from_form(*form, folder, image, detector);
  if (image == nullptr || image->dicom() == nullptr) {
    view.refuse(
        "the view has no camera: give a \"projection\" or a \"calibration\", or use a DICOM image with its geometry");
  }
  return naming(image->path(), [&] { return header_calibration(*image->dicom(), detector); });
}

}  // namespace

Calibration view_calibration(const JsonValue& view, const Path& folder, const XrayFile* image, Detector detector) {
  if (const std::optional<JsonValue> spacing = view.find("pixel_spacing_mm"))
    detector.pixel_spacing_mm = spacing->positives(2);
  if (image != nullptr) detector.physical_frame = image->physical_frame();
  Calibration calibration = from_any_source(view, folder, image, detector);
  if (detector.pixel_spacing_mm) calibration.pixel_spacing_mm = detector.pixel_spacing_mm;
  return calibration;
}

}  // namespace rayfit
