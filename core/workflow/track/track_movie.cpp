#include "core/workflow/track/track_movie.h"

#include "core/image/marks.h"
#include "core/image/overlay.h"
#include "core/io/pixels/movie_writer.h"
#include "core/objective/renderer.h"

namespace rayfit {
namespace {

constexpr int kMoviePixels = 768;
constexpr std::size_t kMostMovieViews = 8;

/// All frames take one `intensity`. Each one's own guess would make the movie flicker.
ColourImage draw_view(const Renderer& renderer, const View& view, std::size_t index, const Intensity& intensity,
                      const TrackFrame& frame) {
  const Camera camera = camera_within(view.camera, kMoviePixels);
  ColourImage image = renderer.overlay(*view.image, camera, intensity, {});
  for (std::size_t i = 0; i < frame.size(); ++i) {
    const TrackPoint& point = frame[i];
    const Camera own =
        index < point.projections.size() ? view.camera.with_projection(point.projections[index]) : view.camera;
    if (const std::optional<Rigid> pose = point.seen())
      draw_edges(image, renderer.draw(camera_within(own, kMoviePixels), i, *pose),
                 point.verdict == Verdict::trusted ? object_colour(i) : kResidualColour);
  }
  return image;
}

/// None if the frame cannot be read, which the track has reported. It is then black.
std::vector<View> views_if_readable(const CaseFrames& frames, int index) {
  try {
    return frames.read(index);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

bool write_track_movie(Outputs& outputs, const Path& file, const Track& track, const Scene& scene,
                       const CaseFrames& frames, Device& device, const std::stop_token& stop) {
  constexpr int kFramesPerSecond = 15;
  const Renderer renderer(device, scene.objects, Tissue::bone);
  std::vector<int> lefts{0};
  int height = 0;
  for (const View& view : std::span(scene.views).first(std::min(scene.views.size(), kMostMovieViews))) {
    const Camera camera = camera_within(view.camera, kMoviePixels);
    lefts.push_back(lefts.back() + camera.width());
    height = std::max(height, camera.height());
  }
  int index = frames.range().first;
  const auto next = [&] {
    if (stop.stop_requested()) throw Interrupted();
    if (!frames.range().contains(index)) return ColourImage();
    ColourImage whole(lefts.back() + lefts.back() % 2, height + height % 2);
    const std::vector<View> views = views_if_readable(frames, index);
    for (std::size_t i = 0; i < std::min(views.size(), kMostMovieViews); ++i) {
      const ColourImage image = draw_view(renderer, views[i], i, scene.views[i].intensity, track.frame(index));
      for (int y = 0; y < image.height; ++y) std::copy_n(image.row(y), image.width, whole.row(y) + lefts[i]);
    }
    draw_text(whole, {8, 8}, std::to_string(index++), kPointColour);
    return whole;
  };
  try {
    write_movie(outputs, file, kFramesPerSecond, next);
    return true;
  } catch (const Interrupted&) {
    return false;
  }
}

}  // namespace rayfit
