#include "core/screws/proposals.h"

#include <algorithm>
#include <functional>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using Pixel2f = Eigen::Vector2f;
constexpr int kFlankSamples = 10;

/// Calls `visit(one, other)` with the gradients into a shaft on its two flanks, at places along it. Returns the sine of
/// its angle to the beam.
template <class Visit>
double along_flanks(const MetalTerm& term, std::size_t index, const Segment& axis, double radius_mm,
                    const Visit& visit) {
  const MetalView& view = term.views()[index];
  if (!(view.camera.depth(axis.entry) > 1 && view.camera.depth(axis.tip) > 1)) return 0;
  const Pixel2f from = view.camera.project(axis.entry).cast<float>();
  const Pixel2f along = view.camera.project(axis.tip).cast<float>() - from;
  const Pixel2f normal = Pixel2f(along.y() + 1e-6F, -along.x()).normalized();
  const Pixel2f aside = static_cast<float>(0.9 * radius_mm / view.pixel_mm) * normal;
  for (int i = 0; i < kFlankSamples; ++i) {
    const Pixel2f middle = from + (0.15F + 0.75F * static_cast<float>(i) / (kFlankSamples - 1)) * along;
    visit(term.residual(index).at(middle - aside).dot(normal), -term.residual(index).at(middle + aside).dot(normal));
  }
  return along.norm() * view.pixel_mm / axis.length();
}

/// From -1 to 1. One edge alone, as of a bone or a collimator, counts little.
float pair_score(float one, float other, const MetalView& view) {
  const auto bounded = [&](float gradient) { return gradient / (std::abs(gradient) + view.strong_edge); };
  return 0.7F * bounded(std::min(one, other)) + 0.3F * bounded(std::max(one, other));
}

double flank_score(const MetalTerm& term, const Segment& axis, double radius_mm) {
  double sum = 0;
  for (std::size_t i = 0; i < term.views().size(); ++i) {
    float own = 0;
    const double sine = along_flanks(term, i, axis, radius_mm,
                                     [&](float one, float other) { own += pair_score(one, other, term.views()[i]); });
    sum += std::clamp(1.5 * sine, 0.3, 1.0) * own / kFlankSamples;
  }
  return sum / static_cast<double>(term.views().size());
}

/// A place that every view shows on a bar of the right width.
struct Ridge {
  Vec3 place;
  float score = 0;
  std::size_t view = 0;  ///< that shows it best
  Vec2 along;            ///< in that view
};

Ridge ridge_at(const MetalTerm& term, const Vec3& place, double radius_mm) {
  constexpr int kDirections = 8;
  static const std::array normals = [] {
    std::array<Pixel2f, kDirections> all;
    for (int k = 0; k < kDirections; ++k) all[k] = Eigen::Rotation2Df(kPi * k / kDirections) * Pixel2f::UnitX();
    return all;
  }();
  Ridge ridge{place};
  float highest = -1;
  for (std::size_t i = 0; i < term.views().size(); ++i) {
    const MetalView& view = term.views()[i];
    const Pixel2f pixel = view.camera.project(place).cast<float>();
    float best = 0;
    for (const Pixel2f& normal : normals) {
      const Pixel2f aside = static_cast<float>(0.9 * radius_mm / view.pixel_mm) * normal;
      const float score = pair_score(term.residual(i).at(pixel - aside).dot(normal),
                                     -term.residual(i).at(pixel + aside).dot(normal), view);
      best = std::max(best, score);
      if (score <= highest) continue;
      highest = score;
      ridge.view = i;
      ridge.along = {normal.y(), -normal.x()};
    }
    ridge.score += std::sqrt(best);
  }
  return ridge;
}

using Sampler = std::function<Segment(Random&)>;

template <class Item>
const Item& any_of_these(const std::vector<Item>& items, Random& random) {
  return items[random() % items.size()];
}

/// Through a ridge in the bone, in the plane that one view gives it.
Sampler anywhere(const MetalTerm& term, const ScrewClues& clues, double length_mm, Random& random) {
  constexpr int kPlaces = 30000;
  constexpr int kRidges = 600;
  std::vector<Ridge> ridges;
  for (int i = 0; i < kPlaces; ++i) {
    const Vec3 offset = 4 * random_normal_vector(random);
    ridges.push_back(ridge_at(term, any_of_these(clues.bone, random) + offset, clues.screw->diameter_mm / 2));
  }
  std::ranges::nth_element(ridges, ridges.begin() + kRidges, std::greater{}, &Ridge::score);
  ridges.resize(kRidges);
  return [&term, ridges, length_mm](Random& own) {
    const Ridge& ridge = any_of_these(ridges, own);
    const Camera& camera = term.views()[ridge.view].camera;
    const double angle = random_between(0, 2 * kPi, own);
    const Vec3 direction =
        (std::cos(angle) * (camera.pixel_steps(camera.depth(ridge.place)) * ridge.along).normalized() +
         std::sin(angle) * camera.ray_to(ridge.place).normalized())
            .normalized();
    const Vec3 entry = ridge.place - random_between(0.15, 0.9, own) * length_mm * direction;
    return Segment{entry, entry + length_mm * direction};
  };
}

