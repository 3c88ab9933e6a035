#pragma once

#include "core/backend/deformed_ray.h"
#include "core/backend/device.h"

namespace rayfit::cpu {

/// Fills the planes of the pass's window: one, or all `kRayPlanes`. The volume is a `CpuVolume`.
/// `in_parallel` changes no result, so a pose scores alike in any batch.
void cast(const RenderPass& pass, int plane_count, bool in_parallel, float* planes,
          const DeformationView& deformation = {});

}  // namespace rayfit::cpu
