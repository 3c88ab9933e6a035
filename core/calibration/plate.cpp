#include "core/calibration/plate.h"

#include <fmt/format.h>
#include <complex>
#include <deque>
#include <map>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

using Node = std::pair<int, int>;
using Basis = Eigen::Matrix2d;

constexpr std::size_t kLeastSpots = 60;  // three for each term of the polynomial

struct Lattice {
  bool is_hexagonal = false;
  std::map<Node, Vec2> pixels;

  [[nodiscard]] std::vector<Node> steps() const {
    std::vector<Node> all{{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    if (is_hexagonal) all.insert(all.end(), {{1, -1}, {-1, 1}});
    return all;
  }
  /// In pitches. The second axis lies clockwise of the first on a screen.
  [[nodiscard]] std::complex<double> ideal(const Node& node) const {
    return static_cast<double>(node.first) +
           static_cast<double>(node.second) * std::polar(1.0, kPi / (is_hexagonal ? 3 : 2));
  }
};

class LatticeFinder {
 public:
  explicit LatticeFinder(std::vector<Spot> spots) : spots_(std::move(spots)), index_(spots_) {}

  /// Grows from spots near the middle, where an intensifier distorts least. The largest wins.
  [[nodiscard]] Lattice largest(const Image& image, double radius) const {
    constexpr std::size_t kSeeds = 24;
    const Vec2 middle = Vec2(image.width, image.height) / 2;
    std::vector<int> seeds = index_.near(middle, middle.minCoeff() / 2);
    // Spots are in order of strength, so these are the stronger quarter.
    const int weakest = quantile(seeds, 0.25);
    std::erase_if(seeds, [&](int seed) { return seed > weakest; });
    Lattice best;
    for (std::size_t i = 0; i < std::min(kSeeds, seeds.size()); ++i) {
      const int seed = seeds[i * seeds.size() / std::min(kSeeds, seeds.size())];
      Lattice grown = grow_from(seed, std::min(20 * radius, middle.minCoeff() / 3));
      if (grown.pixels.size() > best.pixels.size()) best = std::move(grown);
      if (best.pixels.size() > spots_.size() / 2) break;
    }
    return best;
  }

 private:
  /// Those that are not far weaker than `like`, and so are no noise.
  [[nodiscard]] std::vector<int> peers_near(const Vec2& pixel, double reach, int like) const {
    std::vector<int> peers = index_.near(pixel, reach);
    std::erase_if(peers, [&](int other) { return spots_[other].contrast < 0.4 * spots_[like].contrast; });
    return peers;
  }

  /// The steps to two of the seed's neighbours, if four or six of them form a regular ring.
  [[nodiscard]] std::optional<Basis> basis_at(int seed, double longest_pitch, Lattice& lattice) const {
    const Vec2& centre = spots_[seed].pixel;
    const std::vector<int> nearest = peers_near(centre, longest_pitch, seed);
    if (nearest.size() < 5) return std::nullopt;
    const Vec2 first = spots_[nearest[1]].pixel - centre;
    const std::size_t ring = peers_near(centre, 1.2 * first.norm(), seed).size() - 1;
    if (ring != 4 && ring != 6) return std::nullopt;
    Basis basis;
    for (std::size_t k = 0; k < ring; ++k) {
      const Vec2 expected =
          centre + Eigen::Rotation2Dd(2 * kPi * static_cast<double>(k) / static_cast<double>(ring)) * first;
      const std::vector<int> found = peers_near(expected, 0.15 * first.norm(), seed);
      if (found.empty()) return std::nullopt;
      if (k < 2) basis.col(static_cast<int>(k)) = spots_[found[0]].pixel - centre;
    }
    lattice.is_hexagonal = ring == 6;
    return basis;
  }

  [[nodiscard]] Lattice grow_from(int seed, double longest_pitch) const {
    struct Front {
      Node node;
      int spot;
      Basis basis;
    };
    Lattice lattice;
    const std::optional<Basis> first = basis_at(seed, longest_pitch, lattice);
    if (!first) return lattice;
    std::vector<bool> is_taken(spots_.size());
    is_taken[seed] = true;
    lattice.pixels[{0, 0}] = spots_[seed].pixel;
    for (std::deque<Front> fronts{{{0, 0}, seed, *first}}; !fronts.empty(); fronts.pop_front()) {
      const Front& from = fronts.front();
      for (const auto& [across, down] : lattice.steps()) {
        const Node node{from.node.first + across, from.node.second + down};
        if (lattice.pixels.contains(node)) continue;
        const Vec2 step(across, down);
        const Vec2 expected = spots_[from.spot].pixel + from.basis * step;
        const std::vector<int> found = peers_near(expected, 0.2 * (from.basis * step).norm(), from.spot);
        if (found.empty() || is_taken[found[0]]) continue;
        is_taken[found[0]] = true;
        const Vec2& pixel = lattice.pixels[node] = spots_[found[0]].pixel;
        fronts.push_back(
            {node, found[0], from.basis + 0.3 * (pixel - expected) * step.transpose() / step.squaredNorm()});
      }
    }
    return lattice;
  }

  std::vector<Spot> spots_;
  SpotIndex index_;
};

/// A stored pixel, and its place in the perfect lattice.
struct LatticePoint {
  Vec2 pixel;
  std::complex<double> ideal;
};

/// Spots at the rim are left out: a blade or the field's edge may cut them, and the missing neighbours shift them.
std::vector<LatticePoint> inner_points(const Lattice& lattice) {
  std::vector<LatticePoint> points;
  for (const auto& [node, pixel] : lattice.pixels) {
    const auto is_there = [&, &here = node](const Node& step) {
      return lattice.pixels.contains({here.first + step.first, here.second + step.second});
    };
    if (std::ranges::all_of(lattice.steps(), is_there)) points.push_back({pixel, lattice.ideal(node)});
  }
  return points;
}

/// The shift, turn and scale that take the perfect lattice nearest to the points. Each counts by a Gaussian of its
/// distance from their middle.
struct Similarity {
  Similarity(std::span<const LatticePoint> points, double reach_pitches) {
    std::complex<double> middle;
    for (const LatticePoint& point : points) middle += point.ideal / static_cast<double>(points.size());
    double weights = 0;
    double squares = 0;
    std::complex<double> ideals;
    std::complex<double> pixels;
    std::complex<double> products;
    for (const LatticePoint& point : points) {
      const double weight = 1e-9 + std::exp(-std::norm(point.ideal - middle) / (reach_pitches * reach_pitches));
      const std::complex<double> pixel(point.pixel.x(), point.pixel.y());
      weights += weight;
      squares += weight * std::norm(point.ideal);
      ideals += weight * point.ideal;
      pixels += weight * pixel;
      products += weight * std::conj(point.ideal) * pixel;
    }
    factor = (products - std::conj(ideals) * pixels / weights) / (squares - std::norm(ideals) / weights);
    shift = (pixels - factor * ideals) / weights;
  }

  [[nodiscard]] Vec2 operator()(const LatticePoint& point) const {
    const std::complex<double> pixel = shift + factor * point.ideal;
    return {pixel.real(), pixel.imag()};
  }

  std::complex<double> factor;
  std::complex<double> shift;
};

PlateFit fit_points(std::span<const LatticePoint> points, const Image& image) {
  // Beyond the plate the polynomial must stay tame, so a coefficient of 1 costs as much as this miss, in radii.
  constexpr double kRestraint = 3e-3;
  const Distortion none(image.width, image.height);
  const Similarity perfect(points, 1.2);
  Matrix terms(points.size(), Distortion::kTerms);
  Matrix shifts(points.size(), 2);
  for (int i = 0; i < terms.rows(); ++i) {
    terms.row(i) = none.terms(points[i].pixel);
    shifts.row(i) = (perfect(points[i]) - points[i].pixel) / none.radius();
  }
  const Cholesky normal(gram_of(terms) + kRestraint * kRestraint * Matrix::Identity(terms.cols(), terms.cols()));
  PlateFit fit{{image.width, image.height, normal.solve(product(terms.transpose(), shifts)).transpose()},
               {},
               std::abs(perfect.factor)};
  const Similarity nearest(points, HUGE_VAL);
  std::vector<SpotResidual> uncorrected;
  for (const LatticePoint& point : points) {
    fit.residuals.push_back({point.pixel, fit.distortion.corrected(point.pixel) - perfect(point)});
    uncorrected.push_back({point.pixel, point.pixel - nearest(point)});
  }
  fit.uncorrected_pixels = root_mean_square(uncorrected);
  return fit;
}

std::optional<PlateFit> fit_lattice(const Lattice& lattice, const Image& image) {
  constexpr int kRounds = 4;
  constexpr double kWorstPitches = 0.05;  // spots of mere noise are further off than this
  std::vector<LatticePoint> points = inner_points(lattice);
  for (int round = 0; points.size() >= kLeastSpots; ++round) {
    PlateFit fit = fit_points(points, image);
    if (round == kRounds) {
      const double cell = fit.pitch_pixels * fit.pitch_pixels * lattice.ideal({0, 1}).imag();
      fit.covered_share =
          std::min(1.0, cell * static_cast<double>(lattice.pixels.size()) / static_cast<double>(image.pixels.size()));
      const bool is_tame = fit.distortion.coefficients().cwiseAbs().maxCoeff() < 1;
      return is_tame && root_mean_square(fit.residuals) < kWorstPitches * fit.pitch_pixels ? std::optional(fit)
                                                                                           : std::nullopt;
    }
    std::vector<double> misses;
    for (const SpotResidual& residual : fit.residuals) misses.push_back(residual.miss.norm());
    const double limit = std::max(4 * median(misses), 0.01 * fit.pitch_pixels);
    std::vector<LatticePoint> kept;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (misses[i] <= limit) kept.push_back(points[i]);
    }
    points = std::move(kept);
  }
  return std::nullopt;
}

}  // namespace

