#pragma once

#include <stop_token>

#include "core/backend/device.h"
#include "core/io/files.h"

namespace rayfit {

/// One for each job.
enum class Sample { c_arm, screws, kv_pair, knee };

/// The sample's case file. All but the installed one are simulated within `folder`, once. Empty if that was stopped.
Path sample_in(const Path& folder, Sample sample, Device& device, const std::stop_token& stop);

}  // namespace rayfit
