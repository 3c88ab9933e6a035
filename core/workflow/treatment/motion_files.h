#pragma once

#include "core/results/result_json.h"
#include "core/workflow/treatment/motion_job.h"

namespace rayfit {

std::string motion_table(const TargetMotion& motion);
Json motion_json(const TargetMotion& motion);
/// `first` is the case as it was read with the first image.
std::string motion_page(const TargetMotion& motion, const Result& first);

}  // namespace rayfit
