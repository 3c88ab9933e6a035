#pragma once

#include "core/backend/device.h"
#include "cuda/context.h"

// Ray casts, and what is made of their pixels. Each is one job: its tasks go up in one copy, and kernels write what is
// left of them after reduction straight into pinned memory.
namespace rayfit::cuda {

/// `Result` is `Score`, `ScoreGradient` or `ScoreHessian`.
template <class Result>
Ticket<std::vector<Result>> compare(Context& context, const Batch& batch, Metric metric);

Ticket<std::vector<BestShift>> scan(Context& context, const Scan& scan);
Ticket<std::unique_ptr<DeviceImage>> draw(Context& context, std::span<const RenderPass> passes,
                                          const DeviceImage* taken_from);
void cast_unread(Context& context, const Batch& batch);

}  // namespace rayfit::cuda
