#include "core/registration/metal.h"

#include <algorithm>

#include "core/geometry/algebra.h"
#include "core/geometry/shot.h"

namespace rayfit {
namespace {

struct End {
  Vec3 place;
  Vec3 outwards;
  double half_width_mm = 0;
};

/// The end that the points within `reach_mm` of an outermost one make, if it is slender. A blunt one has no axis, and
/// would slide onto the implant's other edges.
std::optional<End> end_near(const Vec3& outermost, std::vector<Vec3> points, double reach_mm) {
  constexpr double kSlender = 2.4;
  std::erase_if(points, [&](const Vec3& point) { return (point - outermost).norm() > reach_mm; });
  const auto near = Eigen::Matrix3Xd::Map(points[0].data(), 3, std::ssize(points));
  const Vec3 mean = near.rowwise().mean();
  const Matrix arms = (near.colwise() - mean).transpose();
  const Eigensystem spread = eigensystem_of(gram_of(arms) / static_cast<double>(points.size()));
  if (!(spread.values[2] > kSlender * kSlender * spread.values[1])) return std::nullopt;
  const Vec3 axis = spread.vectors.col(2);
  const double along = axis.dot(outermost - mean);
  if (std::abs(along) < 0.25 * reach_mm) return std::nullopt;  // the middle of a shaft
  return End{mean + along * axis, along < 0 ? Vec3(-axis) : axis, 2 * std::sqrt(std::abs(spread.values[1]))};
}

/// Each lies farthest from the middle and from those before.
std::vector<End> ends_of(const Shape& shape) {
  const double reach_mm = std::clamp(20.0, shape.lengths[0] / 4, shape.lengths[0] / 2.5);
  constexpr int kMostEnds = 8;
  const std::vector<Vec3>& points = shape.many_points;
  std::vector<double> nearest;
  for (const Vec3& point : points) nearest.push_back((point - shape.centroid).norm());
  std::vector<End> ends;
  for (int tried = 0; tried < kMostEnds; ++tried) {
    const auto farthest = std::ranges::max_element(nearest);
    if (*farthest < reach_mm) break;
    const Vec3& outermost = points[farthest - nearest.begin()];
    if (const std::optional<End> end = end_near(outermost, points, reach_mm)) ends.push_back(*end);
    for (std::size_t i = 0; i < points.size(); ++i) nearest[i] = std::min(nearest[i], (points[i] - outermost).norm());
  }
  return ends;
}

/// How well the end's own edge is borne out at each step of a slide along its axis, as a share of the outline there.
/// The flanks fit wherever it slides, so what they give to either side is taken off.
std::vector<double> edges_along(Evaluator& evaluator, const Rigid& pose, const End& end, int steps) {
  const double step_mm = evaluator.pixel_mm(kJudging);
  const auto slid = [&](int step) { return pose * Eigen::Translation3d(step * step_mm * end.outwards); };
  const Vec2 half = Vec2::Constant(std::clamp(end.half_width_mm / step_mm, 2.0, 6.0));
  std::vector<Probe> probes;
  for (int step = -steps; step <= steps; ++step) {
    for (int view = 0; view < evaluator.view_count(); ++view) {
      const Camera& camera = evaluator.level(kJudging).views[view].camera;
      const Vec2 pixel = camera.project(slid(step) * end.place);
      for (const int aside : {0, -2, 2})
        probes.push_back({slid(step + aside), view, patch_window(camera, {pixel - half, pixel + half})});
    }
  }
  const std::vector<Score> scores = evaluator.scores(kJudging, probes);
  std::vector<double> edges;
  for (auto next = scores.begin(); next != scores.end();) {
    double peak = 0;
    double support = 1;
    for (int view = 0; view < evaluator.view_count(); ++view, next += 3) {
      peak += next[0].value - std::max(next[1].value, next[2].value);
      support += next[0].support;
    }
    edges.push_back(peak / support);
  }
  return edges;
}

}  // namespace

bool fit_opacity(Evaluator& evaluator, int level, const Rigid& pose) {
  constexpr float kLeast = 0.02F;
  constexpr float kMost = 2;
  if (evaluator.pyramid().model().volume().material != Material::metal) return false;
  const float before = evaluator.level(level).opacity;
  const auto score_at = [&](float opacity) {
    evaluator.pyramid().set_opacity(level, opacity);
    return evaluator.scores(level, std::array{pose})[0].value;
  };
  float best = before;
  float highest = score_at(best);
  for (const float factor : {2.0F, 0.5F}) {
    for (float opacity = factor * best; opacity >= kLeast && opacity <= kMost; opacity *= factor) {
      const float score = score_at(opacity);
      if (!(score > highest)) break;
      best = opacity;
      highest = score;
    }
  }
  evaluator.pyramid().set_opacity(level, best);
  return best != before;
}

std::optional<MeshEnd> worst_end(Evaluator& evaluator, const Rigid& pose) {
  const double step_mm = evaluator.pixel_mm(kJudging);
  const int steps = static_cast<int>(std::clamp(evaluator.shape().lengths[0] / 3 / step_mm, 8.0, 64.0));
  std::optional<MeshEnd> worst;
  for (const End& end : ends_of(evaluator.shape())) {
    const std::vector<double> edges = edges_along(evaluator, pose, end, steps);
    // Of two edges alike, the nearer is likelier the end's own.
    const auto best = std::ranges::max_element(edges, {}, [&](const double& edge) {
      return edge * (1 - std::abs(static_cast<double>(&edge - &edges[steps])) / (3 * steps));
    });
    const MeshEnd own{end.place, static_cast<double>(best - edges.begin() - steps) * step_mm,
                      std::ranges::max(std::span(edges).subspan(steps - 1, 3)), std::max(*best, 0.0)};
    if (own.edge_there - own.edge_here > (worst ? worst->edge_there - worst->edge_here : 0)) worst = own;
  }
  return worst;
}

}  // namespace rayfit
