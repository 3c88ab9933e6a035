#include "core/workflow/track/marker_file.h"

#include "core/geometry/landmarks.h"
#include "core/io/formats/pose_table.h"
#include "core/io/table.h"

namespace rayfit {

bool has_markers_to_check(const Scene& scene) {
  return std::ranges::any_of(scene.objects, [](const Object& object) { return !object.markers.all.empty(); });
}

void write_marker_file(Outputs& outputs, const Path& folder, const Track& track, const Scene& scene) {
  if (!has_markers_to_check(scene)) return outputs.retire(marker_file(folder));
  OutputFile table(outputs, marker_file(folder));
  table.write(
      fmt::format("frame,object,verdict,apart_mm,apart_degrees,residual_mm,{},rayfit_markers\n", matrix_columns()));
  for (int index = 0; index < track.frames; ++index) {
    const TrackFrame frame = track.frame(index);
    for (std::size_t i = 0; i < frame.size(); ++i) {
      const std::vector<Marker>& markers = scene.objects[i].markers.all;
      const std::optional<Rigid> tracked = frame[i].seen();
      if (!tracked || markers.empty() || frame[i].points.size() != markers.size()) continue;
      std::vector<Vec3> places;
      for (const auto& [name, place] : tracked_points(scene.objects[i])) places.push_back(place);
      const Rigid pose = pose_between(places, frame[i].points, *tracked);
      double squares = 0;
      for (std::size_t k = 0; k < places.size(); ++k) squares += (pose * places[k] - frame[i].points[k]).squaredNorm();
      table.write(fmt::format("{},{},{},{:.3f},{:.3f},{:.3f},{},1\n", index, csv_text(scene.objects[i].name),
                              name_of(frame[i].verdict), mean_distance(pose, *tracked, places),
                              degrees_between(pose, *tracked), std::sqrt(squares / static_cast<double>(places.size())),
                              matrix_cells(pose)));
    }
  }
  table.finish();
}

}  // namespace rayfit
