#include "core/screws/metal_term.h"

#include <numeric>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using PixelBox = Eigen::AlignedBox2i;

/// The blur makes neighbours' errors alike, so a pixel's loss is worth only this much chi-squared.
constexpr double kPerPixel = 0.5;

/// `plane` begins at pixel `first`. With a `border`, both it and the part have one.
template <class Plane>
auto part_of(Plane& plane, const PixelBox& box, const Eigen::Vector2i& first = {0, 0}, int border = 0) {
  return plane.block(box.min().x() - first.x(), box.min().y() - first.y(), box.sizes().x() + 1 + 2 * border,
                     box.sizes().y() + 1 + 2 * border);
}

PixelBox box_of(const ScrewBody& body, const MetalView& view, int index) {
  const PixelBox box = footprint_of(body.parts(index), view.camera);
  if (box.isEmpty()) return box;
  return view.pixels().intersection({box.min().array() - kGradientBorder, box.max().array() + kGradientBorder});
}

Eigen::Vector2i bordered_corner(const PixelBox& box) { return box.min().array() - kGradientBorder; }

Gradients residual_of(const MetalView& view, const PixelBox& box, const PixelArray& shadow) {
  Gradients left = gradients_of(shadow);
  left.x = part_of(view.xray.x, box) - left.x * part_of(view.gain, box);
  left.y = part_of(view.xray.y, box) - left.y * part_of(view.gain, box);
  return left;
}

PixelArray loss_of(const Gradients& residual, float scale) {
  return (1 + (residual.x.square() + residual.y.square()) * (1 / (scale * scale))).log();
}

/// The weighted changes of the drawn gradients with one body's parameters, in one view.
struct Slopes {
  PixelBox box;
  std::vector<int> columns;  ///< in the normal equations
  std::vector<Gradients> by_column;
};

double dot_within(const PixelBox& box, const Gradients& a, const Eigen::Vector2i& first_of_a, const Gradients& b,
                  const Eigen::Vector2i& first_of_b) {
  if (box.sizes().x() + 1 == a.x.rows() && a.x.rows() == b.x.rows() && a.x.size() == b.x.size() &&
      first_of_a == first_of_b)
    return (a.x * b.x + a.y * b.y).sum();
  return (part_of(a.x, box, first_of_a) * part_of(b.x, box, first_of_b) +
          part_of(a.y, box, first_of_a) * part_of(b.y, box, first_of_b))
      .sum();
}

/// Correlates two fields of gradients, where a third is strong.
class Correlation {
 public:
  void add(const Gradients& drawn, const Gradients& seen, const PixelArray& weight, float scale) {
    const double unit = std::pow(scale, 3);
    product_ += (weight * (drawn.x * seen.x + drawn.y * seen.y)).sum() / unit;
    of_drawn_ += (weight * (drawn.x.square() + drawn.y.square())).sum() / unit;
    of_seen_ += (weight * (seen.x.square() + seen.y.square())).sum() / unit;
  }
  [[nodiscard]] double value() const { return product_ / std::sqrt(std::max(of_drawn_ * of_seen_, 1e-30)); }

  /// That takes the drawn to the seen.
  [[nodiscard]] double factor() const { return product_ / std::max(of_drawn_, 1e-30); }

 private:
  double product_ = 0;
  double of_drawn_ = 0;
  double of_seen_ = 0;
};

PixelArray length_of(const Gradients& field) { return (field.x.square() + field.y.square()).sqrt(); }

/// By robust regression of the X-ray's gradients on the drawn ones, around each place.
void fit_gains(MetalView& view, const PixelArray& shadow) {
  constexpr double kAroundMm = 5;
  const Gradients drawn = gradients_of(shadow);
  const PixelArray misfit = (view.xray.x - view.gain * drawn.x).square() + (view.xray.y - view.gain * drawn.y).square();
  const PixelArray weight = view.weight / (1 + misfit / std::pow(3 * view.outlier_scale(), 2.0F));
  view.gain = view.weight * local_gain(view, drawn, weight, kAroundMm, 1).max(0.4F).min(2.5F);
}

