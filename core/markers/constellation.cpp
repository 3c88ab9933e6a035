#include "core/markers/constellation.h"

#include <algorithm>

namespace rayfit {
namespace {

// The chances of what may befall a marker.
constexpr double kMigrates = 0.02;
constexpr double kSlips = 0.05;  // a little, or is misplaced in the CT by something beside it
constexpr double kSlipsMm = 1.6;
constexpr double kIsMissed = 0.02;
constexpr double kIsMissedAgain = 0.5;
constexpr double kIsDisturbed = 0.1;  // by a clip, a wire or another marker in the same spot
/// By which an organ's markers move against each other, if it has deformed at all.
constexpr double kDeformsMm = 0.9;
/// By which all spots of one view may be off together, as the patient moves between two images.
constexpr double kViewShiftMm = 0.6;

/// A Kalman filter over the pose, the stray of the marker at hand, and the shifts of the first views.
constexpr int kStray = 6;
constexpr int kShifts = 9;
constexpr int kShiftedViews = 3;
constexpr int kUnknowns = kShifts + 2 * kShiftedViews;

struct Partial {
  Assignment made;
  Eigen::Vector<double, kUnknowns> mean;
  Eigen::Matrix<double, kUnknowns, kUnknowns> covariance;
  double deforms_mm = 0;
  bool was_missed = false;  ///< the marker at hand, in an earlier view
};

/// A spot's ray misses the marker by `offset + slopes * unknowns`.
struct Observation {
  Vec2 offset;
  Eigen::Matrix<double, 2, kUnknowns> slopes;
};

/// A beam search: marker by marker and view by view, each partial assignment takes a spot or none.
class Assigner {
 public:
  Assigner(const Markers& markers, std::span<const MarkerView> views, const PoseBelief& belief, const Rigid& near)
      : markers_(markers), views_(views), near_(near), pivot_(near * belief.pivot) {
    Partial first;
    first.mean << step_between(near, belief.world_from_volume, belief.pivot),
        Eigen::Vector<double, kUnknowns - 6>::Zero();
    first.covariance.setIdentity() *= kViewShiftMm * kViewShiftMm;
    first.covariance.topLeftCorner<6, 6>() = belief.covariance;
    first.made.log_odds = markers.are_followed ? std::log(0.5) : 0;
    beam_.push_back(first);
    first.deforms_mm = kDeformsMm;
    if (markers.are_followed) beam_.push_back(first);
  }

  std::vector<Assignment> run() {
    for (int marker = 0; marker < std::ssize(markers_.all); ++marker) {
      begin(markers_.all[marker]);
      for (int view = 0; view < std::ssize(views_); ++view) extend(marker, view);
    }
    std::vector<Assignment> all;
    for (Partial& one : beam_) {
      one.made.world_from_volume = motion_about(pivot_, Vec6(one.mean.head<6>())) * near_;
      all.push_back(std::move(one.made));
    }
    return all;
  }

 private:
  struct Choice {
    double log_odds;
    const Partial* from;
    int spot;  ///< -1 for none
    double error_mm;
  };

  void begin(const Marker& marker) {
    std::vector<Partial> next;
    for (const Partial& one : beam_) {
      for (const auto& [chance, mm] :
           {std::pair(1 - kSlips - kMigrates, std::hypot(marker.error_mm, one.deforms_mm)),
            std::pair(kSlips, std::hypot(marker.error_mm, kSlipsMm)), std::pair(kMigrates, kMigratedMm)}) {
        Partial& own = next.emplace_back(one);
        own.made.strays_mm.push_back(mm);
        own.made.log_odds += std::log(chance);
        own.was_missed = false;
        own.mean.segment<3>(kStray).setZero();
        own.covariance.middleRows<3>(kStray).setZero();
        own.covariance.middleCols<3>(kStray).setZero();
        own.covariance.diagonal().segment<3>(kStray).setConstant(mm * mm);
      }
    }
    beam_ = std::move(next);
  }

  [[nodiscard]] Observation observe(const Vec3& place, int view, const MarkerSpot& spot) const {
    const SightLine line = views_[view].line_of(spot);
    const Eigen::Matrix<double, 2, 3> axes = axes_across(line, views_[view].camera());
    Observation seen{axes * (place - line.source), Eigen::Matrix<double, 2, kUnknowns>::Zero()};
    seen.slopes.leftCols<kShifts>() << axes * velocity_of(place - pivot_), axes;
    if (view < kShiftedViews) seen.slopes.middleCols<2>(kShifts + 2 * view).setIdentity();
    return seen;
  }

