#include "core/case/fitted_cameras.h"

#include "core/case/case_file.h"

namespace rayfit {
namespace {

std::optional<Path> initial_result(const Case& input) {
  for (const ObjectEntry& object : input.objects) {
    const auto* pose = object.initial ? std::get_if<PoseFile>(&*object.initial) : nullptr;
    if (pose != nullptr && extension_of(pose->file.path()) == ".json") return pose->file.path();
  }
  return std::nullopt;
}

bool show_the_same(const ViewEntry& now, const ViewEntry& then, const Hashes& recorded) {
  return now.image && then.image && now.frame == then.frame && now.fits_distortion == then.fits_distortion &&
         now.distortion.has_value() == then.distortion.has_value() &&
         now.image->hash() == recorded.at(then.image->path());
}

}  // namespace

void take_fitted_cameras(const Case& input, std::vector<LoadedView>& views, Findings& findings) {
  const std::optional<Path> file = initial_result(input);
  if (!file) return;
  const Json result = opened_result(read_json(*file), *file);
  naming(*file, [&] {
    const JsonValue root(result);
    const std::vector<JsonValue> stored = root.items_if_any("views");
    if (std::ranges::none_of(stored, [](const JsonValue& view) { return view.find("camera_evidence").has_value(); }))
      return;

    const Case then = case_of_result(result, *file);
    const auto is_trusted = [](const JsonValue& object) {
      return object["verdict"].choice<Verdict>() == Verdict::trusted;
    };
    bool fits = stored.size() == views.size() && then.views.size() == views.size() &&
                std::ranges::all_of(root["objects"].items(), is_trusted);
    for (std::size_t i = 0; fits && i < views.size(); ++i)
      fits = show_the_same(input.views[i], then.views[i], then.recorded.value());

    std::vector<std::string> taken;
    for (std::size_t i = 0; fits && i < views.size(); ++i) {
      View& view = views[i].view;
      const Camera fitted = view.camera.with_projection(stored[i]["projection"].matrix(3, 4));
      if (view.slot || fitted.projection().isApprox(view.camera.projection()) ||
          (view.camera_kind == CameraKind::exact && !view.may_be_nominal))
        continue;
      views[i].calibration.camera = view.camera = fitted;
      views[i].calibration.origins = {"fitted by " + file->filename().string()};
      view.camera_kind = CameraKind::nominal;
      view.may_be_nominal = false;
      taken.push_back(view.name);
    }
    if (taken.empty())
      return findings.warn(
          fmt::format("The poses of {} belong to cameras that it fitted. Those are not used here, as that needs a "
                      "trusted result of the same images, and cameras that are not exact.",
                      file->filename().string()));
    findings.assumptions.push_back(fmt::format("the cameras are nominal, and start as {} fitted them ({})",
                                               file->filename().string(), fmt::join(taken, ", ")));
  });
}

}  // namespace rayfit
