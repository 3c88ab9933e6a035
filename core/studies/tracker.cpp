#include "core/studies/tracker.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/io/cases/settings_json.h"
#include "core/io/formats/pose_table.h"
#include "core/studies/frame_reader.h"

namespace rayfit {
namespace {

int count_frames(const Case& input) {
  const std::vector<ViewReader> readers = open_views(input);
  for (const ViewReader& reader : readers) {
    if (reader.frames() != readers[0].frames()) {
      refuse(input.file(), "its views have {} and {} frames, so they cannot be paired", readers[0].frames(),
             reader.frames());
    }
  }
  return readers[0].frames();
}

/// Changes with the settings, and with the content of any input. It does not when the folders move.
std::string fingerprint_of(const Case& input) {
  std::vector<Path> files = input.input_files();
  files.erase(files.begin());
  std::vector<std::string> hashes(files.size());
  parallel_for(static_cast<int>(files.size()), 1, [&](int i) {
    std::error_code missing;
    hashes[i] = std::filesystem::file_size(files[i], missing) == 0 || missing ? "" : hash_files({files[i]});
  });
  nlohmann::json document = input.document();
  document.erase("joints");
  document["settings"] = settings_json(input.settings());
  return hash_bytes(document.dump(-1, ' ', false, Json::error_handler_t::replace) +
                    fmt::format("{}", fmt::join(hashes, ",")));
}

/// Goes on as from `earlier` to `last`, turning about the volume's centre.
Rigid predict(const TrackPoint& last, const TrackPoint& earlier, const Vec3& centre) {
  if (last.verdict != Verdict::trusted || earlier.verdict != Verdict::trusted) return *last.pose;
  Rigid next = motion_about(*last.pose * centre, step_between(*earlier.pose, *last.pose, centre)) * *last.pose;
  next.linear() = nearest_rotation(next.linear());  // or rounding would grow from frame to frame
  return next;
}

Role role_after(const TrackPoint& last, int frame) {
  // A search everywhere is slow. The backward pass makes up for the frames that it skips.
  constexpr int kFramesPerGlobalSearch = 16;
  if (last.verdict == Verdict::trusted) return Role::followed;
  if (!last.is_tried) return Role::sought;
  return last.seen() || frame % kFramesPerGlobalSearch != 0 ? Role::awaited : Role::lost;
}

/// A doubtful pose is kept only if it goes on from a known one. Anything else would be invented.
bool is_believable(const ObjectOutcome& found, const Object& object, bool start_is_fresh) {
  constexpr double kJumpMm = 12;
  constexpr double kJumpDegrees = 20;
  if (found.verdict != Verdict::doubtful) return found.verdict == Verdict::trusted;
  return start_is_fresh && object.start && degrees_between(*object.start, found.world_from_volume) < kJumpDegrees &&
         step_between(*object.start, found.world_from_volume, object.volume->centre()).head<3>().norm() < kJumpMm;
}

}  // namespace

Tracker::Tracker(const Case& input, const LoadedCase& loaded, const Path& folder, std::optional<Pass> only)
    : input_(input),
      loaded_(loaded),
      frames_(count_frames(input)),
      first_frame_(only ? only->from : first_key_frame()),
      forward_steps_(only && !only->forward ? 1 : frames_ - first_frame_),
      backward_steps_(only && only->forward ? 0 : first_frame_ + forward_steps_),
      journal_(checkpoint_file(folder), fingerprint_of(input), loaded.objects.size()) {}

int Tracker::first_key_frame() const {
  const Settings& settings = input_.settings();
  if (settings.refine_cameras)
    refuse(input_.file(),
           "a track cannot refine cameras; refine them on one frame, and put the result's projections in the case");
  int first = frames_;
  for (std::size_t i = 0; i < loaded_.objects.size(); ++i) {
    const std::map<int, Rigid>& keys = loaded_.objects[i].key_frames;
    if (!keys.empty() && keys.rbegin()->first >= frames_) {
      refuse(input_.file(), "there is no key frame {}: the {} frames count from 0", keys.rbegin()->first, frames_);
    }
    if (keys.empty() && !loaded_.scene.objects[i].start && settings.needs_start()) {
      refuse(input_.file(), "object '{}' has neither an initial pose nor a key frame, which these settings need",
             loaded_.scene.objects[i].name);
    }
    first = std::min(first, keys.empty() ? 0 : keys.begin()->first);
  }
  return first;
}

int Tracker::frame_of_step(int step) const { return step < forward_steps_ ? first_frame_ + step : steps() - 1 - step; }

TrackFrame Tracker::frame(int index) const {
  if (index >= 0 && index < frames_) {
    for (const int step : {steps() - 1 - index, index - first_frame_}) {
      if (step >= 0 && step < journal_.size() && frame_of_step(step) == index) return journal_.read(step);
    }
  }
  return TrackFrame(loaded_.objects.size());
}

Tracker::Plan Tracker::plan(int step) const {
  const bool forward = step < forward_steps_;
  const int back = forward ? -1 : 1;
  Plan plan{.frame = frame_of_step(step)};
  plan.before = frame(plan.frame);
  plan.previous = frame(plan.frame + back);
  const TrackFrame earlier = frame(plan.frame + 2 * back);
  for (std::size_t i = 0; i < loaded_.objects.size(); ++i) {
    const Object& object = loaded_.scene.objects[i];
    const std::map<int, Rigid>& keys = loaded_.objects[i].key_frames;
    const TrackPoint& now = plan.before[i];
    const TrackPoint& last = plan.previous[i];
    std::optional<Rigid> start =
        last.pose ? std::optional(predict(last, earlier[i], object.volume->centre())) : object.start;
    if (keys.contains(plan.frame)) start = keys.at(plan.frame);
    const bool wanted =
        forward ? keys.empty() || keys.begin()->first <= plan.frame
                : (!now.is_tried && (start || !input_.settings().needs_start())) || last.verdict < now.verdict;
    plan.wanted.push_back(wanted);
    plan.starts.push_back(wanted ? start : now.seen());
    plan.is_fresh.push_back(last.seen() || keys.contains(plan.frame) || plan.frame == 0);
  }
  return plan;
}

TrackFrame Tracker::register_frame(Engine& engine, const Plan& plan, const std::vector<View>& views,
                                   const std::stop_token& stop) {
  Scene scene{loaded_.scene.objects, views};
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    scene.objects[i].start = plan.starts[i];
    scene.objects[i].role = plan.wanted[i] ? role_after(plan.previous[i], plan.frame) : Role::held;
    if (scene.objects[i].role == Role::awaited && !plan.starts[i]) scene.objects[i].role = Role::held;
  }
  const Outcome outcome = engine.run(scene, input_.settings(), {.stop = stop, .diagnose = false});
  for (const auto& [stage, cost] : outcome.stages) seconds_[stage] += cost.seconds;
  TrackFrame frame = plan.before;
  for (std::size_t i = 0; i < frame.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    const bool is_better = !frame[i].seen() || found.verdict < frame[i].verdict;
    if (!plan.wanted[i] || !is_better || !is_believable(found, scene.objects[i], plan.is_fresh[i])) continue;
    frame[i] = track_point(found);
  }
  return frame;
}

