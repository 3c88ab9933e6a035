#include "core/studies/open_case.h"

#include "core/devices/open_device.h"
#include "core/io/results/result_json.h"

namespace rayfit {

namespace {

/// A pose decides the beam's side, as an initial one in the case would.
Camera facing(const Camera& camera, const Vec3& place) { return camera.depth(place) < 0 ? camera.reversed() : camera; }

}  // namespace

bool is_sequence(const Case& input) {
  return std::ranges::any_of(input.document()["views"],
                             [](const Json& view) { return view.contains("frames") && !view.contains("frame"); });
}

OpenCase::OpenCase(Case input, const std::string& device)
    : input_(std::move(input)),
      device_(open_device(device).device),
      loaded_(load_case(input_, is_sequence(input_) ? std::optional(0) : std::nullopt)),
      hashes_(InputHashes().of(input_)),
      load_seconds_(clock_.seconds()),
      engine_(*device_) {}

std::vector<Rigid> OpenCase::rigid_poses(const std::vector<Eigen::Matrix4d>& matrices) {
  std::vector<Rigid> poses;
  for (const Eigen::Matrix4d& matrix : matrices) {
    const std::optional<Rigid> pose = rigid_from_matrix(matrix);
    if (!pose) throw InputError(fmt::format("pose {} is not a rigid motion", poses.size()));
    poses.push_back(*pose);
  }
  return poses;
}

std::vector<std::optional<Rigid>> OpenCase::poses_or_initial(const std::vector<Eigen::Matrix4d>& matrices) const {
  const std::vector<Object>& objects = loaded_.scene.objects;
  if (!matrices.empty() && matrices.size() != objects.size())
    throw InputError(
        fmt::format("expected one pose for each of the {} objects, not {}", objects.size(), matrices.size()));
  const std::vector<Rigid> given = rigid_poses(matrices);
  std::vector<std::optional<Rigid>> poses(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) poses[i] = given.empty() ? objects[i].start : given[i];
  return poses;
}

Image OpenCase::render(int view, const std::vector<Eigen::Matrix4d>& poses) {
  const Scene& scene = loaded_.scene;
  if (view < 0 || view >= std::ssize(scene.views))
    throw InputError(fmt::format("there is no view {}: the {} views count from 0", view, scene.views.size()));
  const std::vector<std::optional<Rigid>> placed = poses_or_initial(poses);
  if (!std::ranges::all_of(placed, &std::optional<Rigid>::has_value))
    throw InputError("an object has no initial pose to draw it at");
  if (!renderer_) renderer_.emplace(*device_, scene.objects, Tissue::all);
  return renderer_->draw(facing(scene.views[view].camera, placed[0].value() * scene.objects[0].volume->centre()),
                         placed);
}

std::pair<Outcome, std::string> OpenCase::run(const Json& settings, const std::vector<Eigen::Matrix4d>& starts,
                                              Control control, const Path& folder) {
  if (is_sequence(input_)) refuse(input_.file(), "it is a sequence: track it, or pick a \"frame\" in each view");
  LoadedCase loaded = loaded_;
  Json document = input_.with_settings(settings).document();
  std::map<Path, std::string> hash_of;
  for (const Path& path : input_.named_paths()) hash_of.emplace(path, hashes_[hash_of.size()]);
  const std::vector<std::optional<Rigid>> poses = poses_or_initial(starts);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    loaded.scene.objects[i].start = poses[i];
    document["objects"][i].erase("landmarks");
    document["objects"][i]["initial"] = {{"world_from_volume", json_rows(starts[i])}};
  }
  for (View& view : loaded.scene.views) {
    if (!starts.empty()) view.camera = facing(view.camera, poses[0].value() * loaded.scene.objects[0].volume->centre());
  }
  const Case input(document, input_.file());
  std::vector<std::string> hashes;
  for (const Path& path : input.named_paths()) hashes.push_back(hash_of[path]);
  const Outcome outcome = engine_.run(loaded.scene, input.settings(), std::move(control));
  return {outcome,
          format_json(result_json(
              {input, loaded, outcome, device_->name(), device_->description(), load_seconds_, hashes}, folder))};
}

}  // namespace rayfit
