#include "gui/document/layers.h"

#include <numeric>

#include "core/backend/patch.h"
#include "core/base/filters.h"
#include "core/base/statistics.h"
#include "core/image/overlay.h"
#include "core/objective/renderer.h"
#include "core/results/overlays.h"

namespace rayfit::gui {
namespace {

int to_byte(float share) { return static_cast<int>(255 * std::clamp(share, 0.0F, 1.0F)); }

QRgb grey(float share) { return qRgb(to_byte(share), to_byte(share), to_byte(share)); }

template <class Colour>
QImage painted(int width, int height, const Colour& colour) {
  QImage canvas(width, height, QImage::Format_ARGB32_Premultiplied);
  for (int y = 0; y < height; ++y) {
    auto* row = reinterpret_cast<QRgb*>(canvas.scanLine(y));
    for (int x = 0; x < width; ++x) row[x] = colour(x, y);
  }
  return canvas;
}

/// Black is transparent.
QImage glaze_of(const ColourImage& tint) {
  return painted(tint.width, tint.height, [&](int x, int y) {
    const Rgb& pixel = tint(x, y);
    return qRgba(pixel.red, pixel.green, pixel.blue, std::max({pixel.red, pixel.green, pixel.blue}));
  });
}

/// Lines are a pixel wide, which on a small X-ray would hide what they mark.
Camera camera_for_lines(const Camera& camera, int longest_side) {
  return camera_within(camera, longest_side, std::max(1.0, 640.0 / camera.width()));
}

double pixel_mm_at(const Camera& camera, const Placed& object) {
  return camera.pixel_size(std::max(camera.depth(object.world_from_volume * object.model->shape().centroid), 10.0))
      .minCoeff();
}

QImage paint_marks(const LayerRequest& request, const View& view, int longest_side) {
  const LoadedCase& loaded = request.contents->loaded;
  const Camera camera = camera_for_lines(view.camera, std::min(longest_side, 640));
  ColourImage tint;
  const auto canvas = [&]() -> ColourImage& {
    return tint.empty() ? tint = ColourImage(camera.width(), camera.height()) : tint;
  };
  for (const DrawnObject& object : request.objects) {
    if (object.is_rival) continue;
    const ObjectOutcome* found = request.finding ? &request.finding->outcome.objects[object.index] : nullptr;
    if (request.shows_non_rigid_residual && found != nullptr && found->shows_non_rigid_residual())
      draw_non_rigid_residual(canvas(), request.contents->bodies[object.index]->survey.shape, *found, camera);
    if (request.shows_contours && object.index == 0 && (loaded.plan || !loaded.structures.empty()))
      draw_plan(canvas(), loaded, camera, object.pose);
  }
  return tint.empty() ? QImage() : glaze_of(tint);
}

/// What is left of the X-ray once the best multiple of the DRR is taken away, both without their slow trends.
QImage difference_of(Image xray, Image drr) {
  const auto values = [](Image& image) { return Eigen::VectorXf::Map(image.pixels.data(), std::ssize(image.pixels)); };
  for (Image* image : {&xray, &drr}) {
    Image trend = resample(resample(*image, 40, 40, 1), image->width, image->height, 0);
    values(*image) -= values(trend);
  }
  // Over the object only, or a collimator would set the scale.
  const Eigen::VectorXf weights = values(drr).cwiseAbs2();
  const float gain = values(xray).dot(values(drr)) / std::max(weights.sum(), 1e-20F);
  const float scale = 4 * std::sqrt(values(xray).cwiseAbs2().dot(weights) / std::max(weights.sum(), 1e-20F)) + 1e-6F;
  return painted(xray.width, xray.height,
                 [&](int x, int y) { return grey(0.5F + (xray(x, y) - gain * drr(x, y)) / scale); });
}

/// The normalised Sobel vectors of each patch: the X-ray's in blue and the DRR's in orange. Where both are, it is
/// white.
QImage metric_of(const TargetPlanes& target, const Image& drr, float floor) {
  QImage canvas(drr.width, drr.height, QImage::Format_ARGB32_Premultiplied);
  canvas.fill(Qt::black);
  for (int top = 0; top < target.patch_gain.height; top += kPatch) {
    for (int left = 0; left < target.patch_gain.width; left += kPatch) {
      if (target.patch_gain(left, top) == 0) continue;
      const auto lengths = [&](const Image& image, float least) {
        PatchVector<float> patch = centred(sobel(load_block(&image.pixels[top * image.width + left], image.width)));
        const float gain = 2 / std::sqrt(dot(patch, patch) + least);
        for (int k = 0; k < kPatchPixels; ++k) patch[k] = gain * std::hypot(patch[k], patch[kPatchPixels + k]);
        return patch;
      };
      const auto seen = lengths(target.picture, target.floor);
      const auto drawn = lengths(drr, floor);
      for (int k = 0; k < kPatchPixels; ++k) {
        canvas.setPixel(left + 1 + k % kPatch, top + 1 + k / kPatch,
                        qRgb(to_byte(drawn[k]), to_byte((drawn[k] + seen[k]) / 2), to_byte(seen[k])));
      }
    }
  }
  return canvas;
}

}  // namespace

Image display_xray(const View& view, int longest_side, bool is_linear) {
  const Camera camera = camera_within(view.camera, longest_side);
  Image image = to_attenuation(resample(*view.image, camera.width(), camera.height(), 0.4), view.intensity);
  // The middle of the field holds the patient; the rim holds air and collimator.
  std::vector<float> middle = sample_pixels(
      crop(image, image.width / 6, image.height / 6, image.width - image.width / 3, image.height - image.height / 3));
  const ValueRange range{quantile(middle, 0.04), quantile(middle, 0.995)};
  constexpr int kSteps = 24;
  constexpr float kEqualised = 0.6F;
  // The share of the body's pixels below each step. Air is left out, as it has nothing to show.
  std::erase_if(middle, [&](float value) { return range.place(value) < 0.03F; });
  std::array<float, kSteps + 1> below{};
  for (const float value : middle)
    below[std::min(1 + static_cast<int>(kSteps * range.place(value)), kSteps)] +=
        1.0F / static_cast<float>(middle.size());
  std::partial_sum(below.begin(), below.end(), below.begin());
  const bool is_bone_dark = view.intensity.polarity == Polarity::transmission;
  for (float& value : image.pixels) {
    const float place = range.place(value);
    const int step = std::min(static_cast<int>(kSteps * place), kSteps - 1);
    const float rank = std::lerp(below[step], below[step + 1], kSteps * place - static_cast<float>(step));
    value = (value - range.low) / std::max(range.high - range.low, 1e-20F);
    value = 0.08F + (value + (is_linear || middle.empty() ? 0 : kEqualised * (rank - place))) / 1.25F;
    if (is_bone_dark) value = 0.92F - value;
  }
  return image;
}

Placed LayerPainter::placed(const DrawnObject& object, const Contents& contents) {
  const auto kept = std::ranges::find(models_, object.volume.get(), [](const Model& model) { return &model.volume(); });
  if (kept != models_.end()) return {&*kept, object.pose};
  const bool is_as_read = object.volume == contents.loaded.scene.objects[object.index].volume;
  const Survey* survey = is_as_read ? &contents.bodies[object.index]->survey : nullptr;
  return {&models_.emplace_back(*device_, object.volume, ModelOptions{}, survey), object.pose};
}

std::vector<Layers> LayerPainter::paint(const LayerRequest& request, int longest_side) {
  models_.remove_if([&](const Model& model) {
    const auto is_its = [&](const auto& object) { return object.volume.get() == &model.volume(); };
    return std::ranges::none_of(request.contents->loaded.scene.objects, is_its) &&
           std::ranges::none_of(request.objects, is_its);
  });
  const std::vector<View>& views = request.views();
  std::vector<Layers> layers(views.size());
  if (request.objects.empty() || request.mode == Mode::xray) return layers;
  std::vector<Placed> objects;
  for (const DrawnObject& object : request.objects) {
    if (!object.is_rival) objects.push_back(placed(object, *request.contents));
  }
  const std::vector<QImage> metric =
      request.mode == Mode::metric ? paint_metric(views, objects) : std::vector<QImage>{};
  const bool is_tinted = request.mode == Mode::edges || request.mode == Mode::blend;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (request.hidden_views.contains(i)) continue;
    layers[i] = {!metric.empty() ? metric[i]
                 : is_tinted     ? paint_tinted(request, views[i], longest_side)
                                 : paint_grey(request.mode, views[i], objects, longest_side),
                 paint_marks(request, views[i], longest_side)};
  }
  return layers;
}

