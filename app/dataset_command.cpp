#include "app/commands.h"
#include "app/terminal.h"
#include "core/workflow/dataset/dataset_job.h"

namespace rayfit::app {
namespace {

class DatasetCommand final : public Command {
 public:
  void declare(Options& options) override {
    DatasetRecipe& recipe = request_.recipe;
    options.add("table", table_, "A table of CTs, with the columns volume, segmentation and points");
    options.required("-o,--output", request_.folder, "The folder for the images and annotations.json");
    options.add("--volume", volume_, "In place of a table: one CT");
    options.add("--segmentation", segmentation_, "Its labels: a label map, a DICOM Segmentation or a folder of masks");
    options.add("--points", points_, "Its landmarks: a table, or 3D Slicer's markups");
    options.add("--tool", recipe.tools, "A tool's mesh, to lie in the beam at random; repeat for more");
    options.add("--tool-material", recipe.tool_material, "Of all tools", {"steel", "titanium"});
    options.add("--count", request_.count, "How many images, of all CTs together", 1, 100'000'000);
    options.add("--size", recipe.pixels, "Pixels across an image", 16, 4096);
    options.add("--seed", recipe.seed, "The same seed gives the same set", 0, 1'000'000'000);
    for (int i = 0; i < kVariedCount; ++i) {
      const VariedKey& varied = kVariedKeys[i];
      std::string flag = fmt::format("--{}", varied.key);
      std::ranges::replace(flag, '_', '-');
      options.add(flag, recipe.ranges[i],
                  fmt::format("{} (default {},{})", varied.help, varied.usual[0], varied.usual[1]));
    }
    options.add("--shard", shard_, "K/N writes the Kth of N shares; by default a Slurm array's task, or else all");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    if (table_.empty() == volume_.empty()) throw InputError("give a table of CTs, or one with --volume (see --help)");
    if (!table_.empty() && !(segmentation_.empty() && points_.empty()))
      throw InputError("--segmentation and --points are for --volume; a table has them as columns");
    const auto if_named = [](const Path& file) { return file.empty() ? std::nullopt : std::optional<Source>(file); };
    Warnings warnings;
    request_.recipe.subjects = table_.empty()
                                   ? std::vector<DatasetSubject>{{volume_, if_named(segmentation_), if_named(points_)}}
                                   : read_subjects(table_, warnings);
    request_.recipe.validate();
    request_.shard = Shard::parse(shard_);
    request_.stop = stop;
    StartingDevice starting(device_);
    const std::unique_ptr<TensorDevice> device = open_tensor_device(starting.get().name());
    StatusLine status;
    request_.progress = [&](std::size_t done, std::size_t total, std::size_t done_before) {
      if (!warnings.empty()) status.clear();
      warn(std::exchange(warnings, {}));
      status.show_count(done, total, done_before, "images");
    };
    const DatasetState state = run_dataset_job(request_, *device, warnings);
    status.clear();
    warn(warnings);
    if (state == DatasetState::stopped) {
      say("Stopped. The same command carries on.");
      return kInterrupted;
    }
    show(state == DatasetState::whole
             ? fmt::format("Wrote {}, of {} images.", (request_.folder / "annotations.json").string(), request_.count)
             : "This shard is done. The last one to finish writes annotations.json.");
    return kDone;
  }

 private:
  DatasetRequest request_;
  Path table_;
  Path volume_;
  Path segmentation_;
  Path points_;
  std::string shard_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_dataset_command() { return std::make_unique<DatasetCommand>(); }

}  // namespace rayfit::app
