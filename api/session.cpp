#include "include/rayfit/session.h"

#include "api/entries.h"
#include "core/case/case_file.h"
#include "core/studies/open_case.h"

namespace rayfit {
namespace {

PoseMatrix rows_of(const Rigid& pose) {
  PoseMatrix rows{};
  for (int i = 0; i < 16; ++i) rows[i / 4][i % 4] = pose.matrix()(i / 4, i % 4);
  return rows;
}

std::vector<Mat4> matrices_of(const std::vector<PoseMatrix>& poses) {
  std::vector<Mat4> matrices(poses.size());
  std::ranges::transform(poses, matrices.begin(), matrix_of<4>);
  return matrices;
}

}  // namespace

class Session::Implementation : public OpenCase {
  using OpenCase::OpenCase;
};

Session::Session(const std::filesystem::path& case_file, const std::string& device)
    : implementation_(std::make_unique<Implementation>(read_case(case_file), device)) {}
Session::Session(const std::vector<Object>& objects, const std::vector<View>& views, const std::string& device)
    : implementation_(
          std::make_unique<Implementation>(Case{"the case", entries_of(objects), entries_of(views)}, device)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::string Session::device() const { return implementation_->device().name(); }

std::vector<std::string> Session::assumptions() const { return implementation_->loaded().assumptions; }

std::vector<std::string> Session::warnings() const { return implementation_->loaded().warnings; }

void Session::set_views(const std::vector<View>& views) { implementation_->set_views(entries_of(views)); }

Radiograph Session::render(int view, const std::vector<PoseMatrix>& world_from_volume) {
  Image image = implementation_->render(view, matrices_of(world_from_volume));
  return {image.width, image.height, std::move(image.pixels)};
}

std::vector<double> Session::score(const std::vector<PoseMatrix>& world_from_volume, int object, int level,
                                   const Settings& settings) {
  return implementation_->score(by_keys(settings), object, matrices_of(world_from_volume), level, {});
}

Session::Result Session::find_poses() { return find_poses({}); }

Session::Result Session::find_poses(const Request& request) {
  const auto report = [&](const Step& step) {
    if (request.progress) {
      request.progress({implementation_->loaded().scene.objects[step.object].name, step.stage, step.score,
                        rows_of(step.world_from_volume)});
    }
  };
  const auto [outcome, json] = implementation_->run(by_keys(request.settings), matrices_of(request.initial),
                                                    {request.stop, report}, implementation_->input().folder());
  Result result{{}, warnings(), outcome.cancelled, json};
  result.warnings.insert(result.warnings.end(), outcome.notes.begin(), outcome.notes.end());
  for (const ObjectOutcome& object : outcome.objects) {
    result.objects.push_back(
        {{object.name, rows_of(object.world_from_volume), name_of(object.verdict), object.score, object.texts()},
         object.codes()});
  }
  return result;
}

std::vector<std::vector<Session::TrackedPose>> Session::track() { return track({}); }

std::vector<std::vector<Session::TrackedPose>> Session::track(const TrackRequest& request) {
  std::vector<std::vector<TrackedPose>> frames;
  const std::optional<TrackFiles> files = request.folder ? std::optional(TrackFiles{*request.folder}) : std::nullopt;
  for (const TrackFrame& frame :
       implementation_->track(by_keys(request.settings), files, {request.stop, request.progress})) {
    std::vector<TrackedPose>& poses = frames.emplace_back();
    for (const TrackPoint& point : frame) {
      const std::optional<Rigid> seen = point.seen();
      poses.push_back({seen ? std::optional(rows_of(*seen)) : std::nullopt, name_of(point.verdict), point.score});
    }
  }
  return frames;
}

}  // namespace rayfit