double root_mean_square(std::span<const SpotResidual> residuals) {
  double squares = 0;
  for (const SpotResidual& residual : residuals) squares += residual.miss.squaredNorm();
  return std::sqrt(squares / static_cast<double>(residuals.size()));
}

PlateFit fit_plate(const Image& image) {
  const std::vector<double> radii = spot_radii(image);
  std::vector<std::optional<PlateFit>> fits(2 * radii.size());
  parallel_for(static_cast<int>(fits.size()), 1, [&](int i) {
    const double radius = radii[i / 2];
    fits[i] = fit_lattice(LatticeFinder(find_spots(image, radius, i % 2 == 0)).largest(image, radius), image);
  });
  std::erase(fits, std::nullopt);
  if (fits.empty()) {
    throw InputError(
        fmt::format("no plate was found in the image: it needs a hexagonal or square lattice of holes or beads across "
                    "its middle, with {} or more inside the rim",
                    kLeastSpots));
  }
  // A fit of only a part has smaller residuals, so the area weighs far more. The count would not do: the gaps between
  // the spots form a lattice too, with twice as many.
  return std::ranges::max_element(fits, {},
                                  [](const std::optional<PlateFit>& fit) {
                                    const double area =
                                        static_cast<double>(fit->residuals.size()) * std::pow(fit->pitch_pixels, 2);
                                    return std::pow(area, 4) / (root_mean_square(fit->residuals) + 0.01);
                                  })
      ->value();
}

}  // namespace rayfit