/// Lets the mean of each make move with its screws, which takes its share out of the priors' Hessian.
void free_makes(std::span<const ScrewBody> bodies, std::span<const int> firsts, Matrix& hessian) {
  for (std::size_t a = 0; a < bodies.size(); ++a) {
    const auto is_alike = [&](const ScrewBody& other) { return bodies[a].is_made_as(other); };
    const auto count = static_cast<double>(std::ranges::count_if(bodies, is_alike));
    for (std::size_t b = 0; b < bodies.size(); ++b) {
      if (!is_alike(bodies[b])) continue;
      constexpr int kSize = ScrewBody::Make::SizeAtCompileTime;
      hessian.block<kSize, kSize>(firsts[a] + ScrewBody::kRadius, firsts[b] + ScrewBody::kRadius).diagonal() -=
          bodies[a].make_deviations().cwiseAbs2().cwiseInverse() / count;
    }
  }
}

}  // namespace

struct MetalTerm::Comparison {
  PixelBox box;
  PixelArray path;  ///< of all metal, with the border
  PixelArray shadow;
  Gradients residual;
};

PixelArray path_of(const ScrewBodies& bodies, const MetalView& view, int index) {
  PixelArray path =
      PixelArray::Zero(view.camera.width() + 2 * kGradientBorder, view.camera.height() + 2 * kGradientBorder);
  for (const ScrewBody& body : bodies) add_path(body.parts(index), view.camera, bordered_corner(view.pixels()), path);
  return path;
}

void fit_law(MetalView& view, int index, const ScrewBodies& bodies) {
  PixelBox box;
  for (const ScrewBody& body : bodies) {
    if (const PixelBox own = box_of(body, view, index); !own.isEmpty()) box.extend(own);
  }
  if (box.isEmpty()) return;
  const PixelArray whole = path_of(bodies, view, index);
  const PixelArray path = part_of(whole, box, {0, 0}, kGradientBorder);
  const auto cost_of = [&](const MetalLaw& law) {
    return loss_of(residual_of(view, box, law(path)), view.outlier_scale()).sum();
  };
  view.gain = view.weight;
  MetalLaw best = view.law;
  float least = cost_of(best);
  const auto follow = [&](float MetalLaw::*member, float factor, float fewest, float most) {
    for (const float each : {factor, 1 / factor}) {
      for (int step = 0; step < 6; ++step) {
        MetalLaw next = best;
        next.*member = std::clamp(next.*member * each, fewest, most);
        const float cost = cost_of(next);
        if (!(cost < least)) break;
        least = cost;
        best = next;
      }
    }
  };
  // For each mm.
  constexpr float kLeastOpacity = 0.04F;
  constexpr float kMostOpacity = 1.5F;
  follow(&MetalLaw::contrast, 1.2F, 0, HUGE_VALF);
  view.law = best;
  fit_gains(view, best(whole));
  least = cost_of(best);
  follow(&MetalLaw::saturation, 1.4F, kLeastOpacity * best.usual_mm, kMostOpacity * best.usual_mm);
  follow(&MetalLaw::contrast, 1.07F, 0, HUGE_VALF);

  view.law = best;
  fit_gains(view, best(whole));
}

MetalTerm::MetalTerm(std::span<const MetalView> views, const ScrewBodies& others) : views_(views) {
  for (const MetalView& view : views) {
    Drawn drawn{path_of(others, view, static_cast<int>(drawn_.size()))};
    drawn.residual = residual_of(view, view.pixels(), view.law(drawn.path));
    drawn.loss = loss_of(drawn.residual, view.outlier_scale());
    drawn_.push_back(std::move(drawn));
  }
}

