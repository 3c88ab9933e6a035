#include "core/image/overlay.h"
#include "gui/panes/marks.h"
#include "gui/panes/view_pane.h"
#include "gui/widgets/theme.h"

// What a view's pane shows. Its mouse and keys are in view_pane.cpp.
namespace rayfit::gui {
namespace {

QImage veil_of(const Image& mask, QRgb colour) {
  const int step = 1 + std::max(mask.width, mask.height) / 900;
  QImage veil(std::max(mask.width / step, 1), std::max(mask.height / step, 1), QImage::Format_ARGB32_Premultiplied);
  for (int y = 0; y < veil.height(); ++y) {
    auto* row = reinterpret_cast<QRgb*>(veil.scanLine(y));
    const float* kept = mask.row(y * mask.height / veil.height());
    for (int x = 0; x < veil.width(); ++x) row[x] = kept[x * mask.width / veil.width()] > 0 ? 0 : colour;
  }
  return veil;
}

}  // namespace

void ViewPane::shade() {
  if (view_ >= std::ssize(workspace_.display.xrays())) return;
  shaded_ = shaded(workspace_.display.xrays()[view_], level_, window_);
  // What a user has left out stays visible. What a shutter hides is only surround.
  const bool is_painted = workspace_.document.state().input.views[view_].mask.has_value();
  masked_ = view().mask ? veil_of(*view().mask, is_painted ? qRgba(5, 10, 25, 170) : kBackdrop.rgb()) : QImage();
  update();
}

void ViewPane::draw_images(QPainter& painter) const {
  const QRectF field = widget_from_pixel().mapRect(QRectF(-0.5, -0.5, view().camera.width(), view().camera.height()));
  painter.drawImage(field, shaded_);
  if (view_ < std::ssize(workspace_.display.layers())) {
    const Layers& layers = workspace_.display.layers()[view_];
    const auto draw_lines = [&](const QImage& layer, bool has_lines) {
      painter.drawImage(field, layer);
      // Lines a pixel wide fade when they are shrunk.
      if (!has_lines || layer.width() < 1.3 * field.width() * devicePixelRatioF()) return;
      for (const QPointF& offset : {QPointF(0.5, 0), QPointF(0, 0.5)})
        painter.drawImage(field.translated(offset), layer);
    };
    draw_lines(layers.objects, workspace_.display.look().mode == Mode::edges);
    painter.drawImage(field, masked_);
    draw_lines(layers.marks, true);
  }
  painter.strokePath(stroke_, brush_pen(QColor(77, 163, 224, 110)));
}

void ViewPane::draw_own_points(QPainter& painter, Tags& tags) const {
  const Document& document = workspace_.document;
  const Camera& camera = view().camera;
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) {
    if (document.switches().hidden_objects.contains(i)) continue;
    std::map<std::string, ShownPoint> shown;
    for (const auto& [label, point] : placed_points(document, i)) {
      if (!camera.sees(point.world, 1)) continue;
      const double mm_per_pixel = camera.pixel_size(camera.depth(point.world)).x();
      shown[label] = {place_of(point.world), widget_from_pixel().m11() * point.radius_mm / mm_per_pixel};
    }
    draw_points(painter, tags, shown, colour_of(kPointColour));
    std::map<std::string, ShownPoint> in_place;
    std::map<std::string, ShownPoint> astray;
    const ObjectOutcome* matched = document.outcome(i);
    for (const MarkerMatch& marker : matched != nullptr && matched->evidence.markers ? matched->evidence.markers->each
                                                                                     : std::vector<MarkerMatch>()) {
      constexpr double kRingMm = 3;
      const Vec3 place = matched->world_from_volume * marker.place;
      (marker.state == MarkerState::found ? in_place : astray)[marker.name] = {
          place_of(place), widget_from_pixel().m11() * kRingMm / camera.pixel_size(camera.depth(place)).x()};
    }
    draw_points(painter, tags, in_place, colour_of(kScrewColour));
    draw_points(painter, tags, astray, colour_of(Verdict::failed));
    for (const ScrewOutcome& screw : placed_screws(document, i)) {
      const Segment& shaft = screw.placed.value().world_shaft;
      if (!camera.sees(shaft.tip, 1)) continue;
      draw_screw(painter, tags, screw, place_of(shaft.entry), place_of(shaft.tip),
                 widget_from_pixel().m11() * screw.diameter_mm / 2 / camera.pixel_size(camera.depth(shaft.tip)).x());
    }
    const ObjectOutcome* found = document.outcome(i);
    if (!document.scene().objects[i].is_labelled || found == nullptr || found->verdict != Verdict::trusted ||
        document.is_previewing())
      continue;
    if (const Vec3 middle = found->world_from_volume * document.contents()->centroid(i); camera.sees(middle))
      tags.add(place_of(middle), 0, text_of(found->name), colour_of(object_colour(i)));
  }
}

