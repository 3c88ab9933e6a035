#include "core/screws/metal_term.h"

#include <numeric>
#include <utility>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// The blur makes neighbours' errors alike, so a pixel's loss is worth only this much chi-squared.
constexpr double kPerPixel = 0.5;

/// `plane` begins at pixel `first`. With a `border`, both it and the part have one.
template <class Plane>
auto part_of(Plane& plane, const PixelBox& box, const Eigen::Vector2i& first = {0, 0}, int border = 0) {
  return plane.block(box.min().x() - first.x(), box.min().y() - first.y(), box.sizes().x() + 1 + 2 * border,
                     box.sizes().y() + 1 + 2 * border);
}

cpu::GradientRows<const float> gradient_rows(const Gradients& field, const PixelBox& box,
                                             const Eigen::Vector2i& first = {0, 0}) {
  return {rows_of(part_of(field.x, box, first)), rows_of(part_of(field.y, box, first))};
}

/// The view's pixels whose gradients change with what is drawn in `footprint`.
PixelBox reach_of(const PixelBox& footprint, const MetalView& view) {
  if (footprint.isEmpty()) return footprint;
  return view.pixels().intersection(
      {footprint.min().array() - kGradientBorder, footprint.max().array() + kGradientBorder});
}

ProjectedParts projected(std::span<const ScrewBody> bodies, const MetalView& view, int index) {
  ProjectedParts all;
  for (const ScrewBody& body : bodies) all.add(body.parts(index), view.camera);
  return all;
}

/// That reach in bands of rows, which leave out most of the corners beside a slanting screw.
std::vector<PixelBox> bands_of(const ProjectedParts& parts, const MetalView& view) {
  constexpr int kRows = 32;
  const PixelBox whole = reach_of(parts.footprint(), view);
  std::vector<PixelBox> bands;
  for (int top = whole.min().y(); !whole.isEmpty() && top <= whole.max().y(); top += kRows) {
    const PixelBox rows(Eigen::Vector2i(whole.min().x(), top),
                        Eigen::Vector2i(whole.max().x(), std::min(top + kRows - 1, whole.max().y())));
    const PixelBox band =
        rows.intersection(reach_of(parts.footprint_in(top - kGradientBorder, rows.max().y() + kGradientBorder), view));
    if (!band.isEmpty()) bands.push_back(band);
  }
  return bands;
}

Eigen::Vector2i bordered_corner(const PixelBox& box) { return box.min().array() - kGradientBorder; }

/// As the view shows this path through metal.
Gradients drawn_gradients(const MetalView& view, const PixelBox& box, const MetalLaw& law, PixelArray path) {
  return gradients_of(law(std::move(path)), rows_of(part_of(view.gain, box)));
}

Gradients residual_of(const MetalView& view, const PixelBox& box, PixelArray path) {
  Gradients left = drawn_gradients(view, box, view.law, std::move(path));
  left.x = part_of(view.xray.x, box) - left.x;
  left.y = part_of(view.xray.y, box) - left.y;
  return left;
}

/// Against the loss of the residual `before`.
double loss_in(const MetalView& view, const PixelBox& box, const Gradients& drawn, const Gradients& before) {
  return cpu::cauchy_change(gradient_rows(view.xray, box), gradient_rows(drawn, box, box.min()),
                            gradient_rows(before, box), view.outlier_scale());
}

/// The weighted change of the drawn gradients with one parameter, in one view.
struct Slope {
  int view = 0;
  int body = 0;
  int parameter = 0;
  int column = 0;  ///< in the normal equations
  PixelBox box;
  Gradients change;

  [[nodiscard]] double dot(const Gradients& other, const PixelBox& box_of_other) const {
    const PixelBox shared = box.intersection(box_of_other);
    if (shared.isEmpty()) return 0;
    return cpu::dot_of(gradient_rows(change, shared, box.min()), gradient_rows(other, shared, box_of_other.min()));
  }
};

/// For central differences. What changes an outline but little takes longer ones, which pass over threads.
double difference_step(int parameter, double pixel_mm) {
  constexpr double kDensityStep = 0.05;
  constexpr double kHeadMm = 8;
  if (parameter >= ScrewBody::kHeadDensity) return kDensityStep;
  if (parameter == ScrewBody::kTip || parameter == ScrewBody::kTaper) return 0.5 * pixel_mm;
  return 0.25 * pixel_mm / (parameter >= ScrewBody::kTilt && parameter < ScrewBody::kRadius ? kHeadMm : 1);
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
  const PixelArray squared_residual =
      (view.xray.x - view.gain * drawn.x).square() + (view.xray.y - view.gain * drawn.y).square();
  const PixelArray weight = view.weight / (1 + squared_residual / std::pow(3 * view.outlier_scale(), 2.0F));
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
  Gradients residual;
};

