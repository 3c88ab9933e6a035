#pragma once

#include "core/results/exports.h"
#include "core/results/location.h"
#include "core/workflow/live/stream.h"
#include "core/workflow/track/track_outputs.h"
#include "include/rayfit/session.h"

// The public types as the case and the jobs have them.
namespace rayfit {

template <std::size_t Rows>
Eigen::Matrix<double, Rows, 4> matrix_of(const std::array<std::array<double, 4>, Rows>& rows) {
  Eigen::Matrix<double, Rows, 4> matrix;
  for (std::size_t i = 0; i < Rows; ++i) matrix.row(i) = Eigen::RowVector4d(rows[i].data());
  return matrix;
}

std::vector<ObjectEntry> entries_of(const std::vector<Session::Object>& objects);
std::vector<ViewEntry> entries_of(const std::vector<Session::View>& views);
Case common_case_of(const Session::Treatment& given);
StreamFrame frame_of(const Session::Frame& frame);
Json by_keys(const Session::Settings& settings);
Exports exports_of(const Session::Files& files);
LocationRequest request_of(const Session::Clicks& clicks);
OutputOptions options_of(const Session::TrackRequest& request);

}  // namespace rayfit
