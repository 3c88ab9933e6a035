#include "core/io/results/exports.h"

#include "core/io/formats/autoscoper.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/io/results/report.h"
#include "core/objective/renderer.h"

namespace rayfit {
namespace {

Path tfm_file(const Path& file, std::size_t object, std::size_t objects) {
  return objects == 1 ? file : Path(file).replace_extension(fmt::format(".{}{}", object, file.extension().string()));
}

Path view_file(const Path& folder, std::size_t view, const char* ending) {
  return folder / fmt::format("view{}-{}", view, ending);
}

Path metric_file(const Path& folder, std::size_t object, std::size_t view, const char* what) {
  return folder / fmt::format("object{}-view{}-{}.mha", object, view, what);
}

/// Neither .tfm nor .tra can carry a verdict, so a failed pose is left out of them.
void write_poses(const Path& file, const Result& result) {
  const std::vector<ObjectOutcome>& objects = result.outcome.objects;
  std::vector<std::optional<Rigid>> poses;
  std::string table = pose_table_header();
  for (const ObjectOutcome& object : objects) {
    poses.push_back(object.verdict == Verdict::failed ? std::nullopt : std::optional(object.world_from_volume));
    table += format_pose_row(pose_row(result.input.views[0].frame.value_or(0), object));
  }
  if (extension_of(file) == ".csv") return write_file(file, table);
  if (extension_of(file) == ".tra") return write_file(file, format_tra_line(to_autoscoper(result.loaded, poses)));
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (poses[i]) {
      write_file(tfm_file(file, i, poses.size()), format_tfm(*poses[i]));
    } else {
      std::filesystem::remove(tfm_file(file, i, poses.size()));  // an earlier run's would pass for this one's
    }
  }
}

std::vector<Overlays> draw_overlays(const Result& result, Device& device, int longest_side) {
  const Scene& scene = result.loaded.scene;
  const Renderer renderer(device, scene.objects, Tissue::bone);
  std::vector<std::optional<Rigid>> before;
  std::vector<std::optional<Rigid>> after;
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    before.push_back(scene.objects[i].start);
    after.emplace_back(result.outcome.objects[i].world_from_volume);
  }
  std::vector<Overlays> overlays;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const View& view = scene.views[i];
    const ViewOutcome& used = result.outcome.views[i];
    overlays.push_back({encode_png(renderer.overlay(*view.image, view.camera, used.intensity, before, longest_side)),
                        encode_png(renderer.overlay(*view.image, used.camera, used.intensity, after, longest_side))});
  }
  return overlays;
}

}  // namespace

std::vector<std::optional<Rigid>> to_autoscoper(const LoadedCase& loaded, std::vector<std::optional<Rigid>> poses) {
  for (std::size_t i = 0; i < poses.size(); ++i) {
    const std::optional<Rigid>& autoscoper_from_volume = loaded.objects[i].source.autoscoper_from_volume;
    if (!autoscoper_from_volume) {
      throw InputError(fmt::format(
          "cannot write .tra: the voxel axes of '{}' are sheared or left-handed, and Autoscoper has no frame for that",
          loaded.scene.objects[i].name));
    }
    if (poses[i]) poses[i] = *poses[i] * autoscoper_from_volume->inverse();
  }
  return poses;
}

std::vector<Path> Exports::files(const Case& input) const {
  const std::size_t objects = input.objects.size();
  std::vector<Path> all{result, report};
  std::erase(all, Path());
  for (std::size_t view = 0; view < input.views.size(); ++view) {
    if (!overlay_folder.empty())
      all.insert(all.end(),
                 {view_file(overlay_folder, view, "before.png"), view_file(overlay_folder, view, "after.png")});
    for (std::size_t i = 0; i < objects && !metric_folder.empty(); ++i) {
      all.insert(all.end(), {metric_file(metric_folder, i, view, "xray"), metric_file(metric_folder, i, view, "drr")});
    }
  }
  for (const Path& file : poses) {
    const std::string extension = extension_of(file);
    if (extension != ".tfm" && extension != ".tra" && extension != ".csv")
      refuse(file, "poses can be exported as .tfm, .tra or .csv");
    for (std::size_t i = 0; i < (extension == ".tfm" ? objects : 1); ++i)
      all.push_back(extension == ".tfm" ? tfm_file(file, i, objects) : file);
  }
  return all;
}

void Exports::check(const LoadedCase& loaded) const {
  for (const Path& file : poses) {
    if (extension_of(file) == ".tra")
      naming(file, [&] { to_autoscoper(loaded, std::vector<std::optional<Rigid>>(loaded.objects.size())); });
  }
}

bool Exports::step_aside(const Case& input) {
  if (std::ranges::none_of(files(input), [](const Path& file) { return exists(file); })) return false;
  const auto rename = [](Path& file) {
    file = file.empty() ? file : Path(file).replace_extension(".partial" + file.extension().string());
  };
  rename(result);
  rename(report);
  std::ranges::for_each(poses, rename);
  for (Path* folder : {&overlay_folder, &metric_folder}) *folder = folder->empty() ? *folder : *folder / kPartialFolder;
  return true;
}

void Exports::write(const Result& found, Engine& engine) const {
  constexpr int kOverlayPixels = 1400;
  constexpr int kReportPixels = 800;
  if (!result.empty()) write_file(result, format_json(result_json(found, result.parent_path())));
  for (const Path& file : poses) write_poses(file, found);
  if (!overlay_folder.empty()) {
    const std::vector<Overlays> overlays = draw_overlays(found, engine.device(), kOverlayPixels);
    for (std::size_t i = 0; i < overlays.size(); ++i) {
      write_file(view_file(overlay_folder, i, "before.png"), overlays[i].before);
      write_file(view_file(overlay_folder, i, "after.png"), overlays[i].after);
    }
  }
  if (!report.empty()) write_file(report, format_report(found, draw_overlays(found, engine.device(), kReportPixels)));
  for (std::size_t i = 0; i < found.outcome.objects.size() && !metric_folder.empty(); ++i) {
    const std::vector<MetricImages> views =
        engine.metric_images(found.loaded.scene, found.input.settings, found.outcome, i);
    for (std::size_t view = 0; view < views.size(); ++view) {
      write_meta_image(metric_file(metric_folder, i, view, "xray"), views[view].xray);
      write_meta_image(metric_file(metric_folder, i, view, "drr"), views[view].drr);
    }
  }
}

}  // namespace rayfit
