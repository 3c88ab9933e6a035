#include "app/clicks.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/limits.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/xray_file.h"
#include "core/workflow/studies/phantom_calibration.h"

namespace rayfit::app {
namespace {

class CalibrateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("--grid", grid_, "An image of a hole plate or bead plate, for a distortion file");
    options.add("--cube", cube_, "An image of a bead cube, for a camera");
    options.required("-o,--output", output_, "The distortion file, or the camera's 3x4 matrix");
    options.add("--residuals", residuals_, "The image of the residuals; by default beside the output");
    options.add("--frame", frame_, "Which frame of a multi-frame file, from 0", 0, limits::kFrames);
    options.add("--framespec", framespec_, "The cube's beads, as XMALab's .csv");
    options.add("--ref", references_, "XMALab's .ref, which names some beads");
    options.add("--unit", unit_, "Of the framespec; by default mm", names_of<LengthUnit>());
    options.add("--bead", clicks_, "BEAD=COLUMN,ROW, by name or by number from 1; give four");
    options.add("--distortion", distortion_, "To undo in the cube's image first");
    options.add("--mayacam", mayacam_, "Also write the camera as MayaCam 2.0");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    if (grid_.empty() == cube_.empty()) throw InputError("give an image with --grid or with --cube (see --help)");
    const bool has_cube_flags = !framespec_.empty() || !references_.empty() || !clicks_.empty() ||
                                !distortion_.empty() || !mayacam_.empty() || !unit_.empty();
    if (cube_.empty() && has_cube_flags)
      throw InputError("--framespec, --ref, --unit, --bead, --distortion and --mayacam are for --cube");
    if (!cube_.empty() && framespec_.empty()) throw InputError("--cube needs the --framespec of its beads");
    if (residuals_.empty()) residuals_ = Path(output_).replace_extension(".residuals.png");
    const Path& file = cube_.empty() ? grid_ : cube_;
    std::vector<Path> inputs = Source(file).files();
    inputs.insert(inputs.end(), {framespec_, references_, distortion_});
    Outputs outputs("calibrate", inputs);
    for (const Path& output : {output_, residuals_, mayacam_}) {
      if (!output.empty()) outputs.claim(output);
    }

    XrayFile images(file);
    if (images.frames() > 1 && !frame_)
      refuse(file, "it holds {} frames; pick one with --frame, from 0", images.frames());
    const Image image = images.read(frame_.value_or(0)).image;
    const PhantomCalibration made =
        cube_.empty() ? calibrate_with_plate(image, file) : calibrate_with_cube(image, file, cube_request());
    outputs.write(output_, made.text);
    if (made.camera && !mayacam_.empty()) outputs.write(mayacam_, format_mayacam(*made.camera));
    outputs.write(residuals_, encode_png(made.residuals));
    warn(outputs.commit(made.job));
    show(made.summary);
    warn(made.warnings);
    show(fmt::format("Wrote {}. {} shows the residuals, {} times as long as they are.", output_.string(),
                     residuals_.string(), kResidualScale));
    return kDone;
  }

 private:
  [[nodiscard]] CubeRequest cube_request() const {
    if (unit_.empty()) say("Assumed: the framespec is in mm, unless --unit says otherwise. XMALab's often are in cm.");
    CubeRequest request{framespec_, references_, distortion_, from_name<LengthUnit>(unit_).value_or(LengthUnit::mm)};
    for (const std::string& text : clicks_) request.clicks.push_back(parse_click(text, "--bead", "26=412,230"));
    return request;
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
