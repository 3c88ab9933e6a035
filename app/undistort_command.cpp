#include "app/commands.h"
#include "app/terminal.h"
#include "core/image/undistortion.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/output.h"
#include "core/io/pixels/tiff.h"
#include "core/io/pixels/writers.h"
#include "core/io/xray_file.h"

namespace rayfit::app {
namespace {

class UndistortCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("image", image_, "The image, or a file of several frames");
    options.required("--distortion", distortion_, "From `rayfit calibrate --grid`, or XMALab's lookup table");
    options.required("-o,--output", output_, "The corrected image (.tif or .mha); frames become NAME.00000.tif, ...");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    check_device(device_);
    const bool is_tiff = extension_of(output_).starts_with(".tif");
    if (!is_tiff && extension_of(output_) != ".mha") refuse(output_, "a corrected image is written as .tif or .mha");
    XrayFile stored(image_);
    std::vector<Path> files(stored.frames(), output_);
    for (std::size_t i = 0; i < files.size() && files.size() > 1; ++i)
      files[i].replace_extension(fmt::format(".{:05}{}", i, output_.extension().string()));
    std::vector<Path> inputs = Source(image_).files();
    inputs.push_back(distortion_);
    Outputs outputs("undistort", inputs);
    if (files.size() > 1) outputs.leave_no_records();
    // A stopped run's frames must not lie among the whole run's, where they would pass for further frames.
    for (const Path& file : files) outputs.claim(file, files.size() > 1 ? absolute(file).parent_path() : Path());

    const Distortion distortion = read_distortion(distortion_);
    const Undistortion undistortion(distortion);
    StatusLine status;
    for (int frame = 0; frame < stored.frames() && !stop.stop_requested(); ++frame) {
      const Image image = stored.read(frame).image;
      naming(distortion_, [&] { require_size(distortion, image.width, image.height); });
      (is_tiff ? write_tiff : write_meta_image)(outputs, files[frame], undistortion.apply(image),
                                                "An X-ray, undistorted by rayfit");
      status.show_count(frame + 1, files.size(), 0, "frames");
    }
    const bool is_stopped = stop.stop_requested();
    status.clear();
    warn(outputs.commit(Source(image_).hash(), is_stopped ? Extent::stopped : Extent::whole));
    return is_stopped ? kInterrupted : kDone;
  }

 private:
  Path image_;
  Path distortion_;
  Path output_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_undistort_command() { return std::make_unique<UndistortCommand>(); }

}  // namespace rayfit::app
