#pragma once

// Marks mathematics that is written once and runs on both back ends. It is always inlined, so that on the CPU it takes
// the instruction set of the loop that calls it.
#ifdef __CUDACC__
#define RAYFIT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define RAYFIT_HOST_DEVICE inline __attribute__((always_inline))
#endif

// A GPU thread runs a patch's code once, so an unrolled outer loop costs more to fetch than it saves.
#ifdef __CUDA_ARCH__
#define RAYFIT_KEEP_ROLLED _Pragma("unroll 1")
#else
#define RAYFIT_KEEP_ROLLED
#endif
