#include "core/studies/track_run.h"

#include "core/case/case_file.h"
#include "core/case/first_release.h"
#include "core/tracking/synchrony.h"

namespace rayfit {
namespace {

std::string offset_warning(const BetterOffset& better, const Case& input) {
  const std::vector<std::string> names = input.view_names();
  const int offset = input.views[better.view].frame_offset + better.frames;
  return fmt::format(
      R"(The cameras may be out of step: '{}' fits {:.0f}% better {} frames {}. Try "frame_offset": {} for '{}'.)",
      names[better.view], 100 * better.gain, std::abs(better.frames), better.frames > 0 ? "later" : "earlier",
      offset >= 0 ? offset : input.views[0].frame_offset - better.frames, names[offset >= 0 ? better.view : 0]);
}

}  // namespace

Warnings offset_warnings(const Track& track, const Case& input, const LoadedCase& loaded, const FrameSource& frames,
                         const std::function<Engine&()>& engine) {
  Warnings warnings;
  for (const BetterOffset& better : better_offsets(track, loaded.scene.objects, frames, input.settings, engine))
    warnings.push_back(offset_warning(better, input));
  return warnings;
}

Journal open_checkpoint(const Case& input, const Path& folder, const std::string& fingerprint, bool is_whole) {
  return {checkpoint_file(folder), fingerprint, [&] { return is_whole ? first_release::fingerprint_of(input) : ""; },
          input.objects.size(), input.views.size()};
}

void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Journal& journal) {
  for (int step = 0; step < journal.size(); ++step) {
    if (std::ranges::none_of(journal.read(step), &TrackPoint::is_unread)) continue;
    try {
      static_cast<void>(frames.read(schedule.frame_of(step)));
      return journal.go_back_to(step);
    } catch (const InputError&) {
      continue;
    }
  }
}

TrackRun::TrackRun(Case input, const Path& folder, const OutputOptions& options, std::span<const std::string> objects,
                   VolumeCache& volumes)
    : input_(std::move(input)),
      folder_(folder),
      loaded_(load_case(input_, volumes, input_.trial.first)),
      frames_(input_, loaded_),
      outputs_(input_, loaded_, frames_, folder, options),
      fingerprints_(input_, loaded_.doubts),
      schedule_(schedule_of(input_, loaded_, frames_.frames(), scope_of(objects))),
      journal_(
          open_checkpoint(input_, folder, checkpoint_fingerprint(), schedule_.scope().is_whole(frames_.frames()))) {
  retry_unread_frames(schedule_, frames_, journal_);
  set_table_aside();
}

Scope TrackRun::scope_of(std::span<const std::string> objects) {
  const std::vector<Path> inputs = input_files(input_);
  outputs_.check(inputs);
  check_replaceable({record_file(folder_)}, bears_mark(record_file(folder_), "rayfit_track_record"));
  Scope scope{.range = frames_.range()};
  for (const std::string& name : objects)
    scope.objects.insert(naming(input_.file, [&] { return input_.object_named(name); }));
  if (scope.objects.size() == input_.objects.size()) scope.objects.clear();
  if (exists(checkpoint_file(folder_))) earlier_ = {folder_, input_, fingerprints_, frames_.frames()};
  // The very same track is the checkpoint's business.
  if (earlier_.frames.empty() || (earlier_.is_the_same && scope.is_whole(frames_.frames()))) return scope;
  scope.earlier = std::move(earlier_.frames);
  for (std::size_t i = 0; i < loaded_.objects.size(); ++i) {
    std::set<int>& outdated = scope.outdated.emplace_back();
    for (int index = 0; index < frames_.frames(); ++index) {
      if (earlier_.stamp(i, index) != stamp_of(fingerprints_, loaded_.objects[i], index)) outdated.insert(index);
    }
  }
  return scope;
}

std::vector<std::map<int, std::string>> TrackRun::stamps() const {
  const Scope& scope = schedule_.scope();
  std::vector<std::map<int, std::string>> all(loaded_.objects.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (int index = 0; index < frames_.frames(); ++index) {
      const bool is_kept = !scope.earlier.empty() && !scope.contains(i, index);
      const std::string stamp = is_kept ? earlier_.stamp(i, index) : stamp_of(fingerprints_, loaded_.objects[i], index);
      if (index == 0 || all[i].rbegin()->second != stamp) all[i][index] = stamp;
    }
  }
  return all;
}

/// No checkpoint could bring an edited table back, and a part of a track must not drop the rest in silence.
void TrackRun::set_table_aside() {
  const Scope& scope = schedule_.scope();
  const Path table = folder_ / "poses.csv";
  const bool drops_the_rest = !scope.is_whole(frames_.frames()) && scope.earlier.empty() && journal_.size() == 0;
  if (!exists(table) || !(drops_the_rest || has_edited_table(folder_))) return;
  const std::string bytes = read_head(table, require_file(table));
  const std::string name = fmt::format("poses.{:.12}.csv", hash_bytes(bytes));
  write_file(folder_ / name, bytes);
  loaded_.warn(fmt::format(
      "The folder's poses.csv was edited or is of other inputs, so none of its poses are kept. It is saved as {}.",
      name));
}

/// A part of a track also depends on the poses that it leaves as they are.
std::string TrackRun::checkpoint_fingerprint() const {
  const Scope& scope = schedule_.scope();
  if (scope.is_whole(frames_.frames())) return fingerprints_.all;
  std::string text = fmt::format("{} {}", fingerprints_.all, fmt::join(scope.objects, ","));
  for (int index = 0; index < std::ssize(scope.earlier); ++index) {
    for (std::size_t i = 0; i < input_.objects.size(); ++i) {
      const std::optional<Rigid> pose = scope.earlier[index][i].seen();
      if (pose && !scope.contains(i, index)) text += fmt::format(" {} {} {}", index, i, pose->translation().sum());
    }
  }
  return hash_bytes(text);
}

std::vector<Tally> TrackRun::tallies() const {
  const FrameRange range = frames_.range();
  std::vector<Tally> all;
  for (std::size_t i = 0; i < input_.objects.size(); ++i) {
    if (!schedule_.scope().contains(i, range.first)) continue;
    Tally& tally = all.emplace_back(Tally{loaded_.scene.objects[i].name});
    for (int index = range.first; index <= range.last; ++index)
      ++tally.frames[static_cast<int>(schedule_.frame(journal_, index)[i].verdict)];
  }
  return all;
}

TrackRun::Summary TrackRun::run(const std::function<Engine&()>& engine, const TrackControl& control) {
  Summary summary;
  summary.seconds_by_stage =
      naming(input_.file, [&] { return rayfit::track(schedule_, frames_, journal_, engine, control); });
  summary.folder = outputs_.write(track());
  summary.tallies = tallies();
  if (track().is_stopped) return summary;
  write_track_record(folder_, input_, loaded_, fingerprints_, stamps(), summary.tallies);
  summary.warnings = offset_warnings(track(), input_, loaded_, frames_, engine);
  for (const std::string& warning : summary.warnings) loaded_.warn(warning);
  if (!summary.warnings.empty()) write_track_record(folder_, input_, loaded_, fingerprints_, stamps(), summary.tallies);
  return summary;
}

}  // namespace rayfit