/// At the depth of some bone.
Sampler along_rays(const ScrewClues& clues, double length_mm) {
  return [&clues, length_mm](Random& random) {
    const auto& [to_entry, to_tip] = clues.rays.value();
    const double depth = to_tip.direction.dot(any_of_these(clues.bone, random) - to_tip.source);
    const double at_entry = depth + random_between(-length_mm, length_mm, random);
    return Segment{to_entry.source + at_entry * to_entry.direction, to_tip.source + depth * to_tip.direction};
  };
}

Segment jostled(const Segment& axis, double entry_mm, double tip_mm, Random& random) {
  const Vec3 along = axis.direction();
  const auto across = [&] {
    const Vec3 any = random_normal_vector(random);
    return Vec3(any - any.dot(along) * along);
  };
  const Vec3 entry = axis.entry + entry_mm * across();
  return {entry, entry + axis.length() * (axis.tip + tip_mm * across() - entry).normalized()};
}

struct Proposal {
  Segment axis;
  double score = 0;
};

/// The best of some places of one end.
class Slide {
 public:
  Slide(const MetalTerm& term, const ScrewBody& body) : term_(term), best_(body), least_(term.cost({&body, 1})) {}

  [[nodiscard]] const ScrewBody& best() const { return best_; }

  /// Returns whether the best lies at the far end of the reach.
  bool scan(const ScrewBody& from, Vec3 Segment::*end, const Vec3& direction, double reach_mm) {
    const double step_mm = 1.5 * term_.views()[0].pixel_mm;
    const int steps = static_cast<int>(reach_mm / step_mm);
    std::vector<std::pair<int, ScrewBody>> tried;
    for (int step = -steps; step <= steps; ++step) {
      Segment axis = from.axis();
      axis.*end += step * step_mm * direction;
      if (axis.direction().dot(from.axis().direction()) < 0) continue;
      tried.emplace_back(step, from.with_axis(axis));
      // A head that has tilted to make up for a wrong axis must not swing with it.
      if (end == &Segment::tip && from.has_head() && from.axis().distance(axis.tip) > 3)
        tried.emplace_back(step, from.with_tip(axis.tip));
    }
    std::vector<double> costs(tried.size());
    parallel_for(static_cast<int>(tried.size()), 6, [&](int k) { costs[k] = term_.cost({&tried[k].second, 1}); });
    const auto least = std::ranges::min_element(costs);
    if (least == costs.end() || !(*least < least_)) return false;
    least_ = *least;
    best_ = tried[least - costs.begin()].second;
    return tried[least - costs.begin()].first >= steps - 1;
  }

 private:
  const MetalTerm& term_;
  ScrewBody best_;
  double least_;
};

}  // namespace

float flank_gradient(const MetalTerm& term, std::size_t view, const Segment& axis, double radius_mm) {
  float sum = 0;
  along_flanks(term, view, axis, radius_mm, [&](float one, float other) { sum += one + other; });
  return sum / (2 * kFlankSamples);
}

std::vector<Segment> propose_axes(const MetalTerm& term, const ScrewClues& clues, std::size_t count, Random& random) {
  constexpr double kEntryMm = 4.5;  // by which a surgeon misses a plan
  constexpr double kTipMm = 6;
  constexpr double kUsualDiameters = 6;
  const Screw& screw = *clues.screw;
  if (!clues.expected && clues.bone.empty()) return {};
  const double length_mm = screw.length_mm.value_or(std::max(20.0, kUsualDiameters * screw.diameter_mm));
  const Sampler near_expected = [&](Random& own) { return jostled(*clues.expected, kEntryMm, kTipMm, own); };
  const Sampler sample = clues.expected ? near_expected
                         : clues.rays   ? along_rays(clues, length_mm)
                                        : anywhere(term, clues, length_mm, random);
  const auto scored = [&](const Segment& axis) {
    Proposal proposal{axis, flank_score(term, axis, screw.diameter_mm / 2)};
    if (const std::optional<Segment>& expected = clues.expected)
      proposal.score -= 0.01 * (std::pow(axis.distance(expected->entry) / kEntryMm, 2) +
                                std::pow(axis.distance(expected->tip) / kTipMm, 2));
    return proposal;
  };

  std::vector<Proposal> all(clues.expected ? 1500 : 8000);
  for (Proposal& proposal : all) proposal.axis = sample(random);
  parallel_for(static_cast<int>(all.size()), 256, [&](int k) { all[k] = scored(all[k].axis); });
  const auto keep_best = [&](std::size_t most, double apart_mm) {
    std::ranges::sort(all, std::greater{}, &Proposal::score);
    std::vector<Proposal> kept;
    for (auto one = all.begin(); one != all.end() && kept.size() < most; ++one) {
      const auto is_apart = [&](const Proposal& other) {
        return std::max(other.axis.distance(one->axis.entry), other.axis.distance(one->axis.tip)) > apart_mm ||
               other.axis.direction().dot(one->axis.direction()) < 0;
      };
      if (std::ranges::all_of(kept, is_apart)) kept.push_back(*one);
    }
    all = std::move(kept);
  };
  const double pixel_mm = term.views()[0].pixel_mm;
  keep_best(6 * count, 2 * pixel_mm);
  const auto seed = random();
  parallel_for(static_cast<int>(all.size()), 3, [&](int k) {
    Proposal& proposal = all[k];
    Random own(seed + k);
    for (double step_mm = 1.5 * pixel_mm; step_mm > 0.25 * pixel_mm; step_mm *= 0.96) {
      if (const Proposal next = scored(jostled(proposal.axis, step_mm, step_mm, own)); next.score > proposal.score)
        proposal = next;
    }
  });
  keep_best(count, 3 * pixel_mm);
  std::vector<Segment> axes;
  for (const Proposal& proposal : all) axes.push_back(proposal.axis);
  return axes;
}

