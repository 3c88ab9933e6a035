#include "core/studies/frame_reader.h"

namespace rayfit {

FrameReader::FrameReader(const Case& input, std::vector<View> settled) : settled_(std::move(settled)) {
  for (std::vector<ViewReader>& readers : readers_) readers = open_views(input);
}

std::vector<View> FrameReader::read(int frame, int last) {
  const auto begin = [&](int wanted) {
    const int set = wanted % kAhead;
    if (!pending_[set].empty() && pending_frames_[set] == wanted) return;
    pending_[set].clear();
    pending_frames_[set] = wanted;
    for (ViewReader& reader : readers_[set])
      pending_[set].push_back(std::async(std::launch::async, [&reader, wanted] { return reader.read(wanted); }));
  };
  begin(frame);
  const int direction = last >= frame ? 1 : -1;
  for (int k = 1; k < kAhead && k <= std::abs(last - frame); ++k) begin(frame + k * direction);

  std::vector<View> views;
  for (std::future<LoadedView>& pending : std::exchange(pending_[frame % kAhead], {})) {
    const LoadedView loaded = pending.get();
    const Camera& settled = settled_[views.size()].camera;
    if (loaded.view.camera.width() != settled.width() || loaded.view.camera.height() != settled.height()) {
      refuse(loaded.file->path(), "its size differs from that of the view's other frames");
    }
    View& view = views.emplace_back(loaded.view);
    // A header may move the camera from frame to frame, and then knows its side. Otherwise all frames share one.
    if (view.camera.source().isApprox(settled.source()) && view.camera.axis().dot(settled.axis()) < 0)
      view.camera = view.camera.reversed();
  }
  return views;
}

}  // namespace rayfit
