#pragma once

#include <functional>
#include <stop_token>

#include "core/backend/tensor_device.h"
#include "core/workflow/dataset/recipe.h"
#include "core/workflow/shard.h"

namespace rayfit {

struct DatasetRequest {
  DatasetRecipe recipe;
  int count = 1000;
  Path folder;
  Shard shard;
  std::stop_token stop;
  /// Of this shard's images: how many are on disk, how many it has, and how many an earlier run had written.
  std::function<void(std::size_t done, std::size_t total, std::size_t done_before)> progress;
};

enum class DatasetState { whole, awaits_shards, stopped };

/// Writes the parts that the folder lacks, each whole or not at all. Once all are there, it writes annotations.json.
DatasetState run_dataset_job(const DatasetRequest& request, TensorDevice& device, Warnings& warnings);

}  // namespace rayfit
