#include "gui/document/display.h"

#include "core/devices/open_device.h"

namespace rayfit::gui {

Display::Display(const Document& document, const Jobs& jobs, std::string device)
    : document_(document), jobs_(jobs), device_name_(std::move(device)), worker_([this](const std::string& cause) {
        if (!std::exchange(has_failed_, true)) Q_EMIT failed(QString::fromStdString(cause));
      }) {
  connect(&document, &Document::changed, this, [this] { set_mode(mode_); });
  connect(&timer_, &QTimer::timeout, this, &Display::poll);
  timer_.start(10);
}

void Display::set_mode(Mode mode) {
  mode_ = mode;
  is_stale_ = true;
  since_change_ = {};
}

std::vector<View> Display::settled_views() const {
  std::vector<View> views = document_.scene().views;
  const Finding* found = document_.finding();
  for (std::size_t i = 0; found != nullptr && i < views.size(); ++i) {
    views[i].camera = found->outcome.views[i].camera;
    views[i].intensity = found->outcome.views[i].intensity;
  }
  return views;
}

void Display::poll() {
  constexpr int kSharpPixels = 1024;
  constexpr int kCoarsePixels = 256;
  constexpr double kQuickSeconds = 0.04;
  constexpr double kRestPerWork = 30;  // while the engine runs, which leaves it nearly all of the machine
  worker_.deliver();
  if (!document_.is_open() || worker_.is_busy() || (!is_stale_ && is_sharp_)) return;
  const bool is_running = jobs_.is_running();
  if (is_running && (!is_stale_ || since_drawn_.seconds() < std::clamp(kRestPerWork * last_seconds_, 0.15, 1.5)))
    return;
  const bool sharp = !is_running && (sharp_seconds_ < kQuickSeconds || since_change_.seconds() > 0.15);
  if (!is_stale_ && !sharp) return;
  is_stale_ = false;
  is_sharp_ = sharp;

  const LayerRequest request{document_.contents(), settled_views(), document_.shown_poses(), mode_,
                             sharp ? kSharpPixels : kCoarsePixels};
  const bool has_new_xrays = !std::ranges::equal(request.views, shown_views_, [](const View& a, const View& b) {
    return a.image == b.image && a.intensity == b.intensity;
  });
  shown_views_ = request.views;
  worker_.submit([this, request, has_new_xrays, sharp](const std::stop_token&) {
    std::vector<Image> xrays;
    for (std::size_t i = 0; has_new_xrays && i < request.views.size(); ++i)
      xrays.push_back(display_xray(request.views[i], 2 * kSharpPixels));
    if (!painter_) painter_.emplace(open_device(device_name_).device);
    const Stopwatch clock;
    std::vector<QImage> layers = painter_->paint(request);
    worker_.post([this, sharp, xrays = std::move(xrays), layers = std::move(layers), seconds = clock.seconds()] {
      (sharp ? sharp_seconds_ : last_seconds_) = seconds;
      since_drawn_ = {};
      layers_ = layers;
      if (!xrays.empty()) {
        xrays_ = xrays;
        Q_EMIT xrays_changed();
      }
      Q_EMIT layers_changed();
    });
  });
}

}  // namespace rayfit::gui
