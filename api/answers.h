#pragma once

#include "core/tracking/track.h"
#include "core/workflow/batch/batch_folder.h"
#include "core/workflow/live/answer.h"
#include "core/workflow/register_job.h"
#include "core/workflow/treatment/commissioning.h"
#include "core/workflow/treatment/motion_job.h"
#include "include/rayfit/session.h"

// What the jobs give, as the public types have it.
namespace rayfit {

PoseMatrix rows_of(const Rigid& pose);

Session::Answer answer_of(const Answer& answer, const Case& input);
Session::Result answer_of(const Registered& done);
std::vector<std::vector<Session::TrackedPose>> answer_of(const std::vector<TrackFrame>& frames);
Session::Motion answer_of(const TargetMotion& motion);
Session::Commissioning answer_of(const Commissioning& done);
Session::BatchCase answer_of(const CaseStatus& status);
Session::Location location_of(const Json& location);

}  // namespace rayfit