void ViewPane::draw_clicks(QPainter& painter, Tags& tags) const {
  const Document& document = workspace_.document;
  std::map<std::string, ShownPoint> landmarks;
  int label = 0;
  for (const Pick& pick : document.state().picks) {
    ++label;
    if (pick.pixels.contains(view_))
      landmarks[std::to_string(label)] = {widget_from_pixel().map(point_of(pick.pixels.at(view_))), 5};
  }
  draw_points(painter, tags, landmarks, kLandmark);

  for (const auto& [index, stored] : document.state().clicks) {
    const View& clicked = document.views()[index];
    const Vec2 pixel = clicked.distortion ? clicked.distortion->corrected(stored) : stored;
    if (index == view_) draw_cross(painter, widget_from_pixel().map(point_of(pixel)), kNeedle);
    if (index == view_ || !document.has_cameras()) continue;
    // The other click's ray, on which the same thing must lie here.
    QPolygonF ray;
    for (int step = 10; step <= 30; ++step) {
      const Vec3 point = clicked.camera.point_at(pixel, step / 20.0 * clicked.camera.depth(pivot()));
      if (view().camera.sees(point, 2)) ray << place_of(point);
    }
    painter.setPen({kNeedle, 1, Qt::DashLine});
    painter.drawPolyline(ray);
  }
}

void ViewPane::draw_letters(QPainter& painter, Tags& tags) const {
  const Document& document = workspace_.document;
  const std::vector<ObjectDetails>& objects = document.contents()->loaded.objects;
  const auto ct = static_cast<int>(std::ranges::find_if(objects, &ObjectDetails::has_patient_frame) - objects.begin());
  const std::optional<Rigid> pose =
      ct < std::ssize(objects) && document.has_cameras() ? document.stated_pose(ct) : std::nullopt;
  if (!pose) return;
  const QRectF field =
      widget_from_pixel().mapRect(QRectF(0, 0, view().camera.width(), view().camera.height())) & QRectF(rect());
  for (const QPointF& way : {QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)}) {
    Vec3 towards = (pose->linear().transpose() * view().camera.pixel_steps(1) * Vec2(way.x(), way.y())).normalized();
    // An oblique direction has two letters, the nearer first.
    QString letters;
    for (int axis = 0; towards.cwiseAbs().maxCoeff(&axis) > 0.4; towards[axis] = 0)
      letters += (towards[axis] > 0 ? "LPS" : "RAI")[axis];
    QRectF box({}, fontMetrics().size(0, letters) + QSize(8, 2));
    box.moveCenter(field.center() +
                   QPointF(way.x() * (field.width() - box.width()), way.y() * (field.height() - box.height())) / 2);
    tags.keep_free(draw_tag(painter, box.topLeft().toPoint(), letters, kBearing));
  }
}

void ViewPane::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  painter.setRenderHints(QPainter::SmoothPixmapTransform | QPainter::Antialiasing);
  draw_images(painter);
  Tags tags(painter, rect());
  if (workspace_.display.look().shows_points && document.has_cameras()) draw_own_points(painter, tags);
  draw_clicks(painter, tags);
  draw_letters(painter, tags);
  if (underMouse() && workspace_.tool == Tool::move && can_move()) Handles(place_of(pivot())).draw(painter, grip_);
  tags.keep_free(
      draw_tag(painter, {4, 4},
               fontMetrics().elidedText(text_of(document.contents()->titles[view_]), Qt::ElideMiddle, width() / 2 - 26),
               hasFocus() ? kAccent : kLabel));
  if (const Rival* rival = document.shown_rival())
    draw_tag(painter, {4, height() - 24}, rival->is_twin ? "twin" : "rival", colour_of(kRivalColour));
}

}  // namespace rayfit::gui
