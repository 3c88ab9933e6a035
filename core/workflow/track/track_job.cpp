#include "core/workflow/track/track_job.h"

#include "core/case/case_file.h"
#include "core/case/upgrade.h"
#include "core/tracking/synchrony.h"

namespace rayfit {
namespace {

Diagnostic offset_warning(const BetterOffset& better, const Case& input) {
  const std::vector<std::string> names = input.view_names();
  const int offset = input.views[better.view].frame_offset + better.frames;
  return {Code::better_frame_offset,
          fmt::format("The cameras may be out of step: '{}' fits {:.1f}% better {} frames {}.", names[better.view],
                      100 * better.gain, std::abs(better.frames), better.frames > 0 ? "later" : "earlier"),
          {std::to_string(offset >= 0 ? offset : input.views[0].frame_offset - better.frames),
           names[offset >= 0 ? better.view : 0]}};
}

void append(Warnings& warnings, Warnings more) { std::ranges::move(more, std::back_inserter(warnings)); }

}  // namespace

std::unique_ptr<Checkpoint> open_checkpoint(const Case& input, const TrackLayout& layout, const Path& folder,
                                            const std::string& fingerprint, bool is_whole) {
  const auto upgraded = [&] { return is_whole ? upgraded_checkpoint(input, folder) : ""; };
  return std::make_unique<Checkpoint>(checkpoint_file(folder), fingerprint, upgraded, input.objects.size(), layout);
}

void retry_unread_frames(const Schedule& schedule, const FrameSource& frames, Checkpoint& checkpoint) {
  for (int step = 0; step < checkpoint.size(); ++step) {
    if (std::ranges::none_of(checkpoint.read(step), &TrackPoint::is_unread)) continue;
    try {
      static_cast<void>(frames.read(schedule.frame_of(step)));
      return checkpoint.go_back_to(step);
    } catch (const InputError&) {
      continue;
    }
  }
}

TrackJob::TrackJob(Case input, TrackRequest request, VolumeCache& volumes)
    : input_(std::move(input)),
      folder_(request.folder),
      loaded_(load_case(input_, volumes, input_.trial.first)),
      frames_(input_, loaded_) {
  check_picked_frames(input_, loaded_);
  Scope scope{.range = frames_.range(), .objects = input_.objects_named(request.objects)};
  if (scope.objects.size() == input_.objects.size()) scope.objects.clear();
  if (folder_.empty() && request.options != OutputOptions{}) refuse_options_without_folder(input_);
  // What cannot be tracked is refused before the folder is touched.
  schedule_ = std::make_unique<Schedule>(schedule_of(input_, loaded_, frames_.frames(), scope));
  if (!folder_.empty()) open_folder(request, std::move(scope));
}

TrackJob::TrackJob(Case input, LoadedCase loaded, Scope scope)
    : input_(std::move(input)), loaded_(std::move(loaded)), frames_(input_, loaded_) {
  check_picked_frames(input_, loaded_);
  loaded_.heed(input_.settings);
  schedule_ = std::make_unique<Schedule>(schedule_of(input_, loaded_, frames_.frames(), std::move(scope)));
  // A caller that keeps the track shows it with the case's own cameras and volumes.
  if (frames_.layout().projections > 0 || std::ranges::any_of(loaded_.scene.objects, &Object::is_deformable))
    refuse(input_.file,
           "a track that fits cameras or a deformation can be made with rayfit track, or from Python or C++, but not "
           "here");
}

void TrackJob::open_folder(const TrackRequest& request, Scope scope) {
  // A rate that an earlier run was given holds until another is.
  if (!input_.trial.frame_rate_hz) {
    const std::optional<TrackHistory> earlier = read_history(folder_);
    if (earlier && earlier->data == Fingerprints(input_, loaded_.doubts).data)
      frames_.take_times(read_times(table_file(folder_), frames_.frames()), loaded_.warnings);
  }
  files_ = std::make_unique<TrackOutputs>(input_, loaded_, frames_, folder_, request.options);
  outputs_ = std::make_unique<Outputs>("track", input_files(input_), written_without_record);
  files_->claim(*outputs_);
  plan_ = std::make_unique<TrackPlan>(folder_, input_, loaded_, frames_.frames(), std::move(scope));
  *schedule_ = schedule_of(input_, loaded_, frames_.frames(), plan_->scope());
  if (plan_->supersedes_table()) outputs_->keep_earlier(table_file(folder_));
  if (plan_->keeps_all()) return;
  checkpoint_ = open_checkpoint(input_, frames_.layout(), folder_, plan_->checkpoint_fingerprint(),
                                plan_->scope().is_whole(frames_.frames()));
  retry_unread_frames(*schedule_, frames_, *checkpoint_);
}

Track TrackJob::track() const {
  Track done = as_tracked();
  if (frames_out_of_step_ == 0) return done;
  done.frame = [this, given = done](int index) {
    TrackFrame frame = given.frame(index);
    const std::vector<double> moves = moves_per_frame(given, index, loaded_.scene.objects);
    for (std::size_t i = 0; i < frame.size(); ++i) {
      if (frame[i].verdict == Verdict::trusted && !(frames_out_of_step_ * moves[i] <= input_.settings.max_error_mm / 4))
        frame[i].cast_doubt(ReasonCode::inputs_conflict);
    }
    return frame;
  };
  return done;
}

Track TrackJob::as_tracked() const {
  if (!plan_ || !plan_->keeps_all()) return schedule_->track(sink());
  return {frames_.frames(), [this](int index) { return plan_->scope().earlier[index]; }};
}

Extent TrackJob::extent() const {
  const Track done = track();
  if (done.is_stopped) return Extent::stopped;
  bool has_pose = false;
  bool is_short = false;
  for (int index = range().first; index <= range().last; ++index) {
    for (const TrackPoint& point : done.frame(index)) {
      const bool is_cut = point.is_unread || point.reasons[static_cast<std::size_t>(ReasonCode::out_of_time)];
      is_short = is_short || is_cut;
      has_pose = has_pose || (point.seen() && !is_cut);
    }
  }
  return !has_pose ? Extent::fruitless : is_short ? Extent::partial : Extent::whole;
}

std::optional<TrackHistory> TrackJob::write_files(Summary& summary) {
  const Track done = track();
  std::optional<TrackHistory> history;
  {
    // It is begun first so that it is put in place first; see `format_track_record`.
    OutputFile record(*outputs_, record_file(folder_));
    std::string table_hash = files_->write_table(done, *outputs_);
    summary.measures = files_->write_derived(done, *outputs_);
    append(summary.warnings, summary.measures.warnings);
    if (!done.is_stopped) {
      history = plan_->history_after(std::move(table_hash));
      record.write(
          format_track_record(input_, loaded_, files_->provenance(), summary.tallies, history, plan_->earlier()));
      record.finish();
    }
  }
  append(summary.warnings, outputs_->commit(plan_->data(), extent()));
  summary.table = outputs_->place_of(table_file(folder_));
  return history;
}

TrackJob::Summary TrackJob::run(const EngineSource& engine, const TrackControl& control, bool checks_synchrony) {
  Summary summary;
  if (!plan_ || !plan_->keeps_all()) {
    TrackSink& steps = checkpoint_ ? static_cast<TrackSink&>(*checkpoint_) : in_memory_;
    summary.seconds_by_stage =
        naming(input_.file, [&] { return rayfit::track(*schedule_, frames_, steps, engine, control); });
  }
  if (checks_synchrony && !track().is_stopped) {
    for (const BetterOffset& better : better_offsets(as_tracked(), loaded_.scene, frames_, input_.settings, engine)) {
      loaded_.warn(summary.warnings.emplace_back(offset_warning(better, input_)));
      frames_out_of_step_ = std::max(frames_out_of_step_, std::abs(better.frames));
    }
  }
  summary.tallies = tallies_of(files_ ? files_->finished(track()) : track(), loaded_.scene, schedule_->scope());
  summary.is_stopped = track().is_stopped;
  const std::optional<TrackHistory> history = files_ ? write_files(summary) : std::nullopt;
  if (summary.is_stopped || !history) return summary;
  summary.is_stopped = !files_->write_movie(track(), *outputs_, engine, control.stop);
  append(summary.warnings, outputs_->commit(plan_->data(), extent()));
  return summary;
}

}  // namespace rayfit