  void add_choices(const Partial& one, int view, std::span<const Observation> seen,
                   std::vector<Choice>& choices) const {
    constexpr double kGate = 25;
    const double disturbed_mm = 0.3 * markers_.length_mm;
    // The spots' rays are all but parallel.
    const Eigen::Matrix2d spread = seen[0].slopes.lazyProduct(one.covariance).lazyProduct(seen[0].slopes.transpose());
    for (int k = 0; k < std::ssize(seen); ++k) {
      const MarkerSpot& spot = views_[view].spots()[k];
      const Vec2 miss = seen[k].offset + seen[k].slopes * one.mean;
      if (miss.squaredNorm() > kGate * (spread.trace() + std::pow(spot.error_mm + disturbed_mm, 2))) continue;
      const auto add = [&](double error_mm, double per_density) {
        const Eigen::Matrix2d own = spread + error_mm * error_mm * Eigen::Matrix2d::Identity();
        choices.push_back({one.made.log_odds - miss.dot(own.inverse() * miss) / 2 +
                               std::log(per_density / (2 * kPi * std::sqrt(own.determinant()))),
                           &one, k, error_mm});
      };
      const double widened_mm = std::hypot(spot.error_mm, disturbed_mm);
      if (std::ranges::any_of(one.made.detections,
                              [&](const MarkerDetection& other) { return other.view == view && other.spot == k; })) {
        add(widened_mm, markers_.length_mm * markers_.length_mm);
        continue;
      }
      add(spot.error_mm, (1 - kIsDisturbed) * views_[view].area_mm2() / spot.chance);
      if (spot.is_fitted) add(widened_mm, kIsDisturbed * views_[view].area_mm2() / spot.chance);
    }
  }

  void extend(int marker, int view) {
    constexpr std::size_t kWidth = 200;
    constexpr double kHopeless = 22;
    const Vec3 place = near_ * markers_.all[marker].place;
    std::vector<Observation> seen;
    for (const MarkerSpot& spot : views_[view].spots()) seen.push_back(observe(place, view, spot));
    std::vector<Choice> choices;
    for (const Partial& one : beam_) {
      const bool is_shown = views_[view].shows(place + velocity_of(place - pivot_) * one.mean.head<6>());
      choices.push_back({one.made.log_odds + std::log(!is_shown        ? 1
                                                      : one.was_missed ? kIsMissedAgain
                                                                       : kIsMissed),
                         &one, -1, 0});
      if (!seen.empty()) add_choices(one, view, seen, choices);
    }
    std::ranges::stable_sort(choices, std::greater{}, &Choice::log_odds);

    std::vector<Partial> next;
    next.reserve(std::min(kWidth, choices.size()));
    // One that has missed a marker lags only until the leader runs out of spots, as in a row that is taken one seed
    // off.
    constexpr int kMostLagging = 16;
    const auto detections_of = [](const Choice& one) {
      return std::ssize(one.from->made.detections) + (one.spot < 0 ? 0 : 1);
    };
    std::vector<int> lagging(views_.size());
    for (const Choice& choice : choices) {
      if (next.size() >= kWidth || choice.log_odds < choices[0].log_odds - kHopeless) {
        const auto lag = detections_of(choices[0]) - detections_of(choice);
        if (lag < 1 || lag > std::ssize(views_) || ++lagging[lag - 1] > kMostLagging) continue;
      }
      Partial& own = next.emplace_back(*choice.from);
      own.made.log_odds = choice.log_odds;
      own.was_missed = own.was_missed || choice.spot < 0;
      if (choice.spot < 0) continue;
      own.made.detections.push_back({marker, view, choice.spot, choice.error_mm});
      const Observation& taken = seen[choice.spot];
      const Eigen::Matrix<double, 2, kUnknowns> shared = taken.slopes.lazyProduct(own.covariance);
      const Eigen::Matrix2d spread =
          shared.lazyProduct(taken.slopes.transpose()) + std::pow(choice.error_mm, 2) * Eigen::Matrix2d::Identity();
      const Eigen::Matrix<double, kUnknowns, 2> gain = shared.transpose().lazyProduct(spread.inverse());
      own.mean -= gain * (taken.offset + taken.slopes * own.mean);
      own.covariance -= gain.lazyProduct(shared);
    }
    beam_ = std::move(next);
  }

  const Markers& markers_;
  std::span<const MarkerView> views_;
  Rigid near_;
  Vec3 pivot_;
  std::vector<Partial> beam_;
};

}  // namespace

Eigen::Matrix<double, 2, 3> axes_across(const SightLine& line, const Camera& camera) {
  const Vec3 down = line.direction.cross(camera.pixel_steps(1).col(0)).normalized();
  return (Eigen::Matrix<double, 2, 3>() << down.cross(line.direction).transpose(), down.transpose()).finished();
}

std::vector<Assignment> assign_spots(const Markers& markers, std::span<const MarkerView> views,
                                     const PoseBelief& belief, const Rigid& near) {
  return Assigner(markers, views, belief, near).run();
}

}  // namespace rayfit
