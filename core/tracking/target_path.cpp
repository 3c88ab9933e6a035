#include "core/tracking/target_path.h"

#include <algorithm>
#include <array>

namespace rayfit {
namespace {

constexpr double kDriftMm2PerSecond = 0.015;
/// The sizes of jumps in mm, and their shares: most are an organ's, and a few the whole patient's.
constexpr std::array kJumps{std::pair(3.5, 0.95), std::pair(15.0, 0.05)};
constexpr double kSecondsBetweenJumps = 120;

Component merged(std::span<const Component> mixture) {
  Component all;
  for (const Component& one : mixture) {
    all.weight += one.weight;
    all.mean += one.weight * one.mean;
  }
  all.mean /= all.weight;
  for (const Component& one : mixture)
    all.covariance +=
        one.weight / all.weight * (one.covariance + (one.mean - all.mean) * (one.mean - all.mean).transpose());
  return all;
}

TargetShift shift_of(std::span<const Component> mixture) {
  const Component all = merged(mixture);
  return {all.mean, 1.96 * all.covariance.diagonal().cwiseSqrt()};
}

/// Its weight is then a logarithm.
Component given(const Component& one, const Vec3& seen, const Mat3& precision) {
  const Mat3 widening = Mat3::Identity() + precision * one.covariance;
  const Mat3 of_miss = widening.inverse() * precision;
  const Vec3 miss = seen - one.mean;
  return {std::log(one.weight) - (miss.dot(of_miss * miss) + std::log(widening.determinant())) / 2,
          one.mean + one.covariance * of_miss * miss, one.covariance - one.covariance * of_miss * one.covariance};
}

void normalise_logarithms(std::vector<Component>& mixture) {
  const double most = std::ranges::max(mixture, {}, &Component::weight).weight;
  double total = 0;
  for (Component& one : mixture) total += one.weight = std::exp(one.weight - most);
  for (Component& one : mixture) one.weight /= total;
  std::erase_if(mixture, [](const Component& one) { return one.weight < 1e-12; });
}

}  // namespace

TargetFilter::TargetFilter(double deviation_mm)
    : mixture_{{1, Vec3::Zero(), deviation_mm * deviation_mm * Mat3::Identity()}} {}

const std::vector<Component>& TargetFilter::advance(const TargetDetection& next) {
  constexpr std::size_t kMostKept = 40;
  constexpr int kYoung = 14;  // jumps that the next images may still bear out
  constexpr double kClockSeconds = 0.05;
  constexpr double kCouchMoves = 0.5;  // in mm or degrees
  if (seconds_ && (next.couch - couch_).cwiseAbs().maxCoeff() > kCouchMoves) {
    mixture_ = TargetFilter(kJumps.back().first).mixture_;
  } else if (seconds_) {
    const double passed = std::abs(next.seconds - *seconds_) + kClockSeconds;
    while (mixture_.size() + kJumps.size() > kMostKept)
      mixture_.erase(std::ranges::min_element(mixture_.begin(), mixture_.end() - kYoung, {}, &Component::weight));
    const Component before = merged(mixture_);
    const double chance = std::min(1 - std::exp(-passed / kSecondsBetweenJumps), 0.99);
    for (Component& one : mixture_) one.weight *= 1 - chance;
    for (const auto& [mm, share] : kJumps)
      mixture_.push_back({before.weight * chance * share, before.mean, before.covariance + mm * mm * Mat3::Identity()});
    for (Component& one : mixture_) one.covariance += kDriftMm2PerSecond * passed * Mat3::Identity();
  }
  seconds_ = next.seconds;
  couch_ = next.couch;
  return mixture_;
}

const std::vector<Component>& TargetFilter::see(const TargetDetection& detection) {
  for (Component& one : mixture_) one = given(one, detection.shift, detection.precision);
  normalise_logarithms(mixture_);
  return mixture_;
}

TargetShift TargetFilter::add(const TargetDetection& detection) {
  advance(detection);
  return shift_of(see(detection));
}

std::vector<TargetShift> smoothed_shifts(std::span<const TargetDetection> detections) {
  constexpr double kAnywhereMm = 100;
  std::vector<std::vector<Component>> from_later(detections.size());
  TargetFilter backwards(kAnywhereMm);
  for (std::size_t i = detections.size(); i-- > 0;) {
    from_later[i] = backwards.advance(detections[i]);
    backwards.see(detections[i]);
  }
  std::vector<TargetShift> shifts;
  TargetFilter forwards;
  for (const TargetDetection& detection : detections) {
    forwards.advance(detection);
    const std::vector<Component>& from_earlier = forwards.see(detection);
    std::vector<Component> both;
    for (const Component& later : from_later[shifts.size()]) {
      const Mat3 precision = later.covariance.inverse();
      for (const Component& earlier : from_earlier)
        both.emplace_back(given(earlier, later.mean, precision)).weight +=
            std::log(later.weight) + std::log(precision.determinant()) / 2;
    }
    normalise_logarithms(both);
    shifts.push_back(shift_of(both));
  }
  return shifts;
}

}  // namespace rayfit
