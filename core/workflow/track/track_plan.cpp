#include "core/workflow/track/track_plan.h"

#include "core/workflow/track/track_outputs.h"

namespace rayfit {

TrackPlan::TrackPlan(const Path& folder, const Case& input, const LoadedCase& loaded, int frames, Scope scope)
    : names_(input.object_names()),
      frames_(frames),
      fingerprints_(input, loaded.doubts),
      scope_(std::move(scope)),
      run_{hash_of_case(input, folder), {}, scope_.range, stamps_asked_for(fingerprints_, loaded, frames)},
      earlier_(read_history(folder)) {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (scope_.contains(i, scope_.range.first)) run_.objects.push_back(names_[i]);
  }
  // Removing the checkpoint is how a user asks for a fresh track.
  if (!earlier_ || earlier_->data != data() || earlier_->stamps.objects() != names_.size() ||
      !exists(checkpoint_file(folder))) {
    const auto is_of_this_scope = [&](const TrackRun& run) { return run.has_scope_of(run_); };
    supersedes_table_ = !earlier_ || !std::ranges::all_of(earlier_->runs, is_of_this_scope);
    return;
  }
  const Track table = read_track(table_file(folder), input, frames);
  for (int index = 0; index < frames; ++index) scope_.earlier.push_back(table.frame(index));
  build_on(*earlier_);
  // The very same track is the checkpoint's business.
  if (is_repeat_ && !keeps_re_tracked_ && scope_.is_whole(frames)) scope_.earlier.clear();
}

void TrackPlan::build_on(const TrackHistory& earlier) {
  base_ = earlier;
  const auto last = std::ranges::find_if(base_.runs, [&](const TrackRun& run) { return run.has_scope_of(run_); });
  const bool has_run = last != base_.runs.end();
  is_repeat_ = has_run;
  scope_.outdated.resize(names_.size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    for (int frame = 0; frame < frames_; ++frame) {
      const std::string& held = base_.stamps.at(i, frame);
      const std::string& wanted = run_.stamps.at(i, frame);
      const TrackPoint& point = scope_.earlier[frame][i];
      const bool was_asked_before =
          has_run && last->stamps.at(i, frame) == wanted && point.is_tried && !point.is_unread;
      if (held != wanted && !was_asked_before) scope_.outdated[i].insert(frame);
      if (!scope_.contains(i, frame)) continue;
      is_repeat_ = is_repeat_ && scope_.has_current(i, frame);
      keeps_re_tracked_ = keeps_re_tracked_ || is_anothers(i, frame);
      if (!scope_.outdated[i].contains(frame) || !point.is_tried || (has_run && last->stamps.at(i, frame) == held))
        continue;
      // A pose that a narrower run gave was chosen for that frame.
      const auto gave_it = [&](const TrackRun& run) {
        return !run.covers(run_) && run.range.contains(frame) && std::ranges::count(run.objects, names_[i]) > 0 &&
               run.stamps.at(i, frame) == held;
      };
      supersedes_table_ = supersedes_table_ || std::ranges::any_of(base_.runs, gave_it);
    }
  }
}

bool TrackPlan::is_anothers(std::size_t object, int frame) const {
  return !scope_.earlier.empty() &&
         (!scope_.contains(object, frame) || (base_.stamps.at(object, frame) != run_.stamps.at(object, frame) &&
                                              !scope_.outdated[object].contains(frame)));
}

/// A run also depends on the poses that it leaves as they are.
std::string TrackPlan::checkpoint_fingerprint() const {
  if (scope_.is_whole(frames_) && !keeps_re_tracked_) return fingerprints_.all;
  std::string text = fmt::format("{} {}", fingerprints_.all, fmt::join(scope_.objects, ","));
  for (int index = 0; index < std::ssize(scope_.earlier); ++index) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const std::optional<Rigid> pose = scope_.earlier[index][i].seen();
      if (pose && is_anothers(i, index)) text += fmt::format(" {} {} {}", index, i, pose->translation().sum());
    }
  }
  return hash_bytes(text);
}

TrackHistory TrackPlan::history_after(std::string table_hash) const {
  const FrameStamps stamps(names_.size(), frames_, [&](std::size_t object, int frame) {
    return (is_anothers(object, frame) ? base_.stamps : run_.stamps).at(object, frame);
  });
  const auto has_left_a_pose = [&](const TrackRun& run) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (std::ranges::count(run.objects, names_[i]) == 0) continue;
      for (int frame = run.range.first; frame <= std::min(run.range.last, frames_ - 1); ++frame) {
        if (stamps.at(i, frame) == run.stamps.at(i, frame)) return true;
      }
    }
    return false;
  };
  std::vector<TrackRun> runs = base_.runs;
  std::erase_if(
      runs, [&](const TrackRun& run) { return run.has_scope_of(run_) || (run_.covers(run) && !has_left_a_pose(run)); });
  runs.push_back(run_);
  return {std::move(table_hash), data(), stamps, runs};
}

}  // namespace rayfit
