#pragma once

#include <optional>

#include "core/backend/score.h"
#include "core/base/names.h"
#include "core/image/volume.h"

namespace rayfit {

template <>
struct Names<Metric> {
  static constexpr std::array values{"patch-gradient", "gradient", "orientation", "ncc", "mutual-information"};
};

/// `automatic` is the best that a release has, which is `lbfgs`.
enum class Optimizer { automatic, bobyqa, subplex, lbfgs };

template <>
struct Names<Optimizer> {
  static constexpr std::array values{"auto", "bobyqa", "subplex", "lbfgs"};
};

/// How far the engine looks. `automatic` widens step by step while the verdict is not trusted.
enum class Search { automatic, local, wide, global };

template <>
struct Names<Search> {
  static constexpr std::array values{"auto", "local", "wide", "global"};
};

/// How the pose may differ from the initial pose. The axes are the world's; the plane is the first view's detector.
enum class Freedom { all, translation, translation_rx, translation_ry, translation_rz, in_plane };

template <>
struct Names<Freedom> {
  static constexpr std::array values{"all",     "translation", "translation-rx", "translation-ry", "translation-rz",
                                     "in-plane"};
};

inline constexpr double kUsualMaxErrorMm = 2;

struct Settings {
  Metric metric = Metric::patch_gradient;
  Optimizer optimizer = Optimizer::automatic;
  Search search = Search::automatic;
  Tissue tissue = Tissue::blend;
  Freedom freedom = Freedom::all;
  std::optional<double> max_shift_mm;  ///< of the bone's centroid, from the initial pose
  std::optional<double> max_rotation_degrees;
  std::optional<double> time_budget_seconds;
  bool keep_couch = false;
  bool refine_cameras = false;
  double camera_shift_mm = 10;  ///< bounds on a refined camera's motion about the object
  double camera_rotation_degrees = 2;
  int seed = 0;
  bool same_patient = false;
  double max_error_mm = kUsualMaxErrorMm;  ///< that a trusted result may have

  /// Throws InputError for a value out of range.
  void validate() const;
  [[nodiscard]] bool needs_start() const;
  [[nodiscard]] bool leaves_pose_free() const {
    return freedom == Freedom::all && !max_shift_mm && !max_rotation_degrees;
  }
  bool operator==(const Settings&) const = default;
};

}  // namespace rayfit