MetalTerm::Comparison MetalTerm::compare(std::size_t index, std::span<const ScrewBody> bodies) const {
  const MetalView& view = views_[index];
  Comparison found;
  for (const ScrewBody& body : bodies) {
    if (const PixelBox own = box_of(body, view, static_cast<int>(index)); !own.isEmpty()) found.box.extend(own);
  }
  if (found.box.isEmpty()) return found;
  found.path = part_of(drawn_[index].path, found.box, {0, 0}, kGradientBorder);
  for (const ScrewBody& body : bodies)
    add_path(body.parts(static_cast<int>(index)), view.camera, bordered_corner(found.box), found.path);
  found.shadow = view.law(found.path);
  found.residual = residual_of(view, found.box, found.shadow);
  return found;
}

double MetalTerm::cost_in(std::size_t view, std::span<const ScrewBody> bodies) const {
  const Comparison found = compare(view, bodies);
  if (found.box.isEmpty()) return 0;
  return kPerPixel *
         (loss_of(found.residual, views_[view].outlier_scale()) - part_of(drawn_[view].loss, found.box)).sum();
}

double MetalTerm::cost(std::span<const ScrewBody> bodies) const {
  const int count = static_cast<int>(views_.size());
  std::vector<double> costs(count);
  parallel_for(count, bodies.size() > 2 ? 1 : count, [&](int view) { costs[view] = cost_in(view, bodies); });
  double sum = std::accumulate(costs.begin(), costs.end(), 0.0);
  for (const ScrewBody& body : bodies) sum += body.residuals().squaredNorm();
  return sum;
}

ScrewMatch MetalTerm::match(const ScrewBody& body) const {
  ScrewMatch match{.strength = HUGE_VAL, .by_view = std::vector<std::optional<double>>(views_.size())};
  Correlation own;
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const MetalView& view = views_[i];
    const Comparison found = compare(i, {&body, 1});
    if (found.box.isEmpty()) continue;
    const Gradients unexplained{part_of(residual(i).x, found.box), part_of(residual(i).y, found.box)};
    const Gradients added{unexplained.x - found.residual.x, unexplained.y - found.residual.y};
    own.add(added, unexplained, length_of(added), view.outlier_scale());
    Correlation here;
    here.add(added, unexplained, length_of(added), view.outlier_scale());

    const Vec3 tip = body.axis().tip;
    const Eigen::Vector2i at_tip = view.camera.project(tip).cwiseMax(-1).cwiseMin(1e6).array().round().cast<int>();
    if (!view.pixels().contains(at_tip) || view.weight(at_tip.x(), at_tip.y()) == 0) continue;
    const Gradients seen{part_of(view.xray.x, found.box), part_of(view.xray.y, found.box)};
    PixelArray alone = PixelArray::Zero(found.path.rows(), found.path.cols());
    add_path(body.parts(static_cast<int>(i)), view.camera, bordered_corner(found.box), alone);
    Correlation of_all;
    of_all.add({seen.x - found.residual.x, seen.y - found.residual.y}, seen, length_of(gradients_of(view.law(alone))),
               view.outlier_scale());
    match.strength = std::min(match.strength, here.factor() * body.density_in(static_cast<int>(i)));
    const double per_mm = here.factor() * body.density_in(static_cast<int>(i)) * view.law.contrast / view.law.usual_mm;
    match.over_bone = std::max(match.over_bone, per_mm / std::max(view.bone_per_mm, 1e-30F));
    match.by_view[i] = of_all.value();
  }
  match.own = own.value();
  return match;
}

