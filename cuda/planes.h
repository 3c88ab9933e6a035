#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend/voxels.h"
#include "cuda/handles.h"

namespace rayfit::cuda {

/// Half floats in a layered 2D texture. Bilinear fetches from one run twice as fast as trilinear ones from 3D.
struct Planes {
  /// In columns, rows and layers. With `is_wide` they are whole floats.
  explicit Planes(const Size3& room, bool is_wide = false);

  Size3 size;
  Array array;
  Texture texture;
  Surface surface;
};

/// Lends cubes to small volumes. Making or freeing an array holds up every other thread's launches, and each place
/// that is matched needs several. Its calls, its end and the end of a loan need a `DeviceScope`.
class PlanesPool {
 public:
  PlanesPool();

  /// At least this large. What they held before is still in them.
  std::shared_ptr<const Planes> take(const Size3& size);

 private:
  static constexpr std::array kSides{64, 128};

  std::mutex mutex_;
  std::array<std::vector<std::unique_ptr<const Planes>>, kSides.size()> idle_;
};

}  // namespace rayfit::cuda
