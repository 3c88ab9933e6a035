#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/case/upgrade.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/table.h"
#include "core/objective/renderer.h"
#include "core/results/label_renderer.h"

namespace rayfit::app {
namespace {

constexpr float kBrightest = 65535;

void write_drr(Outputs& outputs, const Path& file, const Image& drr) {
  if (file.extension() == ".mha") return write_meta_image(outputs, file, drr);
  if (file.extension() == ".tif") return write_tiff(outputs, file, drr);
  const float highest = std::ranges::max(drr.pixels);
  outputs.write(file, encode_png(drr, highest > 0 ? kBrightest / highest : 0));
}

std::string label_table_of(const LoadedCase& loaded) {
  std::string table = "slice,object,label,name,rayfit_channels\n";
  int slice = 0;
  for (const auto& [object, label] : label_channels(loaded))
    table += fmt::format("{},{},{},{},1\n", slice++, object, label.value, csv_text(label.name));
  return table;
}

class DrrCommand final : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.required("-o,--output", folder_, "The folder for view0.mha, view1.mha, ...");
    options.add("--format", format_, "mha and tif hold mm as floats; png is scaled to fill 16 bits",
                {"mha", "tif", "png"});
    options.add("--tissue", tissue_, "What the DRR shows of a CT", names_of<Tissue>());
    options.add("--labels", measure_,
                "Also write view0-labels.mha, ... with a slice for each label: its share of the DRR, or its path in mm",
                names_of<Measure>());
    options.flag("--registered", is_registered_,
                 "Of a result: draw its poses and deformations, through the cameras that it used");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    InputCache cache;
    const Inputs inputs = read_inputs(source_.read(), cache);
    const Case& input = inputs.input;
    Warnings warnings;
    const LoadedCase& loaded = inputs.loaded;
    const Scene scene = is_registered_ ? registered_scene(inputs, warnings) : loaded.scene;
    for (const View& view : scene.views) {
      if (view.camera_kind == CameraKind::unknown)
        naming(input.file, [&] { require_exact_cameras({&view, 1}, "a DRR"); });
    }
    std::vector<std::optional<Rigid>> poses;
    for (const Object& object : scene.objects) {
      if (!object.initial_pose) refuse(input.file, "object '{}' has no initial pose to draw it at", object.name);
      poses.push_back(object.initial_pose);
    }
    std::vector<Path> files(scene.views.size());
    for (std::size_t i = 0; i < files.size(); ++i) files[i] = folder_ / fmt::format("view{}.{}", i, format_);
    const std::optional<Measure> measure = from_name<Measure>(measure_);
    const auto stack_file = [&](std::size_t view) { return folder_ / fmt::format("view{}-labels.mha", view); };
    std::vector<Path> of_labels{folder_ / "labels.csv"};
    for (std::size_t i = 0; i < files.size(); ++i) of_labels.push_back(stack_file(i));
    Outputs outputs("drr", input_files(input), written_without_record);
    outputs.claim_in(folder_, files);
    if (measure) outputs.claim_in(folder_, of_labels);
    outputs.reserve(folder_);
    tell(loaded);
    warn(warnings);
    const Renderer renderer(device.get(), scene.objects, *from_name<Tissue>(tissue_));
    for (const std::string& note : renderer.notes()) warn({note});

    std::optional<LabelRenderer> labels;
    if (measure) {
      const std::optional<Outcome> outcome = is_registered_ ? stored_outcome(inputs) : std::nullopt;
      labels.emplace(device.get(), loaded, *from_name<Tissue>(tissue_), outcome ? &*outcome : nullptr);
      outputs.write(of_labels[0], label_table_of(loaded));
    } else {
      for (const Path& earlier : of_labels) outputs.retire(earlier);
    }
    // While one image is drawn and read back, the last few are being written.
    constexpr std::size_t kInFlight = 4;
    std::array<Image, kInFlight> images;
    std::array<std::future<void>, kInFlight> writing;
    StatusLine status;
    for (std::size_t i = 0; i < files.size() && !stop.stop_requested(); ++i) {
      const std::size_t slot = i % kInFlight;
      if (writing[slot].valid()) writing[slot].get();
      images[slot] = renderer.draw(scene.views[i].camera, poses);
      if (std::ranges::all_of(images[slot].pixels, [](float value) { return value == 0; })) {
        warn({fmt::format("The DRR of '{}' is blank: the volume is empty, off the detector or behind the source.",
                          scene.views[i].name)});
      }
      writing[slot] = std::async(std::launch::async, write_drr, std::ref(outputs), files[i], std::cref(images[slot]));
      if (labels && measure)
        write_meta_stack(outputs, stack_file(i), labels->draw(scene.views[i].camera, poses, *measure));
      status.show_count(i + 1, files.size(), 0, "views");
    }
    for (std::future<void>& write : writing) {
      if (write.valid()) write.get();
    }
    const bool is_stopped = stop.stop_requested();
    status.clear();
    warn(outputs.commit(data_fingerprint(input, inputs.hashes) + (is_registered_ ? " registered" : ""),
                        is_stopped ? Extent::stopped : Extent::whole));
    return is_stopped ? kInterrupted : kDone;
  }

 private:
  CaseOptions source_;
  Path folder_;
  std::string format_ = "mha";
  std::string tissue_ = "all";
  std::string measure_;

  bool is_registered_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_drr_command() { return std::make_unique<DrrCommand>(); }

}  // namespace rayfit::app
