#include "core/workflow/shard.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/io/files.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::optional<int> whole_number(std::string_view text) {
  const std::optional<double> number = parse_number(text);
  return number && *number == std::floor(*number) && std::abs(*number) < 1e9 ? std::optional(static_cast<int>(*number))
                                                                             : std::nullopt;
}

std::optional<int> slurm_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  return value == nullptr ? std::nullopt : whole_number(value);
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  if (!text.empty()) {
    const std::vector<std::string_view> parts = split(text, '/');
    const int index = whole_number(parts[0]).value_or(0);
    const int count = parts.size() == 2 ? whole_number(parts[1]).value_or(0) : 0;
    if (index < 1 || index > count) throw InputError(fmt::format("a shard is K/N, with K from 1 to N, not '{}'", text));
    return {index - 1, count};
  }
  const std::optional<int> task = slurm_variable("SLURM_ARRAY_TASK_ID");
  const int count = slurm_variable("SLURM_ARRAY_TASK_COUNT").value_or(1);
  if (!task) return {};
  const int first = slurm_variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const int stated_step = std::max(1, slurm_variable("SLURM_ARRAY_TASK_STEP").value_or(1));
  const int last = slurm_variable("SLURM_ARRAY_TASK_MAX").value_or(first + stated_step * (count - 1));
  // For a list such as 1,3,5 Slurm states a step of 1. If a list is uneven after all, a part stays pending.
  const int step = std::max(1, (last - first) / std::max(1, count - 1));
  if (*task < first || *task > last || last - first != step * (count - 1) || (*task - first) % step != 0) {
    throw Refusal({Code::uneven_shards, "the Slurm array's indices are not evenly spaced"});
  }
  return {(*task - first) / step, count};
}

}  // namespace rayfit
