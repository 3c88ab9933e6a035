#include "app/clicks.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/base/filters.h"
#include "core/calibration/cube.h"
#include "core/case/camera_entry.h"
#include "core/image/marks.h"
#include "core/image/overlay.h"
#include "core/image/undistortion.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/formats/framespec.h"
#include "core/io/limits.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/text.h"
#include "core/io/xray_file.h"

namespace rayfit::app {
namespace {

constexpr double kResidualScale = 20;

/// The picture, dimmed, with a ring on each spot that was used and a line along its residual.
std::string residual_picture(const Image& image, std::span<const SpotResidual> residuals) {
  const ValueRange range = value_range(image, 0.005);
  ColourImage picture(image.width, image.height);
  std::ranges::transform(image.pixels, picture.pixels.begin(), [&](float value) {
    const auto grey = static_cast<std::uint8_t>(120 * range.place(value));
    return Rgb{grey, grey, grey};
  });
  for (const SpotResidual& residual : residuals) {
    draw_ring(picture, residual.pixel, 2, object_colour(1));
    draw_line(picture, residual.pixel, residual.pixel + kResidualScale * residual.miss, object_colour(0));
  }
  return encode_png(picture);
}

class CalibrateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("--grid", grid_, "A picture of a hole plate or bead plate, for a distortion file");
    options.add("--cube", cube_, "A picture of a bead cube, for a camera");
    options.required("-o,--output", output_, "The distortion file, or the camera's 3x4 matrix");
    options.add("--residuals", residuals_, "The picture of the residuals; by default beside the output");
    options.add("--frame", frame_, "Which frame of a multi-frame file, from 0", 0, limits::kFrames);
    options.add("--framespec", framespec_, "The cube's beads, as XMALab's .csv");
    options.add("--ref", references_, "XMALab's .ref, which names some beads");
    options.add("--unit", unit_, "Of the framespec; by default mm", names_of<LengthUnit>());
    options.add("--bead", clicks_, "BEAD=COLUMN,ROW, by name or by number from 1; give four");
    options.add("--distortion", distortion_, "To undo in the cube's picture first");
    options.add("--mayacam", mayacam_, "Also write the camera as MayaCam 2.0");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    if (grid_.empty() == cube_.empty()) throw InputError("give a picture with --grid or with --cube (see --help)");
    const bool has_cube_flags = !framespec_.empty() || !references_.empty() || !clicks_.empty() ||
                                !distortion_.empty() || !mayacam_.empty() || !unit_.empty();
    if (cube_.empty() && has_cube_flags)
      throw InputError("--framespec, --ref, --unit, --bead, --distortion and --mayacam are for --cube");
    if (!cube_.empty() && framespec_.empty()) throw InputError("--cube needs the --framespec of its beads");
    if (residuals_.empty()) residuals_ = Path(output_).replace_extension(".residuals.png");
    const Path& file = cube_.empty() ? grid_ : cube_;
    std::vector<Path> inputs = Source(file).files();
    inputs.insert(inputs.end(), {framespec_, references_, distortion_});
    std::vector<Path> outputs{output_, residuals_, mayacam_};
    std::erase(inputs, Path());
    std::erase(outputs, Path());
    check_outputs(outputs, inputs);

    XrayFile pictures(file);
    if (pictures.frames() > 1 && !frame_)
      refuse(file, "it holds {} frames; pick one with --frame, from 0", pictures.frames());
    Image image = pictures.read(frame_.value_or(0)).image;
    const std::vector<SpotResidual> residuals = cube_.empty() ? measure_distortion(image) : measure_camera(image);
    write_file(residuals_, residual_picture(image, residuals));
    fmt::print("Wrote {}. {} shows the residuals, {} times as long as they are.\n", output_.string(),
               residuals_.string(), kResidualScale);
    return kDone;
  }

 private:
  [[nodiscard]] std::vector<SpotResidual> measure_distortion(const Image& image) const {
    const PlateFit fit = naming(grid_, [&] { return fit_plate(image); });
    Json json = distortion_json(fit.distortion);
    json.update({{"spots", fit.residuals.size()}, {"residual_pixels", root_mean_square(fit.residuals)}});
    write_file(output_, format_json(json));
    fmt::print(
        "Fitted {} spots, {:.1f} pixels apart. They lie {:.2f} pixels RMS from a perfect lattice, and {:.2f} once "
        "corrected.\n",
        fit.residuals.size(), fit.pitch_pixels, fit.uncorrected_pixels, root_mean_square(fit.residuals));
    if (fit.covered_share < 0.4)
      warn({fmt::format("The plate covers only {:.0f}% of the picture, and the correction does not hold beyond it.",
                        100 * fit.covered_share)});
    return fit.residuals;
  }

  /// Undoes any distortion in `image`.
  std::vector<SpotResidual> measure_camera(Image& image) const {
    Framespec cube = naming(framespec_, [&] { return parse_framespec(read_text(framespec_)); });
    if (!references_.empty()) naming(references_, [&] { add_references(read_text(references_), cube); });
    if (unit_.empty()) say("Assumed: the framespec is in mm, unless --unit says otherwise. XMALab's often are in cm.");
    for (Vec3& bead : cube.beads) bead *= millimetres_in(from_name<LengthUnit>(unit_).value_or(LengthUnit::mm));
    std::map<int, Vec2> clicks;
    for (const std::string& text : clicks_) {
      const std::pair<std::string, Vec2> click = parse_click(text, "--bead", "26=412,230");
      if (!clicks.emplace(naming(framespec_, [&] { return cube.find(click.first); }), click.second).second)
        throw InputError(fmt::format("--bead {}: that bead is clicked twice", text));
    }
    if (!distortion_.empty()) {
      const Distortion distortion = read_distortion(distortion_);
      naming(distortion_, [&] { require_size(distortion, image.width, image.height); });
      image = Undistortion(distortion).apply(image);
      for (auto& [bead, pixel] : clicks) pixel = distortion.corrected(pixel);
    }

    const CubeFit fit = naming(cube_, [&] { return fit_cube(image, cube.beads, clicks); });
    write_file(output_, format_projection(fit.camera));
    if (!mayacam_.empty()) write_file(mayacam_, format_mayacam(fit.camera));
    fmt::print("Fitted {} of {} beads to {:.2f} pixels RMS. The source is {:.0f} mm from the first bead.\n",
               fit.residuals.size(), cube.beads.size(), root_mean_square(fit.residuals),
               (fit.camera.source() - cube.beads[0]).norm());
    if (root_mean_square(fit.residuals) > 0.5)
      warn({"The residuals are large. Is the picture distorted? See --distortion."});
    if (fit.camera.projection().leftCols<3>().determinant() < 0)
      warn(
          {"The picture is mirrored, or the framespec is left-handed. If it is the framespec, every volume will look "
           "mirrored."});
    return fit.residuals;
  }

  Path grid_;
  Path cube_;
  Path output_;
  Path residuals_;
  std::optional<int> frame_;
  Path framespec_;
  Path references_;
  std::string unit_;
  std::vector<std::string> clicks_;
  Path distortion_;
  Path mayacam_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_calibrate_command() { return std::make_unique<CalibrateCommand>(); }

}  // namespace rayfit::app
