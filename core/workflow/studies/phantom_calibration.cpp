#include "core/workflow/studies/phantom_calibration.h"

#include "core/base/filters.h"
#include "core/calibration/cube.h"
#include "core/image/marks.h"
#include "core/image/overlay.h"
#include "core/image/undistortion.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/formats/framespec.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string hash_of(const Image& image) {
  return hash_bytes({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size() * sizeof(float)});
}

/// The image, dimmed, with a ring on each spot that was used and a line along its residual.
ColourImage residual_image(const Image& image, std::span<const SpotResidual> residuals) {
  const ValueRange range = value_range(image, 0.005);
  ColourImage canvas(image.width, image.height);
  std::ranges::transform(image.pixels, canvas.pixels.begin(), [&](float value) {
    const auto grey = static_cast<std::uint8_t>(120 * range.place(value));
    return Rgb{grey, grey, grey};
  });
  for (const SpotResidual& residual : residuals) {
    draw_ring(canvas, residual.pixel, 2, object_colour(1));
    draw_line(canvas, residual.pixel, residual.pixel + kResidualScale * residual.miss, object_colour(0));
  }
  return canvas;
}

}  // namespace

PhantomCalibration calibrate_with_plate(const Image& image, const Path& file) {
  const PlateFit fit = naming(file, [&] { return fit_plate(image); });
  Json json = distortion_json(fit.distortion);
  json.update({{"spots", fit.residuals.size()}, {"residual_pixels", root_mean_square(fit.residuals)}});
  PhantomCalibration made{
      format_json(json), std::nullopt, residual_image(image, fit.residuals),
      fmt::format(
          "Fitted {} spots, {:.1f} pixels apart. They lie {:.2f} pixels RMS from a perfect lattice, and {:.2f} once "
          "corrected.",
          fit.residuals.size(), fit.pitch_pixels, fit.uncorrected_pixels, root_mean_square(fit.residuals))};
  made.job = hash_of(image);
  if (fit.covered_share < 0.4)
    made.warnings.push_back(
        fmt::format("The plate covers only {:.0f}% of the image, and the correction does not hold beyond it.",
                    100 * fit.covered_share));
  return made;
}

PhantomCalibration calibrate_with_cube(Image image, const Path& file, const CubeRequest& request) {
  Framespec cube = naming(request.framespec, [&] { return parse_framespec(read_text(request.framespec)); });
  if (!request.references.empty())
    naming(request.references, [&] { add_references(read_text(request.references), cube); });
  for (Vec3& bead : cube.beads) bead *= millimetres_in(request.unit);
  std::map<int, Vec2> clicks;
  for (const auto& click : request.clicks) {
    if (!clicks.emplace(naming(request.framespec, [&] { return cube.find(click.first); }), click.second).second)
      throw InputError(fmt::format("the bead '{}' is clicked twice", click.first));
  }
  if (!request.distortion.empty()) {
    const Distortion distortion = read_distortion(request.distortion);
    naming(request.distortion, [&] { require_size(distortion, image.width, image.height); });
    image = Undistortion(distortion).apply(image);
    for (auto& [bead, pixel] : clicks) pixel = distortion.corrected(pixel);
  }

  const CubeFit fit = naming(file, [&] { return fit_cube(image, cube.beads, clicks); });
  PhantomCalibration made{
      format_projection(fit.camera), fit.camera, residual_image(image, fit.residuals),
      fmt::format("Fitted {} of {} beads to {:.2f} pixels RMS. The source is {:.0f} mm from the first bead.",
                  fit.residuals.size(), cube.beads.size(), root_mean_square(fit.residuals),
                  (fit.camera.source() - cube.beads[0]).norm())};
  made.job = hash_of(image);
  if (root_mean_square(fit.residuals) > 0.5)
    made.warnings.emplace_back(Code::large_calibration_residuals, "The residuals are large. Is the image distorted?");
  if (fit.camera.projection().leftCols<3>().determinant() < 0)
    made.warnings.emplace_back(
        "The image is mirrored, or the framespec is left-handed. If it is the framespec, every volume will look "
        "mirrored.");
  return made;
}

}  // namespace rayfit
