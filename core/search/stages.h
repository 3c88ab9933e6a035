#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "core/objective/pyramid.h"

// The tables of the search. docs/architecture.md says how they are used.
namespace rayfit {

/// How many candidates go on to each level.
struct Survivors {
  std::size_t coarsest = 0;
  std::size_t middle = 0;
  std::size_t judging = 0;
};

/// The capture range of a stage: how far from a pose its scan looks.
struct Neighbourhood {
  double turn_degrees = 0;
  double shift_mm = 0;
  /// Between the orientations that are tried. Without it, they are as far apart as the object's size allows.
  std::optional<double> spacing_degrees;
};

struct SearchStage {
  const char* name = "";
  std::optional<Neighbourhood> capture_range;  ///< none: every orientation, in all that the views see
  /// Faint bone in a thick body stands out from chance only with more pixels, which cost ten times as much.
  bool seeks_faint_bone = false;
  Survivors survivors;
  /// Where views cross, each checks the other's detections, and fewer are needed.
  std::optional<Survivors> survivors_with_depth;
  /// Whether any trusted pose ends the search here. Otherwise it takes a decisive one.
  bool settles = true;
  bool tries_mirror_images = false;     ///< as poses whose rotation is a reflection
  bool leaves_out_soft_tissue = false;  ///< on the coarse levels too; it needs `seeks_faint_bone`
  bool lies_along_travel = false;       ///< of a slot camera: only those orientations are tried, but more finely
  bool is_sparse = false;               ///< then a search everywhere tries a fifth as many orientations and depths
};

inline constexpr SearchStage kNearSearch{
    .name = "near search",
    .capture_range = Neighbourhood{.turn_degrees = 14, .shift_mm = 20, .spacing_degrees = 8},
    .survivors = {.coarsest = 12, .middle = 4, .judging = 1},
    .settles = false};

inline constexpr SearchStage kWideSearch{.name = "wide search",
                                         .capture_range = Neighbourhood{.turn_degrees = 50, .shift_mm = 80},
                                         .survivors = {.coarsest = 120, .middle = 30, .judging = 3}};

/// The cut faces of a short CT's soft tissue can outweigh its bone on the coarse levels.
inline constexpr SearchStage kNearBoneSearch{
    .name = "wide search",
    .capture_range = Neighbourhood{.turn_degrees = 9, .shift_mm = 20, .spacing_degrees = 5},
    .seeks_faint_bone = true,
    .survivors = {.coarsest = 100, .middle = 40, .judging = 6},
    .leaves_out_soft_tissue = true};

inline constexpr SearchStage kWideFaintSearch{.name = "wide search",
                                              .capture_range = Neighbourhood{.turn_degrees = 35, .shift_mm = 80},
                                              .seeks_faint_bone = true,
                                              .survivors = {.coarsest = 200, .middle = 80, .judging = 4}};

/// A fragment has few edges, among many of the bone around it, so it takes many more candidates.
inline constexpr SearchStage kFragmentSearch{
    .name = "fragment search",
    .capture_range = Neighbourhood{.turn_degrees = 38, .shift_mm = 38, .spacing_degrees = 10},
    .seeks_faint_bone = true,
    .survivors = {.coarsest = 1500, .middle = 600, .judging = 16},
    .leaves_out_soft_tissue = true};

inline constexpr SearchStage kGlobalSearch{.name = "global search",
                                           .survivors = {.coarsest = 600, .middle = 100, .judging = 4}};

inline constexpr SearchStage kLyingSearch{
    .name = "global search", .survivors = {.coarsest = 400, .middle = 100, .judging = 4}, .lies_along_travel = true};

inline constexpr SearchStage kLyingBoneSearch{.name = "thorough search",
                                              .seeks_faint_bone = true,
                                              .survivors = {.coarsest = 800, .middle = 200, .judging = 6},
                                              .leaves_out_soft_tissue = true,
                                              .lies_along_travel = true};

inline constexpr SearchStage kThoroughSearch{
    .name = "thorough search",
    .seeks_faint_bone = true,
    .survivors = {.coarsest = 3000, .middle = 1000, .judging = 6},
    .survivors_with_depth = Survivors{.coarsest = 1000, .middle = 200, .judging = 6}};

/// It finds clear bone in a fraction of the time, which counts where the depth is all but unknown.
inline constexpr SearchStage kSparseSearch{
    .name = "sparse search", .survivors = {.coarsest = 1200, .middle = 200, .judging = 4}, .is_sparse = true};

/// An unknown camera has two hands, and a perspective that is a guess.
inline constexpr SearchStage kExhaustiveSearch{.name = "exhaustive search",
                                               .seeks_faint_bone = true,
                                               .survivors = {.coarsest = 12000, .middle = 3000, .judging = 8}};

/// For an optimisation that has no rivals to outlast.
inline constexpr int kStepsOnEachLevel = 4;

/// One round of narrowing: the best distinct candidates are kept, and each takes some steps.
struct Round {
  int level = 0;
  bool keeps_a_third = false;  ///< of the level's survivors, but no fewer than the next level's
  int steps = 0;
};

inline constexpr std::array kRounds{
    Round{.level = kCoarsest, .steps = 3}, Round{.level = kCoarsest, .keeps_a_third = true, .steps = 4},
    Round{.level = kMiddle, .steps = 2}, Round{.level = kMiddle, .keeps_a_third = true, .steps = 4},
    Round{.level = kJudging, .steps = 5}};

}  // namespace rayfit
