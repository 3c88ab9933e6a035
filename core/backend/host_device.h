#pragma once

// Marks mathematics that is written once and runs on both back ends.
#ifdef __CUDACC__
#define RAYFIT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define RAYFIT_HOST_DEVICE inline
#endif