Mat3 MetalTerm::covariance_of_hiding(const ScrewBody& body) const {
  const Vec3 point = body.axis().tip;
  constexpr double kBehindOwnHeadMm = 0.6;
  constexpr double kClearMm = 0.02;
  constexpr double kBehindShaftMm = 0.35;
  constexpr double kMostMm = 0.8;
  Mat3 precision = Mat3::Identity() / (4 * kMostMm * kMostMm);
  for (std::size_t i = 0; i < views_.size(); ++i) {
    const MetalView& view = views_[i];
    if (!view.camera.sees(point)) continue;
    const Eigen::Vector2i pixel = view.camera.project(point).cwiseMax(0).cwiseMin(2 * view.camera.middle()).cast<int>();
    const double shafts = part_of(drawn_[i].path, {pixel, pixel}, {0, 0}, kGradientBorder).mean() / view.law.usual_mm;
    const Vec3 ray = view.camera.ray_to(point).normalized();
    const Frustum head = body.parts(0).back();
    const bool is_behind_head = body.has_head() && ray.cross(head.from - point).norm() < head.to_radius;
    precision +=
        (Mat3::Identity() - ray * ray.transpose()) /
        std::pow(std::clamp(kBehindShaftMm * shafts, is_behind_head ? kBehindOwnHeadMm : kClearMm, kMostMm), 2);
  }
  return precision.inverse();
}

MetalTerm::NormalEquations MetalTerm::linearise(std::span<const ScrewBody> bodies, Freed freed) const {
  const bool details = freed != Freed::pose;
  constexpr double kStepPixels = 0.25;
  constexpr double kDensityStep = 0.05;
  constexpr double kHeadMm = 8;
  const int count = static_cast<int>(bodies.size());
  const int view_count = static_cast<int>(views_.size());
  std::vector<std::vector<int>> parameters;
  std::vector<int> firsts{0};
  for (const ScrewBody& body : bodies)
    firsts.push_back(firsts.back() + static_cast<int>(parameters.emplace_back(body.free_parameters(details)).size()));
  const int size = firsts.back();
  // One screw is fitted beside many others, and so keeps to its thread.
  const int grain = count == 1 && !details ? view_count : 1;

  std::vector<Comparison> found(view_count);
  std::vector<PixelArray> weights(view_count);
  parallel_for(view_count, grain, [&](int i) {
    Gradients& residual = (found[i] = compare(i, bodies)).residual;
    if (found[i].box.isEmpty()) return;
    weights[i] = (residual.x.square() + residual.y.square() + std::pow(views_[i].outlier_scale(), 2.0F)).rsqrt();
    residual = {residual.x * weights[i], residual.y * weights[i]};
    weights[i] *= part_of(views_[i].gain, found[i].box);
  });

  std::vector<Slopes> slopes(view_count * count);
  parallel_for(view_count * count, grain, [&](int job) {
    const int i = job / count;
    const int own = job % count;
    const MetalView& view = views_[i];
    const PixelBox box = slopes[job].box = box_of(bodies[own], view, i);
    if (box.isEmpty()) return;
    const Eigen::Vector2i first = found[i].box.min();
    PixelArray rest = -part_of(found[i].path, box, first, kGradientBorder);
    add_path(bodies[own].parts(i), view.camera, bordered_corner(box), rest);
    for (int k = 0; k < std::ssize(parameters[own]); ++k) {
      const int parameter = parameters[own][k];
      if (!ScrewBody::shows_in(parameter, i)) continue;
      const bool is_tilt = parameter >= ScrewBody::kTilt && parameter < ScrewBody::kRadius;
      const double step =
          parameter >= ScrewBody::kHeadDensity ? kDensityStep : kStepPixels * view.pixel_mm / (is_tilt ? kHeadMm : 1);
      PixelArray path = -rest;
      add_path(bodies[own].nudged(parameter, step).parts(i), view.camera, bordered_corner(box), path);
      Gradients& slope = slopes[job].by_column.emplace_back(gradients_of(
          (view.law(path) - part_of(found[i].shadow, box, first, kGradientBorder)) * static_cast<float>(1 / step)));
      slope.x *= part_of(weights[i], box, first);
      slope.y *= part_of(weights[i], box, first);
      slopes[job].columns.push_back(firsts[own] + k);
    }
  });

  // Each job fills its own body's rows of its view's lower triangle.
  std::vector<NormalEquations> of_views(view_count, {Matrix::Zero(size, size), Vector::Zero(size)});
  parallel_for(view_count * count, grain, [&](int job) {
    const int i = job / count;
    const Slopes& own = slopes[job];
    for (std::size_t a = 0; a < own.columns.size(); ++a) {
      of_views[i].descent[own.columns[a]] =
          dot_within(own.box, own.by_column[a], own.box.min(), found[i].residual, found[i].box.min());
      for (const Slopes& other : std::span(slopes).subspan(i * count, job % count + 1)) {
        const PixelBox shared = own.box.intersection(other.box);
        for (std::size_t b = 0; b < other.columns.size() && other.columns[b] <= own.columns[a] && !shared.isEmpty();
             ++b)
          of_views[i].hessian(own.columns[a], other.columns[b]) =
              dot_within(shared, own.by_column[a], own.box.min(), other.by_column[b], other.box.min());
      }
    }
  });

  NormalEquations sum{Matrix::Zero(size, size), Vector::Zero(size)};
  for (const NormalEquations& own : of_views) {
    sum.hessian += kPerPixel * (own.hessian + own.hessian.transpose() - Matrix(own.hessian.diagonal().asDiagonal()));
    sum.descent += kPerPixel * own.descent;
  }
  for (int own = 0; own < count; ++own) {
    constexpr double kStep = 1e-5;
    const Vector residuals = bodies[own].residuals();
    const auto columns = std::ssize(parameters[own]);
    Matrix jacobian(residuals.size(), columns);
    for (int k = 0; k < columns; ++k) {
      jacobian.col(k) = (bodies[own].nudged(parameters[own][k], kStep).residuals() - residuals) / kStep;
      sum.descent[firsts[own] + k] -= jacobian.col(k).dot(residuals);
    }
    sum.hessian.block(firsts[own], firsts[own], columns, columns) += gram_of(jacobian);
  }
  if (freed == Freed::makes) free_makes(bodies, firsts, sum.hessian);
  constexpr double kWithinMm = 100;  // of where it is, for an end that nothing shows
  sum.hessian.diagonal().array() += 1 / (kWithinMm * kWithinMm);
  return sum;
}

