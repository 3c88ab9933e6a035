#pragma once

#include "core/backend/physics.h"
#include "core/backend/picture_correlation.h"
#include "cuda/kernels.h"

// The launches of a `TensorDevice`, besides the ray cast itself.
namespace rayfit::cuda {

/// Writes the batch's tasks, so that the host never has to see a pose.
void launch_aim(cudaStream_t stream, const Projections& batch);
void launch_pull_back(cudaStream_t stream, const Projections& batch, const ProjectionGradients& gradients);
void launch_back_projection(cudaStream_t stream, const Projections& batch, const float* by_pixel, float* by_voxel);

void launch_exposure(cudaStream_t stream, const Exposures& batch);
void launch_masks(cudaStream_t stream, const Masks& batch);

void launch_correlation(cudaStream_t stream, const Correlations& batch);
void launch_pull_back(cudaStream_t stream, const Correlations& batch, const float* by_mean, float* by_pixel);

}  // namespace rayfit::cuda