Image LayerPainter::draw(const Camera& camera, double pixel_mm, bool is_fine, std::span<const Placed> objects) const {
  return device_->download(*draw_placed(*device_, camera, pixel_mm, is_fine, objects).get());
}

std::vector<QImage> LayerPainter::paint_metric(const std::vector<View>& views, std::span<const Placed> objects) const {
  const Model& first = *objects[0].model;
  Pyramid pyramid(*device_, first, views, upload_xrays(*device_, views),
                  objects[0].world_from_volume * first.shape().centroid);
  const Level& level = pyramid.ready(kJudging);
  std::vector<QImage> layers;
  for (const LevelView& view : level.views)
    layers.push_back(
        metric_of(device_->download(*view.target), draw(view.camera, level.pixel_mm, true, objects), level.floor));
  return layers;
}

QImage LayerPainter::paint_tinted(const LayerRequest& request, const View& view, int longest_side) {
  const Camera camera = camera_for_lines(view.camera, longest_side);
  ColourImage colours(camera.width(), camera.height());
  for (const DrawnObject& object : request.objects) {
    const Placed own = placed(object, *request.contents);
    Image drr = draw(camera, pixel_mm_at(camera, own), true, {&own, 1});
    const Rgb colour = object.is_rival ? kRivalColour : object_colour(object.index);
    if (request.mode == Mode::edges || object.is_rival) {
      // The X-ray shows only the outline of metal.
      const float most = object.volume->material == Material::metal ? 0.2F * std::ranges::max(drr.pixels) : HUGE_VALF;
      for (float& value : drr.pixels) value = std::min(value, most);
      draw_edges(colours, drr, colour);
      continue;
    }
    const float gain = 0.7F / std::max(std::ranges::max(drr.pixels), 1e-20F);
    for (float& value : drr.pixels) value *= gain;
    tint(colours, drr, colour);
  }
  return glaze_of(colours);
}

QImage LayerPainter::paint_grey(Mode mode, const View& view, std::span<const Placed> objects, int longest_side) const {
  constexpr int kSquares = 10;
  const Camera camera = camera_within(view.camera, longest_side);
  const Image drr = draw(camera, pixel_mm_at(camera, objects[0]), false, objects);
  if (mode == Mode::difference) return difference_of(display_xray(view, longest_side, true), drr);
  const ValueRange range = value_range(drr, 0.002);
  const bool is_bone_dark = view.intensity.polarity == Polarity::transmission;
  return painted(drr.width, drr.height, [&](int x, int y) {
    const bool is_hole = mode == Mode::checkerboard && (kSquares * x / drr.width + kSquares * y / drr.height) % 2 == 0;
    return is_hole ? 0 : grey(is_bone_dark ? 0.85F * (1 - range.place(drr(x, y))) : range.place(drr(x, y)));
  });
}

QImage qimage_of(const ColourImage& colours) {
  static_assert(sizeof(Rgb) == 3);
  return QImage(reinterpret_cast<const uchar*>(colours.pixels.data()), colours.width, colours.height,
                qsizetype{3} * colours.width, QImage::Format_RGB888)
      .copy();
}

}  // namespace rayfit::gui
