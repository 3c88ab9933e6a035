#include "core/screws/metal_removal.h"

#include "core/base/filters.h"
#include "core/base/parallel.h"
#include "core/screws/proposals.h"

namespace rayfit {
namespace {

constexpr double kRodRadiusMm = 2.75;
constexpr double kMaskMarginMm = 1.5;

bool shows_rod(const MetalTerm& term, const Segment& between) {
  float sum = 0;
  for (std::size_t i = 0; i < term.views().size(); ++i) {
    float best = 0;
    // A head's middle is not quite where the rod lies.
    const Vec3 aside = term.views()[i].camera.ray_to(between.middle()).cross(between.direction()).normalized();
    for (double mm = -2; mm <= 2; mm += 0.5)
      best =
          std::max(best, flank_gradient(term, i, {between.entry + mm * aside, between.tip + mm * aside}, kRodRadiusMm));
    sum += best / (kFlankSlope * term.views()[i].law.contrast);
  }
  return sum > 0.25F * static_cast<float>(term.views().size());
}

}  // namespace

MetalRemoval::MetalRemoval(std::span<const MetalView> views, ScrewBodies bodies)
    : views_(views), bodies_(std::move(bodies)) {
  constexpr double kLongestRodMm = 70;
  const MetalTerm term(views, bodies_);
  std::vector<Vec3> heads;
  for (const ScrewBody& body : bodies_) {
    if (!body.has_head() || !body.screw().profile.empty()) continue;
    const Frustum top = body.parts(0).back();
    const double radius = top.to_radius + kMaskMarginMm;
    masked_.push_back({body.axis().entry, top.to + kMaskMarginMm * (top.to - top.from).normalized(), radius, radius});
    for (const Vec3& other : heads) {
      const Segment between{other, (top.from + top.to) / 2};
      if (between.length() > radius && between.length() < kLongestRodMm && shows_rod(term, between))
        masked_.push_back(
            {between.entry, between.tip, kRodRadiusMm + 2 * kMaskMarginMm, kRodRadiusMm + 2 * kMaskMarginMm});
    }
    heads.emplace_back((top.from + top.to) / 2);
  }
}

void MetalRemoval::apply(int index, const Camera& camera, const Distortion* distortion, View& view) const {
  const MetalView& level = views_[index];
  const int width = level.camera.width();
  const int height = level.camera.height();
  const PixelArray drawn =
      level.gain * level.law(path_of(bodies_, level, index)).block(kGradientBorder, kGradientBorder, width, height);
  const Image shadow = blur({width, height, std::span<const float>(drawn.data(), drawn.size())}, 0.75);
  PixelArray hidden = PixelArray::Zero(width, height);
  ProjectedParts(masked_, level.camera).add_to(hidden, {0, 0});

  // The level's pixels are the view's, scaled and shifted.
  const auto in_level = [&](const Vec2& pixel) { return level.camera.project(camera.point_at(pixel, 100)); };
  const Vec2 first = in_level(Vec2::Zero());
  const Vec2 scale = in_level(Vec2::Ones()) - first;
  Image attenuation = to_attenuation(*view.image, view.intensity);
  Image mask = view.mask ? *view.mask : Image(attenuation.width, attenuation.height, 1.0F);
  parallel_for(attenuation.height, 32, [&](int y) {
    for (int x = 0; x < attenuation.width; ++x) {
      const Vec2 at =
          first + scale.cwiseProduct(distortion != nullptr ? distortion->corrected(Vec2(x, y)) : Vec2(x, y));
      if (!(at.minCoeff() >= 0 && at.x() < width - 1 && at.y() < height - 1)) continue;
      const Eigen::Vector2i low = at.cast<int>();
      const Eigen::Vector2f within = (at - low.cast<double>()).cast<float>();
      const auto of_row = [&](int row) {
        return std::lerp(shadow(low.x(), row), shadow(low.x() + 1, row), within.x());
      };
      attenuation(x, y) -= std::lerp(of_row(low.y()), of_row(low.y() + 1), within.y());
      if (hidden(low.x(), low.y()) > 0) mask(x, y) = 0;
    }
  });
  view.image = std::make_shared<Image>(std::move(attenuation));
  if (!masked_.empty()) view.mask = std::make_shared<Image>(std::move(mask));
  view.intensity = {Polarity::attenuation, false};
  view.polarity_is_guess = view.log_is_guess = false;
}

}  // namespace rayfit
