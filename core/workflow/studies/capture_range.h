#pragma once

#include <functional>
#include <span>

#include "core/registration/engine.h"
#include "core/workflow/studies/spoilt_scene.h"
#include "core/workflow/studies/trial_scene.h"

namespace rayfit {

/// The distance of a trial that has no initial pose.
inline constexpr double kNoInitialPose = std::numeric_limits<double>::infinity();

struct CaptureOptions {
  std::vector<double> distances_mm{5, 10, 20, 40, 80};
  int starts = 10;  ///< at each distance
  double right_mm = 2;
  double right_degrees = 5;
  TrialKind kind = TrialKind::as_given;
  std::shared_ptr<const Volume> other_volume;  ///< optional, for trials that are wrong
};

/// One object, registered from one initial pose.
struct Trial {
  std::string object;
  double start_mm = 0;
  Verdict verdict = Verdict::failed;
  double mtre_mm = 0;
  double error_mm = 0;  ///< the mTRE or, with one view, its part across the beam
  double error_degrees = 0;
  bool is_right = false;
  std::optional<int> axes_covered;  ///< of the six 95% intervals, how many hold the truth; none if points judge it
  double seconds = 0;
  double coverage = 0;  ///< the share of those, or else of the points' radii, that hold the truth
  bool is_out_of_time = false;
  TrialKind kind = TrialKind::as_given;
  double bound_mm = std::nan("");  ///< the stated one, if it is about the same places as the error
  bool names_points = false;
};

/// Measures an outcome against the true pose, at points drawn from the bone.
Trial measure_trial(const ObjectOutcome& found, const Rigid& truth, const Shape& shape, std::span<const View> views,
                    const CaptureOptions& options);

/// The same at an object's points, where it has no pose to compare.
Trial measure_points(const ObjectOutcome& found, std::size_t object, const TrialScene& staged,
                     const CaptureOptions& options);

/// The same where the scene is spoilt. With no points, the coverage is that of the error bound.
Trial measure_spoilt(const ObjectOutcome& found, const SpoiltScene& staged, const CaptureOptions& options);

/// Registers the scene from seeded initial poses around the true poses. If it is stopped, it returns the trials so far.
std::vector<Trial> study_capture_range(Engine& engine, const Scene& scene, std::span<const Rigid> truths,
                                       const Settings& settings, const CaptureOptions& options,
                                       const std::stop_token& stop, const std::function<void()>& on_run);

/// The trials of one kind at one distance. Where the kinds differ, `spoilt` stands for all of them.
struct CaptureRow {
  double start_mm = 0;
  int trials = 0;
  int right = 0;
  int trusted_right = 0;
  int trusted_wrong = 0;
  double median_error_mm = 0;  ///< of the right ones
  double coverage = 0;         ///< the share of the right ones' intervals that hold the truth
  double median_seconds = 0;
  TrialKind kind = TrialKind::as_given;
  double bounded = 0;  ///< the share of the trusted ones whose error is within their bound
};

std::vector<CaptureRow> summarise_trials(std::span<const Trial> trials);

std::string format_trials(std::span<const Trial> trials);
std::string format_capture_rows(std::span<const CaptureRow> rows);
std::string format_capture_plot(std::span<const Trial> trials);
/// True error against stated bound.
std::string format_bound_plot(std::span<const Trial> trials);

}  // namespace rayfit
