#include "core/scene/settings.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/error.h"

namespace rayfit {

void Settings::validate() const {
  const auto require_positive = [](const char* name, std::optional<double> value) {
    if (value && !(*value > 0 && std::isfinite(*value))) {
      throw InputError(fmt::format("the setting {} must be above 0, not {}", name, *value));
    }
  };
  if (seed < 0) throw InputError(fmt::format("the setting seed must not be negative, and is {}", seed));
  require_positive("max_shift_mm", max_shift_mm);
  require_positive("max_rotation_degrees", max_rotation_degrees);
  require_positive("max_error_mm", max_error_mm);
  require_positive("time_budget_seconds", time_budget_seconds);
  require_positive("camera_shift_mm", camera_shift_mm);
  require_positive("camera_rotation_degrees", camera_rotation_degrees);
}

bool Settings::needs_start() const {
  return search == Search::local || search == Search::wide || freedom != Freedom::all || max_shift_mm ||
         max_rotation_degrees;
}

}  // namespace rayfit
