#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/case/poses.h"
#include "core/case/upgrade.h"
#include "core/io/output.h"
#include "core/workflow/studies/capture_range.h"

namespace rayfit::app {
namespace {

class EvaluateCommand final : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.required("-o,--output", folder_, "The folder for trials.csv, summary.csv, plot.svg and bound.svg");
    options.add("--truth", truth_, "The known poses (a result, .tfm, .tra or poses.csv), if the case has no \"truth\"");
    options.add("--distances", study_.distances_mm,
                "Of the initial poses from the truth, in mm (default 5,10,20,40,80)");
    options.flag("--no-start", has_no_initial_pose_, "Give the trials no initial pose at all");
    options.add("--kind", kind_, "What each trial withholds, falsifies or spoils of the case", names_of<TrialKind>());
    options.add("--other-volume", other_volume_, "For --kind wrong: a stranger's CT, which every third trial gets");
    options.add("--starts", starts_, "At each distance; by default 10, or 28 for --kind spoilt", 1, 100000);
    options.add("--right-mm", study_.right_mm, "A result is right within this distance", 1e-3, 1e3);
    options.add("--right-degrees", study_.right_degrees, "and this angle", 1e-3, 180);
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    if (std::ranges::min(study_.distances_mm) < 0) throw InputError("--distances must not be negative");
    study_.kind = from_name<TrialKind>(kind_).value_or(study_.kind);
    // Twice through the kinds, so that each comes with points and without.
    study_.starts = starts_.value_or(study_.kind == TrialKind::spoilt ? 28 : study_.starts);
    if (has_no_initial_pose_ || study_.kind == TrialKind::unknown) study_.distances_mm = {kNoInitialPose};
    if (!other_volume_.empty() && study_.kind != TrialKind::wrong)
      throw InputError("--other-volume is for --kind wrong");
    StartingDevice device(device_);
    const Case input = with_settings(source_.read(), settings_);
    check_settings_suit_kind(input);
    const std::vector<Path> files{folder_ / "trials.csv", folder_ / "summary.csv", folder_ / "plot.svg",
                                  folder_ / "bound.svg"};
    std::vector<Path> inputs = input_files(input);
    inputs.insert(inputs.end(), {truth_, other_volume_});
    Outputs outputs("evaluate", inputs, written_without_record);
    outputs.claim_in(folder_, files);

    InputCache cache;
    const Inputs read = read_inputs(input, cache);
    const LoadedCase& loaded = read.loaded;
    naming(input.file, [&] {
      require_images(loaded.scene.views);
      require_exact_cameras(loaded.scene.views, "a comparison with the true pose");
    });
    tell(loaded);
    const std::vector<Rigid> truths = truths_of(input, loaded);
    if (!other_volume_.empty()) {
      VolumeFile other = read_volume(other_volume_);
      warn(other.warnings);
      study_.other_volume = std::make_shared<Volume>(std::move(other.volume));
    }

    outputs.reserve(folder_);
    StatusLine status;
    std::size_t done = 0;
    const std::size_t total = study_.distances_mm.size() * study_.starts;
    Engine& engine = device.engine();
    const std::vector<Trial> trials = naming(input.file, [&] {
      return study_capture_range(engine, loaded.scene, truths, input.settings, study_, stop,
                                 [&] { status.show_count(++done, total, 0, "starts"); });
    });
    status.clear();
    const std::vector<CaptureRow> rows = summarise_trials(trials);
    outputs.write(files[0], format_trials(trials));
    outputs.write(files[1], format_capture_rows(rows));
    outputs.write(files[2], format_capture_plot(trials));
    outputs.write(files[3], format_bound_plot(trials));
    // A study of other trials is another job, however alike its case is.
    const std::string job = fmt::format(
        "{} {} {} {} {} {} {}", data_fingerprint(input, read.hashes), input.settings.seed, truth_.filename().string(),
        other_volume_.filename().string(), name_of(study_.kind), study_.starts, fmt::join(study_.distances_mm, ","));
    const Extent finished = std::ranges::any_of(trials, &Trial::is_out_of_time) ? Extent::partial : Extent::whole;
    warn(outputs.commit(job, done < total ? Extent::stopped : finished));
    fmt::print(
        "start mm  trials   right  trusted right  trusted wrong  median mm  coverage  median s  bounded  kind\n");
    for (const CaptureRow& row : rows) {
      fmt::print("{:>8}{:8}{:8}{:15}{:15}{:>11.3f}{:>10.2f}{:10.3f}{:>9.2f}  {}\n",
                 row.start_mm == kNoInitialPose ? "none" : fmt::format("{:g}", row.start_mm), row.trials, row.right,
                 row.trusted_right, row.trusted_wrong, row.median_error_mm, row.coverage, row.median_seconds,
                 row.bounded, name_of(row.kind));
    }
    return done < total ? kInterrupted : kDone;
  }

 private:
  /// The trials fit what the case itself does not ask for, and some settings cannot go with that.
  void check_settings_suit_kind(Case input) const {
    if (study_.kind == TrialKind::bent) input.objects[0].motion = ObjectMotion::bending;
    if (study_.kind == TrialKind::nominal || study_.kind == TrialKind::distorted || study_.kind == TrialKind::unknown)
      input.views[0].camera_kind = CameraKind::nominal;
    validate(input);
    if (study_.distances_mm[0] == kNoInitialPose && input.settings.needs_start())
      throw InputError(
          "these trials have no initial pose, so they cannot take bounds, locked axes or a search near one");
  }

  [[nodiscard]] std::vector<Rigid> truths_of(const Case& input, const LoadedCase& loaded) const {
    std::vector<Rigid> truths;
    Warnings warnings;
    PoseReader poses(input.object_names(), warnings);
    PoseFile file{truth_};
    if (truth_.empty()) {
      source_.warn_if_truth_is_of_another_frame(input);
    } else if (poses.has_several_frames(file)) {
      file.frame = input.views[0].frame.value_or(0);
    } else if (const int frame = input.views[0].frame.value_or(0); frame > 0) {
      warnings.push_back(fmt::format("{} holds one frame, which is taken for frame {}.", truth_.string(), frame));
    }
    for (const ObjectDetails& object : loaded.objects) {
      const std::string& name = loaded.scene.objects[truths.size()].name;
      if (truth_.empty() && !object.truth)
        refuse(input.file, "object '{}' has no known pose; give it a \"truth\", or pass --truth", name);
      truths.push_back(truth_.empty() ? *object.truth
                                      : poses.read(file, static_cast<int>(truths.size()), object.source));
    }
    warn(warnings);
    return truths;
  }

  CaseOptions source_;
  Path folder_;
  Path truth_;
  std::string kind_;
  std::optional<int> starts_;
  bool has_no_initial_pose_ = false;
  Path other_volume_;
  CaptureOptions study_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_evaluate_command() { return std::make_unique<EvaluateCommand>(); }

}  // namespace rayfit::app
