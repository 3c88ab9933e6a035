#include "core/workflow/track/kinematics_job.h"

#include "core/case/case_file.h"
#include "core/case/upgrade.h"
#include "core/workflow/track/track_record.h"

namespace rayfit {
namespace {

bool is_table_of(const Path& folder, const Path& file) {
  std::error_code missing;
  return !folder.empty() && equivalent(file, table_file(folder), missing);
}

}  // namespace

Inputs read_inputs_for(const Path& poses, Case input, InputCache& cache) {
  if (!is_stream_table(poses)) return read_inputs(input, cache, input.trial.first);
  // Its cameras may have come with its frames, and only the poses matter here.
  for (ViewEntry& view : input.views) {
    if (!view.awaits_header()) continue;
    view.camera = DetectorVectors{{0, 0, -1000}, Vec3::Zero(), Vec3::UnitX(), Vec3::UnitY()};
    input.radiotherapy.reset();
  }
  return read_inputs(input, cache, 0);
}

ExportedTrack export_track(const Track& track, const Case& input, LoadedCase loaded, const TrackExport& request,
                           const std::string& job, const Path& source, const EngineSource& engine,
                           const std::stop_token& stop) {
  CaseFrames frames = frames_of_poses(source, input, loaded);
  if (frames.is_of_stream() && !request.options.movie.empty())
    refuse(source, "a stream keeps no images to make a movie of");
  const Warnings of_case = std::exchange(loaded.warnings, {});
  if (!source.empty() && is_pose_table(source))
    naming(source, [&] { frames.take_times(read_times(source, frames.frames()), loaded.warnings); });
  const TrackOutputs files(input, loaded, frames, request.folder, request.options);
  const bool is_in_place = is_table_of(request.folder, source);
  if (!is_in_place && exists(checkpoint_file(request.folder)))
    refuse(Code::output_taken, table_file(request.folder),
           "this is another track's table, and will not be overwritten");

  std::vector<Path> inputs = input_files(input);
  if (!is_in_place) inputs.push_back(source);
  Outputs outputs("track", inputs, written_without_record);
  files.claim(outputs, !is_in_place);
  ExportedTrack done{loaded.warnings, tallies_of(files.finished(track), loaded.scene, {.range = frames.range()})};
  if (!is_in_place) {
    loaded.warnings.insert(loaded.warnings.begin(), of_case.begin(), of_case.end());
    outputs.write(record_file(request.folder),
                  format_track_record(input, loaded, files.provenance(), done.tallies, {}, {}));
    files.write_table(track, outputs);
  }
  done.measures = files.write_derived(track, outputs);
  std::ranges::copy(done.measures.warnings, std::back_inserter(done.warnings));
  std::ranges::move(outputs.commit(job), std::back_inserter(done.warnings));
  done.is_stopped = !files.write_movie(track, outputs, engine, stop);
  std::ranges::move(outputs.commit(job), std::back_inserter(done.warnings));
  return done;
}

Kinematics run_kinematics_job(const Inputs& inputs, const KinematicsRequest& request, const EngineSource& engine,
                              const std::stop_token& stop) {
  const Case& input = inputs.input;
  const CaseFrames frames = frames_of_poses(request.poses, input, inputs.loaded);
  const std::optional<std::size_t> object =
      request.object.empty() ? std::nullopt : std::optional(*input.objects_named({&request.object, 1}).begin());
  ImportedTrack imported = import_track(request.poses, inputs, frames.frames(), object);
  Kinematics done{{std::move(imported.warnings)}, std::move(imported.frames)};
  Findings of_keys;
  check_picked_frames(input, of_keys);
  std::ranges::move(of_keys.warnings, std::back_inserter(done.warnings));
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    if (std::ranges::none_of(done.frames, [&](const TrackFrame& frame) { return frame[i].seen().has_value(); }))
      done.warnings.emplace_back(
          fmt::format("{} has no pose of '{}'.", request.poses.string(), inputs.loaded.scene.objects[i].name));
  }

  const bool is_in_place = is_table_of(request.files.folder, request.poses);
  for (int index = 0; index < frames.frames() && !is_in_place; ++index) {
    if (!frames.range().contains(index)) done.frames[index] = TrackFrame(input.objects.size());
  }
  const Track track{frames.frames(), [&](int index) { return done.frames[index]; }};
  if (request.files.folder.empty()) {
    if (request.files.options != OutputOptions{}) refuse_options_without_folder(input);
    done.measures = measures_of(track, frames, input, inputs.loaded);
    std::ranges::copy(done.measures.warnings, std::back_inserter(done.warnings));
    return done;
  }
  // Beside its own table, this is one more run of that track.
  std::string job = Fingerprints(input, inputs.loaded.doubts).data;
  if (!is_in_place)
    job += fmt::format(" {} {} {}", within(request.files.folder, request.poses).string(), frames.range().first,
                       frames.range().last);

  ExportedTrack exported = export_track(track, input, inputs.loaded, request.files, job, request.poses, engine, stop);
  done.warnings.insert(done.warnings.end(), exported.warnings.begin(), exported.warnings.end());
  done.tallies = exported.tallies;
  done.measures = std::move(exported.measures);
  done.is_stopped = exported.is_stopped;
  return done;
}

}  // namespace rayfit