PixelArray path_of(const ScrewBodies& bodies, const MetalView& view, int index) {
  PixelArray path =
      PixelArray::Zero(view.camera.width() + 2 * kGradientBorder, view.camera.height() + 2 * kGradientBorder);
  projected(bodies, view, index).add_to(path, bordered_corner(view.pixels()));
  return path;
}

void fit_law(MetalView& view, int index, const ScrewBodies& bodies) {
  const std::vector<PixelBox> bands = bands_of(projected(bodies, view, index), view);
  if (bands.empty()) return;
  const PixelArray whole = path_of(bodies, view, index);
  const auto cost_of = [&](const MetalLaw& law) {
    double sum = 0;
    for (const PixelBox& band : bands)
      sum += loss_in(view, band, drawn_gradients(view, band, law, part_of(whole, band, {0, 0}, kGradientBorder)),
                     view.xray);
    return sum;
  };
  view.gain = view.weight;
  MetalLaw best = view.law;
  double least = cost_of(best);
  const auto follow = [&](float MetalLaw::*member, float factor, float fewest, float most) {
    for (const float each : {factor, 1 / factor}) {
      for (int step = 0; step < 6; ++step) {
        MetalLaw next = best;
        next.*member = std::clamp(next.*member * each, fewest, most);
        const double cost = cost_of(next);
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
    drawn.residual = residual_of(view, view.pixels(), drawn.path);
    drawn_.push_back(std::move(drawn));
  }
}

MetalTerm::Comparison MetalTerm::compare(std::size_t index, std::span<const ScrewBody> bodies) const {
  const MetalView& view = views_[index];
  const ProjectedParts parts = projected(bodies, view, static_cast<int>(index));
  Comparison found{reach_of(parts.footprint(), view)};
  if (found.box.isEmpty()) return found;
  found.path = part_of(drawn_[index].path, found.box, {0, 0}, kGradientBorder);
  parts.add_to(found.path, bordered_corner(found.box));
  found.residual = residual_of(view, found.box, found.path);
  return found;
}

double MetalTerm::cost(std::span<const ScrewBody> bodies) const {
  std::vector<ProjectedParts> parts;
  std::vector<std::pair<int, PixelBox>> bands;
  for (int i = 0; i < std::ssize(views_); ++i) {
    for (const PixelBox& band : bands_of(parts.emplace_back(projected(bodies, views_[i], i)), views_[i]))
      bands.emplace_back(i, band);
  }
  const int count = static_cast<int>(bands.size());
  std::vector<double> losses(count);
  // A band takes microseconds.
  parallel_for(count, bodies.size() > 2 ? 1 : 6, [&](int k) {
    const auto& [i, band] = bands[k];
    PixelArray path = part_of(drawn_[i].path, band, {0, 0}, kGradientBorder);
    parts[i].add_to(path, bordered_corner(band));
    losses[k] = loss_in(views_[i], band, drawn_gradients(views_[i], band, views_[i].law, std::move(path)), residual(i));
  });
  double sum = kPerPixel * std::accumulate(losses.begin(), losses.end(), 0.0);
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
    projected({&body, 1}, view, static_cast<int>(i)).add_to(alone, bordered_corner(found.box));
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

MetalTerm::NormalEquations MetalTerm::of_priors(std::span<const ScrewBody> bodies, Freed freed) {
  constexpr double kStep = 1e-5;
  constexpr double kWithinMm = 100;  // of where it is, for an end that nothing shows
  std::vector<int> firsts{0};
  for (const ScrewBody& body : bodies)
    firsts.push_back(firsts.back() + static_cast<int>(body.free_parameters(freed != Freed::pose).size()));
  const int size = firsts.back();
  NormalEquations sum{Matrix::Identity(size, size) / (kWithinMm * kWithinMm), Vector::Zero(size)};
  for (std::size_t own = 0; own < bodies.size(); ++own) {
    const std::vector<int> parameters = bodies[own].free_parameters(freed != Freed::pose);
    const Vector residuals = bodies[own].residuals();
    const auto columns = std::ssize(parameters);
    Matrix jacobian(residuals.size(), columns);
    for (int k = 0; k < columns; ++k) {
      jacobian.col(k) = (bodies[own].nudged(parameters[k], kStep).residuals() - residuals) / kStep;
      sum.descent[firsts[own] + k] -= jacobian.col(k).dot(residuals);
    }
    sum.hessian.block(firsts[own], firsts[own], columns, columns) += gram_of(jacobian);
  }
  if (freed == Freed::makes) free_makes(bodies, firsts, sum.hessian);
  return sum;
}

MetalTerm::NormalEquations MetalTerm::linearise(std::span<const ScrewBody> bodies, Freed freed) const {
  const int view_count = static_cast<int>(views_.size());
  // On the coarse level, one screw is fitted beside many others, and so keeps to its thread.
  const int grain = bodies.size() == 1 && freed == Freed::pose ? std::numeric_limits<int>::max() : 1;
  std::vector<Comparison> found(view_count);
  std::vector<PixelArray> weights(view_count);
  parallel_for(view_count, grain, [&](int i) {
    Gradients& residual = (found[i] = compare(i, bodies)).residual;
    if (found[i].box.isEmpty()) return;
    weights[i] = (residual.x.square() + residual.y.square() + std::pow(views_[i].outlier_scale(), 2.0F)).rsqrt();
    residual.x *= weights[i];
    residual.y *= weights[i];
    weights[i] *= part_of(views_[i].gain, found[i].box);
  });

  std::vector<Slope> slopes;
  for (int own = 0, column = 0; own < std::ssize(bodies); ++own) {
    for (const int parameter : bodies[own].free_parameters(freed != Freed::pose)) {
      for (int i = 0; i < view_count; ++i) {
        if (ScrewBody::shows_in(parameter, i)) slopes.push_back({i, own, parameter, column});
      }
      ++column;
    }
  }
  const int count = static_cast<int>(slopes.size());
  parallel_for(count, grain, [&](int job) {
    auto& [i, own, parameter, column, box, change] = slopes[job];
    const MetalView& view = views_[i];
    const double step = difference_step(parameter, view.pixel_mm);
    const std::array all{bodies[own].parts(i), bodies[own].nudged(parameter, step).parts(i),
                         bodies[own].nudged(parameter, -step).parts(i)};
    // Most parameters change the head or the tip alone.
    std::array<ProjectedParts, 3> changed;
    for (std::size_t k = 0; k < all[0].size(); ++k) {
      for (std::size_t n = 0; n < all.size() && !all[1][k].is_same_as(all[2][k]); ++n)
        changed[n].add({&all[n][k], 1}, view.camera);
    }
    box = found[i].box.intersection(reach_of(changed[1].footprint().merged(changed[2].footprint()), view));
    if (box.isEmpty()) return;
    PixelArray more = part_of(found[i].path, box, found[i].box.min(), kGradientBorder);
    changed[0].add_to(more, bordered_corner(box), -1);
    PixelArray less = more;
    changed[1].add_to(more, bordered_corner(box));
    changed[2].add_to(less, bordered_corner(box));
    MetalLaw law = view.law;
    law.contrast /= static_cast<float>(2 * step);
    more = law(std::move(more));
    more -= law(std::move(less));
    change = gradients_of(more, rows_of(part_of(std::as_const(weights[i]), box, found[i].box.min())));
  });

  // Each slope has its row of its view's lower triangle, and ends it with its descent.
  NormalEquations sum = of_priors(bodies, freed);
  Matrix rows = Matrix::Zero(sum.descent.size() + 1, count);
  parallel_for(count, grain, [&](int job) {
    const Slope& own = slopes[job];
    rows(sum.descent.size(), job) = own.dot(found[own.view].residual, found[own.view].box);
    for (const Slope& other : std::span(slopes).first(job + 1)) {
      if (other.view == own.view) rows(other.column, job) = own.dot(other.change, other.box);
    }
  });
  for (int job = 0; job < count; ++job) {
    const int column = slopes[job].column;
    sum.descent[column] += kPerPixel * rows(sum.descent.size(), job);
    sum.hessian.col(column).head(column + 1) += kPerPixel * rows.col(job).head(column + 1);
    sum.hessian.row(column).head(column) += kPerPixel * rows.col(job).head(column).transpose();
  }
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
        Vector own = Vector::Zero(body.values().size());
        for (const int parameter : body.free_parameters(freed != Freed::pose)) own[parameter] = move[column++];
        for (const int end : {ScrewBody::kTip, ScrewBody::kBase})
          own.segment<3>(end) = body.step_axes() * own.segment<3>(end);
        moved.push_back(body.with_values(body.values() + own));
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
