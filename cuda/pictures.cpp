#include "cuda/pictures.h"

#include "cuda/job.h"

namespace rayfit::cuda {
namespace {

constexpr std::size_t kSlidingFloats = sizeof(PatchVector<float>) / 2 / sizeof(float);

/// Resamplings that run side by side.
struct ResamplingStage {
  std::vector<Resampling> jobs;
  Extent extent;
  int widest_source = 0;

  /// Returns where the result will be.
  float* add(Job& job, const float* from, int stride, const Window& part, const TargetLevel& level, float sigma,
             unsigned* extremes) {
    jobs.push_back({from + static_cast<std::size_t>(part.top) * stride + part.left, stride, part.width, part.height,
                    job.scratch<float>(voxel_count({part.width, level.height, 1})),
                    job.scratch<float>(voxel_count({level.width, level.height, 1})), level.width, level.height, sigma,
                    extremes});
    extent = {std::max(extent.width, level.width), std::max(extent.height, level.height), extent.count + 1};
    widest_source = std::max(widest_source, part.width);
    return jobs.back().to;
  }
};

/// Gives the job a target to fill.
std::unique_ptr<CudaTarget> make_room(Context& context, TargetJob& job) {
  const std::size_t plane = voxel_count({job.width - 2, job.height - 2, 1});
  const std::size_t sliding = job.use == TargetUse::scoring ? 0 : kSlidingFloats * plane;
  auto target = std::make_unique<CudaTarget>();
  target->memory =
      context.device_memory().take(sizeof(float) * (sliding + 3 * plane + voxel_count({job.width, job.height, 1})));
  if (sliding > 0) target->sliding_patches = job.sliding_patches = reinterpret_cast<uint4*>(target->memory.get());
  job.gradient_x = reinterpret_cast<float*>(target->memory.get()) + sliding;
  job.gradient_y = job.gradient_x + plane;
  job.patch_gain = job.gradient_y + plane;
  job.picture = job.patch_gain + plane;
  target->view = {patches_across(job.width),
                  patches_across(job.height),
                  job.picture,
                  job.gradient_x,
                  job.gradient_y,
                  job.patch_gain};
  return target;
}

}  // namespace

std::unique_ptr<DeviceImage> upload_image(Context& context, const Image& image) {
  auto uploaded = std::make_unique<CudaImage>(context, image.width, image.height);
  transfer_in_pieces(context, image.pixels.size(), sizeof(float), [&](Job& job, std::size_t begin, std::size_t end) {
    const std::span<float> piece = job.pinned<float>(end - begin);
    std::copy_n(&image.pixels[begin], piece.size(), piece.begin());
    job.copy_to_device(uploaded->pixels() + begin, std::as_bytes(piece));
  });
  return uploaded;
}

Image download_image(Context& context, const float* pixels, int width, int height) {
  Image image(width, height);
  transfer_in_pieces(context, image.pixels.size(), sizeof(float), [&](Job& job, std::size_t begin, std::size_t end) {
    const std::span<float> piece = job.pinned<float>(end - begin);
    job.copy_to_host(std::as_writable_bytes(piece), pixels + begin);
    job.wait();
    std::ranges::copy(piece, &image.pixels[begin]);
  });
  return image;
}

TargetPlanes download_target(Context& context, const CudaTarget& target) {
  const TargetView& view = target.view;
  const auto plane = [&](const float* values) {
    return download_image(context, values, view.stride(), kPatch * view.rows);
  };
  return {download_image(context, view.picture, pixels_across(view.columns), pixels_across(view.rows)),
          plane(view.gradient_x), plane(view.gradient_y), plane(view.patch_gain), view.floor};
}

Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(Context& context,
                                                                std::span<const TargetRecipe> recipes) {
  std::size_t count = 0;
  for (const TargetRecipe& recipe : recipes) count += recipe.levels.size();
  const auto targets = std::make_shared<std::vector<std::unique_ptr<DeviceTarget>>>();
  auto job = std::make_unique<Job>(context);
  job->hold(targets);
  StagingBuffer staging(*job, count * (2 * sizeof(Resampling) + sizeof(TargetJob) + 2 * sizeof(unsigned)), 4);
  auto* extremes = staging.add_zeros<unsigned>(2 * recipes.size());
  auto* statistics = job->scratch<float>(3 * count);
  const std::span<float> floors = job->results<float>(count);

  ResamplingStage finest;
  ResamplingStage coarser;
  std::vector<TargetJob> levels;
  for (const TargetRecipe& recipe : recipes) {
    const TargetLevel& first = recipe.levels[0];
    const auto from_stored = [&](const DeviceImage* stored, unsigned* range) -> float* {
      const auto* image = static_cast<const CudaImage*>(stored);
      return image == nullptr ? nullptr
                              : finest.add(*job, image->pixels(), image->width, recipe.part, first, recipe.blur, range);
    };
    float* values = from_stored(recipe.xray, extremes);
    float* mask = from_stored(recipe.mask, nullptr);
    for (const TargetLevel& level : recipe.levels) {
      const auto from_first = [&](float* image) {
        if (image == nullptr || &level == &first) return image;
        return coarser.add(*job, image, first.width, {0, 0, first.width, first.height}, level,
                           further_blur(recipe.blur, static_cast<float>(level.width) / static_cast<float>(first.width)),
                           nullptr);
      };
      TargetJob made{from_first(values), from_first(mask), level.width,
                     level.height,       recipe.law,       &level == &first ? extremes : nullptr,
                     level.use};
      made.statistics = statistics + 3 * levels.size();
      made.floor = &floors[levels.size()];
      targets->push_back(make_room(context, made));
      levels.push_back(made);
    }
    extremes += 2;
  }

  const Resampling* finest_jobs = staging.add_copy<Resampling>(finest.jobs);
  const Resampling* coarser_jobs = staging.add_copy<Resampling>(coarser.jobs);
  const TargetJob* level_jobs = staging.add_copy<TargetJob>(levels);
  const Extent extent{std::max(finest.extent.width, coarser.extent.width),
                      std::max(finest.extent.height, coarser.extent.height), static_cast<int>(count)};
  staging.send();
  launch_resample(job->stream(), finest_jobs, finest.extent, finest.widest_source);
  launch_attenuation(job->stream(), level_jobs, extent);
  launch_resample(job->stream(), coarser_jobs, coarser.extent, coarser.widest_source);
  launch_target_planes(job->stream(), level_jobs, extent);
  return ticket_for(std::move(job), [targets, floors] {
    for (std::size_t i = 0; i < floors.size(); ++i) static_cast<CudaTarget&>(*(*targets)[i]).view.floor = floors[i];
    return std::move(*targets);
  });
}

}  // namespace rayfit::cuda
