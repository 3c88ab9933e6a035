#include "include/rayfit/session.h"

#include "api/answers.h"
#include "api/entries.h"
#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/workflow/batch/batch_job.h"
#include "core/workflow/curves/figures.h"
#include "core/workflow/open_case.h"

namespace rayfit {
namespace {

std::vector<Mat4> matrices_of(const std::vector<PoseMatrix>& poses) {
  std::vector<Mat4> matrices(poses.size());
  std::ranges::transform(poses, matrices.begin(), matrix_of<4>);
  return matrices;
}

/// Every call passes through this, which adds the remedy to whatever it refuses.
template <class Work>
auto with_remedies(const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    const Diagnostic& fault = refusal.diagnostic();
    throw InputError(remedies_in_keys().worded(fault), Names<Code>::values.at(static_cast<std::size_t>(fault.code)));
  }
}

TrackRequest track_request_of(const Session::TrackRequest& request) {
  return {request.folder.value_or(Path()), options_of(request), request.objects};
}

}  // namespace

class Session::Implementation : public OpenCase {
 public:
  using OpenCase::OpenCase;

  std::vector<std::vector<TrackedPose>> answer(Tracked done) {
    of_last_track = std::move(done.warnings);
    columns = columns_of(done.curves, done.frames.size());
    return answer_of(done.frames);
  }

  Warnings of_last_track;
  std::vector<Column> columns;
};

Session::Session(const std::filesystem::path& case_file, const std::string& device)
    : implementation_(with_remedies([&] { return std::make_unique<Implementation>(read_case(case_file), device); })) {}

Session::Session(const std::vector<Object>& objects, const std::vector<View>& views, const std::string& device)
    : implementation_(with_remedies([&] {
        return std::make_unique<Implementation>(Case{"the case", entries_of(objects), entries_of(views)}, device);
      })) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::string Session::device() const { return implementation_->device().name(); }

std::vector<std::string> Session::assumptions() const { return implementation_->loaded().assumptions; }

std::vector<std::string> Session::warnings() const {
  Warnings all = implementation_->loaded().warnings;
  std::ranges::copy(implementation_->of_last_track, std::back_inserter(all));
  return remedies_in_keys().worded(all);
}

void Session::set_views(const std::vector<View>& views) {
  with_remedies([&] { implementation_->set_views(entries_of(views)); });
  implementation_->of_last_track.clear();
  implementation_->columns.clear();
}

Radiograph Session::render(int view, const std::vector<PoseMatrix>& world_from_volume) {
  Image image = with_remedies([&] { return implementation_->render(view, matrices_of(world_from_volume)); });
  return {image.width, image.height, std::move(image.pixels)};
}

std::vector<LabelImage> Session::render_labels(int view, const std::string& measure,
                                               const std::vector<PoseMatrix>& world_from_volume) {
  std::vector<Image> images = with_remedies([&] {
    const auto chosen = JsonValue(Json(measure), "measure").choice<Measure>();
    return implementation_->render_labels(view, matrices_of(world_from_volume), chosen);
  });
  std::vector<LabelImage> all;
  for (const auto& [object, label] : label_channels(implementation_->loaded())) {
    Image& image = images[all.size()];
    all.push_back(
        {static_cast<int>(object), label.value, label.name, {image.width, image.height, std::move(image.pixels)}});
  }
  return all;
}

std::vector<double> Session::score(const std::vector<PoseMatrix>& world_from_volume, int object, int level,
                                   const Settings& settings) {
  return with_remedies(
      [&] { return implementation_->score(by_keys(settings), object, matrices_of(world_from_volume), level, {}); });
}

Session::Result Session::find_poses() { return find_poses({}); }

Session::Result Session::find_poses(const Request& request) {
  const auto report = [&](const Step& step) {
    if (request.progress) {
      request.progress({implementation_->loaded().scene.objects[step.object].name, step.stage, step.score,
                        rows_of(step.world_from_volume)});
    }
  };
  const RegisterRequest job{.initial = matrices_of(request.initial),
                            .objects = request.objects,
                            .stays_near = request.stay_near,
                            .exports = exports_of(request.files),
                            .control = {request.stop, report}};
  return with_remedies([&] { return answer_of(implementation_->run(by_keys(request.settings), job)); });
}

std::vector<std::vector<Session::TrackedPose>> Session::track() { return track({}); }

std::vector<std::vector<Session::TrackedPose>> Session::track(const TrackRequest& request) {
  return with_remedies([&] {
    return implementation_->answer(implementation_->track(by_keys(request.settings), {request.first, request.last},
                                                          track_request_of(request), {request.stop, request.progress}));
  });
}

