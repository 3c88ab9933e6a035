#include "core/markers/marker_view.h"

#include <numeric>

#include "core/base/filters.h"
#include "core/base/statistics.h"
#include "core/markers/shadow_fit.h"

namespace rayfit {
namespace {

constexpr int kLeastSide = 12;
constexpr double kLeastSignificance = 2.5;
constexpr double kFartherFlank = 1.3;

auto plane_of(const Image& image) { return Eigen::ArrayXXf::Map(image.pixels.data(), image.width, image.height); }

/// How far each pixel stands out from its flanks along the line where it does so least. So an edge or a wire gives
/// nothing, and a marker on one gives its own contrast. The other images are the same along four of the lines, for the
/// noise.
std::array<Image, 5> contrasts_of(const Image& smooth, double flank) {
  constexpr int kLines = 12;
  const int border = static_cast<int>(std::ceil(kFartherFlank * flank));
  Eigen::ArrayXXf padded(smooth.width + 2 * border, smooth.height + 2 * border);
  for (int y = 0; y < padded.cols(); ++y) {
    const auto row = plane_of(smooth).col(std::clamp(y - border, 0, smooth.height - 1));
    padded.col(y) << Eigen::ArrayXf::Constant(border, row[0]), row,
        Eigen::ArrayXf::Constant(border, row[smooth.width - 1]);
  }
  Eigen::ArrayXXf highest = Eigen::ArrayXXf::Constant(smooth.width, smooth.height, -HUGE_VALF);
  std::array<Image, 5> contrasts{smooth, smooth, smooth, smooth, smooth};
  const auto subtract = [](Image& from, const auto& flanks) {
    Eigen::ArrayXXf::Map(from.pixels.data(), from.width, from.height) -= flanks / 4;
  };
  for (int line = 0; line < kLines; ++line) {
    const auto at = [&](double distance) {
      const double angle = kPi * line / kLines;
      return padded.block(border + std::lround(distance * std::cos(angle)),
                          border + std::lround(distance * std::sin(angle)), smooth.width, smooth.height);
    };
    const auto flanks = at(flank) + at(-flank) + at(kFartherFlank * flank) + at(-kFartherFlank * flank);
    highest = highest.max(flanks);
    if (line % 3 == 0) subtract(contrasts[1 + line / 3], flanks);
  }
  subtract(contrasts[0], highest);
  return contrasts;
}

/// Of values about 0, in blocks: the noise grows behind bone and under a collimator. An edge is no noise, and does not
/// show along itself.
Image deviations_of(std::span<const Image> along_lines, double block) {
  const Image& values = along_lines[0];
  Image deviations(std::max(1, static_cast<int>(values.width / block)),
                   std::max(1, static_cast<int>(values.height / block)));
  const int step = std::max(1, static_cast<int>(block / 12));
  for (int j = 0; j < deviations.height; ++j) {
    for (int i = 0; i < deviations.width; ++i) {
      std::vector<float> of_lines;
      for (const Image& along : along_lines) {
        std::vector<float> own;
        for (int y = j * values.height / deviations.height; y < (j + 1) * values.height / deviations.height;
             y += step) {
          for (int x = i * values.width / deviations.width; x < (i + 1) * values.width / deviations.width; x += step)
            own.push_back(std::abs(along(x, y)));
        }
        of_lines.push_back(1.48F * median(std::move(own)));
      }
      constexpr float kByChance = 1.3F;  // between the least of them and the usual one
      deviations(i, j) = std::min(median(of_lines), kByChance * std::ranges::min(of_lines));
    }
  }
  const float least = std::max(0.6F * median(deviations.pixels), 0.01F * extremes_of(values).high) + 1e-20F;
  for (float& own : deviations.pixels) own = std::max(own, least);
  return deviations;
}

}  // namespace

MarkerView::MarkerView(const View& view, const Markers& markers, std::span<const Vec3> expected, double reach_mm)
    : camera_(view.camera), intensity_(view.intensity) {
  Eigen::AlignedBox2d box;
  double depth = 0;
  for (const Vec3& point : expected) {
    if (!(camera_.depth(point) > 1)) continue;
    depth = camera_.depth(point);
    const Vec2 half = (reach_mm + markers.length_mm) * camera_.pixel_size(depth).cwiseInverse();
    box.extend(camera_.project(point) - half).extend(camera_.project(point) + half);
  }
  box.clamp({Vec2::Zero(), 2 * camera_.middle()});
  if (box.isEmpty() || box.sizes().minCoeff() < kLeastSide) return;
  const Eigen::Vector2i corner = box.min().cast<int>();
  const Eigen::Vector2i size = box.sizes().cast<int>();
  const Vec2 stored_mm = camera_.pixel_size(depth);
  pixel_mm_ = std::max(stored_mm.maxCoeff(), markers.diameter_mm / 2.5);
  const Eigen::Vector2i shrunk =
      (size.cast<double>().cwiseProduct(stored_mm) / pixel_mm_).array().round().max(4).cast<int>();
  camera_ = camera_.cropped(corner.x(), corner.y(), size.x(), size.y()).resized(shrunk.x(), shrunk.y());
  const auto part_of = [&](const Image& stored) {
    const Image part = crop(stored, corner.x(), corner.y(), size.x(), size.y());
    return shrunk == size ? part : resample(part, shrunk.x(), shrunk.y(), 0.45);
  };
  if (view.mask) open_ = part_of(*view.mask);
  area_mm2_ = shrunk.prod() * pixel_mm_ * pixel_mm_;
  width_ = std::max(markers.diameter_mm / pixel_mm_, 1.3);
  length_ = std::max(markers.length_mm / pixel_mm_, width_);
  flank_ = 0.6 * length_ + std::max(std::min(width_, 1.7 / pixel_mm_), 3.0);

  const Image part = part_of(*view.image);
  const auto strength_as = [&](const Intensity& intensity) {
    attenuation_ = to_attenuation(part, intensity_ = intensity);
    find_spots(markers.all.size());
    const auto strongest = std::span(spots_).first(std::min(spots_.size(), markers.all.size()));
    return std::accumulate(strongest.begin(), strongest.end(), 0.0,
                           [](double sum, const MarkerSpot& spot) { return sum + spot.significance; });
  };
  const double of_other = view.polarity_is_guess ? strength_as({opposite(view.intensity.polarity), false}) : 0;
  if (of_other > 1.5 * strength_as(view.intensity)) strength_as({opposite(view.intensity.polarity), false});
}

void MarkerView::find_spots(std::size_t markers) {
  const auto contrasts =
      contrasts_of(blur(attenuation_, std::min(0.35 * std::sqrt(width_ * length_), flank_ / 5)), flank_);
  const Image& contrast = contrasts[0];
  const Image deviations = deviations_of(std::span(contrasts).subspan(1), 4 * flank_);
  spots_.clear();
  for (int y = 1; y + 1 < contrast.height; ++y) {
    const float* of_blocks = deviations.row(y * deviations.height / contrast.height);
    for (int x = 1; x + 1 < contrast.width; ++x) {
      const float own = contrast(x, y);
      if (own <= contrast(x - 1, y) || own < contrast(x + 1, y)) continue;
      const double significance = own / of_blocks[x * deviations.width / contrast.width];
      if (significance < kLeastSignificance || own < plane_of(contrast).block<3, 3>(x - 1, y - 1).maxCoeff()) continue;
      if (open_.empty() || open_(x, y) > 0) spots_.push_back({Vec2(x, y), significance, 0.2 * length_ * pixel_mm_});
    }
  }
  std::ranges::stable_sort(spots_, std::greater{}, &MarkerSpot::significance);
  // Noise puts several peaks on one long shadow.
  std::vector<MarkerSpot> kept;
  for (const MarkerSpot& spot : spots_) {
    const auto is_apart = [&](const MarkerSpot& other) { return (other.pixel - spot.pixel).norm() > 0.7 * length_; };
    if (kept.size() < 3 * markers + 20 && std::ranges::all_of(kept, is_apart)) kept.push_back(spot);
  }
  spots_ = std::move(kept);
  const double places = attenuation_.width * attenuation_.height / (width_ * length_);
  for (MarkerSpot& spot : spots_) {
    // Markers differ in contrast, so all that come near this one count.
    const auto alike = std::ranges::count_if(
        spots_, [&](const MarkerSpot& other) { return other.significance > 0.7 * spot.significance; });
    spot.chance = std::max(static_cast<double>(alike) - static_cast<double>(markers), 0.0) +
                  places * std::exp(-spot.significance * spot.significance / 2) + 5 / std::pow(spot.significance, 2);
  }
}

bool MarkerView::shows(const Vec3& point) const {
  if (attenuation_.empty() || !camera_.sees(point)) return false;
  const Eigen::Vector2i pixel = camera_.project(point).cwiseMax(0).cwiseMin(2 * camera_.middle()).cast<int>();
  return open_.empty() || open_(pixel.x(), pixel.y()) > 0;
}

std::vector<MarkerSpot> MarkerView::fit_at(std::size_t spot, std::vector<Vec2> pixels) const {
  const MarkerSpot& own = spots_[spot];
  const std::size_t count = pixels.size();
  for (const MarkerSpot& other : spots_) {
    if (&other != &own && pixels.size() < count + 3 && (other.pixel - own.pixel).norm() < 2 * flank_ &&
        other.significance > std::max(0.3 * own.significance, 1.5 * kLeastSignificance))
      pixels.push_back(other.pixel);
  }
  const std::vector<Shadow> shadows = fit_shadows(attenuation_, pixels, {width_, length_, 1.6 * flank_, count > 1});
  std::vector<MarkerSpot> found(count, own);
  for (std::size_t i = 0; i < count; ++i) {
    found[i].is_fitted = true;
    if (!((shadows[i].centre - own.pixel).norm() < length_)) continue;
    found[i].pixel = shadows[i].centre;
    // What is far longer than a marker is a clip, or a marker behind one.
    const double excess = std::max(shadows[i].length - 1.5 * length_ - 1, 0.0);
    found[i].error_mm = pixel_mm_ * std::hypot(shadows[i].error, 0.1, excess / 4);
  }
  return found;
}

MarkerSpot MarkerView::fitted(std::size_t spot) const { return fit_at(spot, {spots_[spot].pixel})[0]; }

void MarkerView::split(std::size_t spot, std::span<const Vec3> places) {
  std::vector<Vec2> pixels;
  for (const Vec3& place : places) pixels.push_back(camera_.project(place));
  const Vec2 off = spots_[spot].pixel -
                   std::accumulate(pixels.begin(), pixels.end(), Vec2(0, 0)) / static_cast<double>(pixels.size());
  for (Vec2& pixel : pixels) pixel += off;
  std::vector<MarkerSpot> parts = fit_at(spot, pixels);
  // That the spot is there is evidence only once.
  for (MarkerSpot& part : std::span(parts).subspan(1))
    part.chance = area_mm2_ / (length_ * length_ * pixel_mm_ * pixel_mm_);
  spots_[spot] = parts[0];
  spots_.insert(spots_.end(), parts.begin() + 1, parts.end());
}

}  // namespace rayfit
