#include "gui/document/display.h"

#include <QPainter>

#include "core/devices/open_device.h"
#include "gui/document/remedies.h"

namespace rayfit::gui {
namespace {

constexpr int kSharpPixels = 1024;
constexpr int kCoarsePixels = 320;

}  // namespace

QImage shaded(const Image& xray, double level, double window) {
  QImage image(xray.width, xray.height, QImage::Format_Grayscale8);
  const auto gain = static_cast<float>(255 / window);
  const auto offset = static_cast<float>(127.5 - gain * level);
  for (int y = 0; y < xray.height; ++y) {
    std::transform(xray.row(y), xray.row(y) + xray.width, image.scanLine(y),
                   [&](float value) { return static_cast<uchar>(std::clamp(gain * value + offset, 0.0F, 255.0F)); });
  }
  return image;
}

Display::Display(const Document& document, const Jobs& jobs, std::string device)
    : document_(document),
      jobs_(jobs),
      device_name_(std::move(device)),
      worker_(
          [this](const Diagnostic& cause) {
            if (!std::exchange(has_failed_, true)) Q_EMIT failed(worded(cause));
          },
          [this] { schedule(); }) {
  connect(&document, &Document::changed, this, &Display::schedule);
  connect(&jobs, &Jobs::progressed, this, &Display::schedule);
  rest_.setSingleShot(true);
  sharpener_.setSingleShot(true);
  connect(&rest_, &QTimer::timeout, this, &Display::schedule);
  connect(&sharpener_, &QTimer::timeout, this, [this] {
    if (!worker_.is_busy() && !jobs_.is_running()) draw(true);
  });
}

void Display::set_look(const Look& look) {
  look_ = look;
  schedule();
  Q_EMIT layers_changed();
}

bool Display::is_up_to_date() const {
  return !worker_.is_busy() && (!document_.is_open() || (is_sharp_ && drawn_ == wanted()));
}

LayerRequest Display::wanted() const {
  const Finding* found = document_.finding();
  LayerRequest request{document_.contents(),
                       found != nullptr ? document_.state().finding : nullptr,
                       {},
                       document_.switches().hidden_views,
                       look_.mode,
                       look_.shows_contours,
                       look_.shows_non_rigid_residual && !document_.is_previewing()};
  const Poses poses = document_.shown_poses();
  for (std::size_t i = 0; i < poses.size() && document_.has_cameras(); ++i) {
    if (document_.switches().hidden_objects.contains(i)) continue;
    const std::shared_ptr<const Volume>& rigid = document_.scene().objects[i].volume;
    if (const Rival* rival = document_.shown_rival(); rival != nullptr && std::cmp_equal(i, document_.selected()))
      request.objects.push_back({i, rigid, rival->world_from_volume, true});
    const bool is_deformed =
        found != nullptr && !found->outcome.objects[i].deformation.is_none() && !document_.is_previewing();
    request.objects.push_back({i, is_deformed ? found->volumes[i] : rigid, poses[i]});
  }
  return request;
}

void Display::schedule() {
  using namespace std::chrono_literals;
  constexpr double kQuickSeconds = 0.04;
  constexpr double kRestPerWork = 4;  // while the engine runs, which leaves it most of the machine
  if (!document_.is_open() || worker_.is_busy()) return;
  if (drawn_ == wanted()) {
    if (!is_sharp_ && !sharpener_.isActive() && !jobs_.is_running()) sharpener_.start(250ms);
    return;
  }
  sharpener_.stop();
  const double rest = jobs_.is_running() ? std::min(kRestPerWork * last_seconds_, 0.3) - since_drawn_.seconds() : 0;
  if (rest > 0) return rest_.start(static_cast<int>(1000 * rest) + 1);
  draw(!jobs_.is_running() && sharp_seconds_ < kQuickSeconds);
}

LayerPainter& Display::painter() { return painter_ ? *painter_ : painter_.emplace(open_device(device_name_).device); }

void Display::draw(bool sharp) {
  const LayerRequest request = wanted();
  const bool has_same_xrays =
      drawn_.contents && std::ranges::equal(request.views(), drawn_.views(), [](const View& a, const View& b) {
        return a.image == b.image && a.mask == b.mask && a.intensity == b.intensity;
      });
  const bool needs_xrays = !has_same_xrays || (sharp && !has_sharp_xrays_);
  if (needs_xrays) has_sharp_xrays_ = sharp;
  drawn_ = request;
  is_sharp_ = sharp;
  worker_.submit([this, request, needs_xrays, sharp](const std::stop_token&) {
    const Stopwatch clock;
    std::vector<Image> xrays;
    for (std::size_t i = 0; needs_xrays && i < request.views().size(); ++i)
      xrays.push_back(display_xray(request.views()[i], 2 * (sharp ? kSharpPixels : kCoarsePixels)));
    std::vector<Layers> layers = painter().paint(request, sharp ? kSharpPixels : kCoarsePixels);
    worker_.post(
        [this, sharp, xrays = std::move(xrays), layers = std::move(layers), seconds = clock.seconds()]() mutable {
          (sharp ? sharp_seconds_ : last_seconds_) = seconds;
          since_drawn_ = {};
          layers_ = std::move(layers);
          if (!xrays.empty()) {
            xrays_ = std::move(xrays);
            Q_EMIT xrays_changed();
          }
          Q_EMIT layers_changed();
        });
  });
}

void Display::paint_aside(const LayerRequest& request, std::size_t view,
                          std::function<void(const QImage&)> on_painted) {
  worker_.submit([this, request, view, on_painted = std::move(on_painted)](const std::stop_token&) {
    constexpr int kPixels = 480;
    LayerRequest alone = request;
    for (std::size_t i = 0; i < request.views().size(); ++i) {
      if (i != view) alone.hidden_views.insert(i);
    }
    const View& shown = request.views()[view];
    const Vec2 size = shown.pixel_shape().cwiseProduct(Vec2(shown.camera.width(), shown.camera.height()));
    const Eigen::Vector2i pixels = (kPixels / size.maxCoeff() * size).cast<int>().cwiseMax(1);
    QImage image(pixels.x(), pixels.y(), QImage::Format_RGB32);
    const Layers layers = painter().paint(alone, kPixels)[view];
    QPainter onto(&image);
    onto.setRenderHint(QPainter::SmoothPixmapTransform);
    for (const QImage& layer : {shaded(display_xray(shown, kPixels), 0.5, 1), layers.objects, layers.marks})
      onto.drawImage(image.rect(), layer);
    onto.end();
    worker_.post([on_painted, image] { on_painted(image); });
  });
}

}  // namespace rayfit::gui