void Session::follow(const std::function<std::optional<Frame>()>& frames, const FollowRequest& request) {
  with_remedies([&] {
    const std::unique_ptr<Stream> stream = implementation_->open_stream(
        by_keys(request.settings),
        {request.folder, {request.reference, request.tolerance_mm, request.tolerance_degrees}, request.live});
    const auto put_next = [&] {
      const std::optional<Frame> frame = request.stop.stop_requested() ? std::nullopt : frames();
      if (frame) stream->put(frame_of(*frame));
      return frame.has_value();
    };
    std::exception_ptr fault;
    std::jthread feeder;
    if (request.live) {
      feeder = std::jthread([&](const std::stop_token& ending) {
        try {
          while (!ending.stop_requested() && put_next()) continue;
        } catch (...) {
          fault = std::current_exception();
        }
        stream->close();
      });
    }
    while (request.live || put_next()) {
      const std::optional<rayfit::Answer> answer = stream->next(request.stop);
      if (!answer) break;
      if (request.on_answer) request.on_answer(answer_of(*answer, stream->input()));
    }
    feeder = {};
    if (fault) std::rethrow_exception(fault);
  });
}

std::vector<std::vector<Session::TrackedPose>> Session::import_track(const std::filesystem::path& poses) {
  return import_track(poses, {});
}

std::vector<std::vector<Session::TrackedPose>> Session::import_track(const std::filesystem::path& poses,
                                                                     const TrackRequest& request) {
  return with_remedies([&] {
    if (!request.settings.empty()) refuse(poses, "an import registers nothing, so settings have no effect on it");
    return implementation_->answer(
        implementation_->import_track(poses, {request.first, request.last}, track_request_of(request), request.stop));
  });
}

std::vector<Session::Curve> Session::curves() const {
  std::vector<Curve> all;
  for (const auto& [key, of, name, unit, values, verdicts] : implementation_->columns)
    all.push_back({key, of, name, unit, values, verdicts});
  return all;
}

std::vector<std::string> Session::plot(const PlotRequest& request) {
  return with_remedies([&] {
    return remedies_in_keys().worded(
        run_figure_job({request.trials, request.curves, request.against, request.labels, request.output}));
  });
}

Session::Location Session::locate(const Result& result, const Clicks& clicks) {
  return with_remedies([&] {
    return location_of(
        implementation_->locate(parse_json(result.json), implementation_->input().folder(), request_of(clicks)));
  });
}

Session::Location Session::locate(const std::filesystem::path& result_file, const Clicks& clicks) {
  InputHashes hashes;
  return with_remedies([&] {
    return location_of(naming(
        result_file, [&] { return rayfit::locate(read_json(result_file), result_file, request_of(clicks), hashes); }));
  });
}

Session::Motion Session::motion(const MotionRequest& request) {
  return with_remedies([&] {
    return answer_of(run_motion_job(
        {request.source, request.fraction, with_settings(common_case_of(request.treatment), by_keys(request.settings)),
         request.folder, request.pdf, request.identify, request.stop},
        engine_on_demand(request.device)));
  });
}

Session::Commissioning Session::commission(const CommissioningRequest& request) {
  return with_remedies([&] {
    return answer_of(
        run_commissioning_job({request.phantom, request.applied, request.ball, request.ball_mm, request.stereotactic,
                               common_case_of(request.treatment), request.folder, request.pdf, request.stop},
                              engine_on_demand(request.device)));
  });
}

std::vector<Session::BatchCase> Session::batch(const BatchRequest& request) {
  rayfit::BatchRequest job{.sources = request.cases,
                           .folder = request.folder,
                           .settings = by_keys(request.settings),
                           .reports = request.reports,
                           .stop = request.stop,
                           .common = common_case_of(request.treatment),
                           .writes_pdf = request.pdf,
                           .labels = request.labels};
  job.on_case = [&](const CaseStatus& status, bool /*reused*/, std::size_t /*cases*/) {
    if (request.progress) request.progress(answer_of(status));
  };
  job.on_warnings = [&](const Warnings& warnings) {
    if (request.on_warning) std::ranges::for_each(remedies_in_keys().worded(warnings), request.on_warning);
  };
  return with_remedies([&] {
    job.shard = Shard::parse(request.shard);
    std::vector<BatchCase> all;
    for (const CaseStatus& status : run_batch_job(job, engine_on_demand(request.device)).statuses)
      all.push_back(answer_of(status));
    return all;
  });
}

}  // namespace rayfit