double MetalTerm::optimise(std::span<ScrewBody> bodies, int most_steps, Freed freed) const {
  if (freed == Freed::makes) share_makes(bodies);
  const double least_gain = freed == Freed::makes ? 0.3 : 0.5 * static_cast<double>(bodies.size());
  double least = cost(bodies);
  constexpr double kStiff = 100;  // damping in step with a tight prior would hold back all that it ties together
  double damping = 0.01;
  for (int step = 0; step < most_steps && !bodies.empty(); ++step) {
    const NormalEquations normal = linearise(bodies, freed);
    const auto after = [&](const Vector& move) {
      ScrewBodies moved;
      int column = 0;
      for (const ScrewBody& body : bodies) {
        Vector values = body.values();
        for (const int parameter : body.free_parameters(freed != Freed::pose)) values[parameter] += move[column++];
        moved.push_back(body.with_values(std::move(values)));
      }
      if (freed == Freed::makes) share_makes(moved);
      return moved;
    };
    const double before = least;
    const auto takes = [&](const ScrewBodies& moved) {
      const double own = cost(moved);
      if (!(own < least)) return false;
      least = own;
      std::ranges::copy(moved, bodies.begin());
      return true;
    };
    for (int attempt = 0; attempt < 4; ++attempt, damping *= 10) {
      Matrix damped = normal.hessian;
      damped.diagonal().array() += damping * (damped.diagonal().array().min(kStiff) + 1);
      const Vector move = Cholesky(damped).solve(normal.descent);
      if (!takes(after(move))) continue;
      // Reweighted steps fall short for as long as the edges count as outliers.
      if (takes(after(move))) takes(after(2 * move));
      damping /= 4;
      break;
    }
    if (before - least < least_gain) break;
  }
  return least;
}

}  // namespace rayfit
