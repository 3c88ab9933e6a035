#include "gui/document/layers.h"

#include "core/backend/patch.h"
#include "core/base/filters.h"
#include "core/base/statistics.h"
#include "core/image/overlay.h"
#include "core/objective/renderer.h"

namespace rayfit::gui {
namespace {

int to_byte(float share) { return static_cast<int>(255 * std::clamp(share, 0.0F, 1.0F)); }

QRgb grey(float share) { return qRgb(to_byte(share), to_byte(share), to_byte(share)); }

template <class Colour>
QImage painted(int width, int height, const Colour& colour) {
  QImage picture(width, height, QImage::Format_ARGB32_Premultiplied);
  for (int y = 0; y < height; ++y) {
    auto* row = reinterpret_cast<QRgb*>(picture.scanLine(y));
    for (int x = 0; x < width; ++x) row[x] = colour(x, y);
  }
  return picture;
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
  QImage picture(drr.width, drr.height, QImage::Format_ARGB32_Premultiplied);
  picture.fill(Qt::black);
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
        picture.setPixel(left + 1 + k % kPatch, top + 1 + k / kPatch,
                         qRgb(to_byte(drawn[k]), to_byte((drawn[k] + seen[k]) / 2), to_byte(seen[k])));
      }
    }
  }
  return picture;
}

}  // namespace

Image display_xray(const View& view, int longest_side) {
  const Camera camera = camera_within(view.camera, longest_side);
  Image image = to_attenuation(resample(*view.image, camera.width(), camera.height(), 0.4), view.intensity);
  // The middle of the field holds the patient; the rim holds air and collimator.
  const std::vector<float> middle = sample_pixels(
      crop(image, image.width / 6, image.height / 6, image.width - image.width / 3, image.height - image.height / 3));
  const ValueRange range{quantile(middle, 0.04), quantile(middle, 0.995)};
  for (float& value : image.pixels)
    value = 0.08F + (value - range.low) / std::max(1.25F * (range.high - range.low), 1e-20F);
  return image;
}

std::vector<QImage> LayerPainter::paint(const LayerRequest& request) {
  const std::vector<Object>& objects = request.contents->loaded.scene.objects;
  models_.remove_if([&](const Model& model) {
    return std::ranges::none_of(objects, [&](const Object& object) { return object.volume.get() == &model.volume(); });
  });
  std::vector<Placed> placed;
  for (const Object& object : objects) {
    const auto kept =
        std::ranges::find(models_, object.volume.get(), [](const Model& model) { return &model.volume(); });
    placed.push_back({kept != models_.end() ? &*kept : &models_.emplace_back(*device_, object.volume),
                      request.poses[placed.size()]});
  }
  if (request.mode == Mode::metric) return paint_metric(request.views, placed);
  std::vector<QImage> layers;
  for (const View& view : request.views)
    layers.push_back(request.mode == Mode::xray ? QImage() : paint_view(request, view, placed));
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

QImage LayerPainter::paint_view(const LayerRequest& request, const View& view, std::span<const Placed> objects) const {
  const Model& first = *objects[0].model;
  const Vec3 place = objects[0].world_from_volume * first.shape().centroid;
  // Edges are a pixel wide, which on a small X-ray would hide what they mark.
  const Camera camera = camera_within(view.camera, request.longest_side,
                                      request.mode == Mode::edges ? std::max(1.0, 640.0 / view.camera.width()) : 1);
  const bool is_tinted = request.mode == Mode::edges || request.mode == Mode::blend;
  const double pixel_mm = camera.pixel_pitch().minCoeff() * std::max(camera.depth(place), 10.0);
  if (is_tinted) {
    ColourImage tint(camera.width(), camera.height());
    for (std::size_t i = 0; i < objects.size(); ++i) {
      const Image drr = draw(camera, pixel_mm, true, objects.subspan(i, 1));
      const Rgb colour = object_colour(i);
      if (request.mode == Mode::edges) {
        draw_edges(tint, drr, colour);
        continue;
      }
      const float gain = 0.7F / std::max(std::ranges::max(drr.pixels), 1e-20F);
      std::ranges::transform(tint.pixels, drr.pixels, tint.pixels.begin(), [&](Rgb under, float value) {
        const auto mix = [&](float a, float b) { return static_cast<std::uint8_t>(std::lerp(a, b, gain * value)); };
        return Rgb{mix(under.red, colour.red), mix(under.green, colour.green), mix(under.blue, colour.blue)};
      });
    }
    return painted(tint.width, tint.height, [&](int x, int y) {
      const Rgb& pixel = tint(x, y);
      return qRgba(pixel.red, pixel.green, pixel.blue, std::max({pixel.red, pixel.green, pixel.blue}));
    });
  }
  const Image drr = draw(camera, pixel_mm, false, objects);
  if (request.mode == Mode::difference) return difference_of(display_xray(view, request.longest_side), drr);
  constexpr int kSquares = 10;
  const ValueRange range = value_range(drr, 0.002);
  return painted(drr.width, drr.height, [&](int x, int y) {
    const bool is_hole =
        request.mode == Mode::checkerboard && (kSquares * x / drr.width + kSquares * y / drr.height) % 2 == 0;
    return is_hole ? 0 : grey(range.place(drr(x, y)));
  });
}

}  // namespace rayfit::gui