void Tracker::run(Engine& engine, const std::stop_token& stop,
                  const std::function<void(int, const std::string&)>& on_frame) {
  FrameReader reader(input_, loaded_.scene.views);
  for (int step = journal_.size(); step < steps(); ++step) {
    const Plan next = plan(step);
    TrackFrame result = next.before;
    const bool has_work = std::ranges::count(next.wanted, true) > 0;
    std::string error;
    if (has_work) {
      // Frames that no pass has tried are sure to be needed, so they are read ahead.
      const bool forward = step < forward_steps_;
      const int ahead = forward ? first_frame_ + forward_steps_ - 1 : next.frame < first_frame_ ? 0 : next.frame;
      std::vector<View> views;
      try {
        const Stopwatch waiting;
        views = reader.read(next.frame, ahead);
        seconds_["reading"] += waiting.seconds();
      } catch (const InputError& fault) {
        error = fault.what();
      }
      if (error.empty()) result = register_frame(engine, next, views, stop);
    }
    if (stop.stop_requested()) return;
    for (std::size_t i = 0; i < result.size(); ++i) {
      result[i].is_tried = result[i].is_tried || next.wanted[i];
      if (next.wanted[i] && !result[i].seen()) result[i].pose = next.starts[i];
    }
    journal_.append(result);
    if (has_work) on_frame(next.frame, error);
  }
}

}  // namespace rayfit