bool shows_shaft(const MetalTerm& term, std::size_t view, const Segment& axis, double radius_mm) {
  constexpr float kShare = 0.45F;
  float both = 0;
  along_flanks(term, view, axis, radius_mm,
               [&](float one, float other) { both += std::min(one, other) / kFlankSamples; });
  return both > kShare * kFlankSlope * term.views()[view].law.contrast;
}

std::optional<Vec3> metal_beyond(const MetalTerm& term, const ScrewBody& body) {
  constexpr double kBeyondMm = 6;
  const Segment axis = body.axis();
  for (std::size_t i = 0; i < term.views().size(); ++i) {
    const MetalView& view = term.views()[i];
    const Vec3 beam = view.camera.ray_to(axis.tip).normalized();
    const Vec3 onwards = axis.direction() - axis.direction().dot(beam) * beam;
    if (onwards.norm() < 0.2) continue;
    const Segment beyond{axis.tip, axis.tip + kBeyondMm * onwards.normalized()};
    if (shows_shaft(term, i, beyond, body.values()[ScrewBody::kRadius])) return beyond.tip;
  }
  return std::nullopt;
}

ScrewBodies with_other_tips(const MetalTerm& term, const ScrewBody& body, double most_loss) {
  constexpr int kSteps = 10;
  const double step_mm = 2.2 * term.views()[0].pixel_mm;
  const Segment axis = body.axis();
  std::vector<Vec3> ways{axis.direction()};
  for (const MetalView& view : term.views().size() > 1 ? term.views() : std::span<const MetalView>()) {
    const Vec3 beam = view.camera.ray_to(axis.tip).normalized();
    if (beam.cross(axis.direction()).norm() > 0.3) ways.push_back(beam);
  }
  const double now = term.cost({&body, 1});
  ScrewBodies others;
  for (const Vec3& way : ways) {
    const auto at = [&](int step) { return body.with_tip(axis.tip + (step - kSteps) * step_mm * way); };
    std::vector<double> costs(2 * kSteps + 1);
    parallel_for(2 * kSteps + 1, 3, [&](int step) { costs[step] = term.cost(std::array{at(step)}); });
    std::optional<int> best;
    for (int step = 1; step < 2 * kSteps; ++step) {
      const bool is_least = costs[step] < std::min(costs[step - 1], costs[step + 1]) && std::abs(step - kSteps) > 1;
      if (is_least && costs[step] < (best ? costs[*best] : now + most_loss)) best = step;
    }
    if (best) others.push_back(at(*best));
  }
  return others;
}

ScrewBody with_ends_placed(const MetalTerm& term, ScrewBody body, bool tries_heads) {
  constexpr double kReachMm = 14;
  const double across_mm = body.is_expected() ? 10 : 24;
  constexpr int kMostReaches = 20;
  struct Head {
    double radius_mm;
    double length_mm;
  };
  Slide slide(term, body);
  const auto along_axis = [&](Vec3 Segment::*end, double sign) {
    for (int reach = 0; reach < kMostReaches; ++reach) {
      body = slide.best();
      if (!slide.scan(body, end, sign * body.axis().direction(), kReachMm)) break;
    }
  };
  along_axis(&Segment::tip, 1);
  along_axis(&Segment::entry, -1);
  if (tries_heads && body.screw().profile.empty()) {
    body = slide.best();
    const double radius = body.screw().diameter_mm / 2;
    for (const Head& head :
         {Head{1.7 * radius, 4}, Head{std::clamp(3 * radius, 1.7 * radius, std::max(6.0, 1.7 * radius)), 13}})
      slide.scan(body.with_head(head.radius_mm, head.length_mm), &Segment::entry, -body.axis().direction(), kReachMm);
  }
  // A screw in the plane of two beams shows its angle in that plane only by its ends.
  for (const MetalView& view : term.views().first(term.views().size() == 2 ? 2 : term.views().size() / 3)) {
    for (Vec3 Segment::*end : {&Segment::entry, &Segment::tip}) {
      body = slide.best();
      slide.scan(body, end, view.camera.ray_to(body.axis().*end).normalized(), across_mm);
    }
  }
  return slide.best();
}

}  // namespace rayfit
