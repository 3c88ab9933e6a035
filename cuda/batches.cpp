#include "cuda/batches.h"

#include "cuda/job.h"
#include "cuda/pictures.h"
#include "cuda/volume.h"

namespace rayfit::cuda {
namespace {

ComparisonView view_of(const Comparison& comparison) {
  const auto* target = static_cast<const CudaTarget*>(comparison.target);
  const auto* background = static_cast<const CudaImage*>(comparison.background);
  const auto* deformation = static_cast<const CudaImage*>(comparison.deformation.nodes.get());
  return {static_cast<const CudaVolume*>(comparison.volume)->for_casting(),
          target == nullptr ? TargetView{} : target->view,
          background == nullptr ? nullptr : background->pixels(),
          comparison.floor,
          comparison.opacity,
          {deformation == nullptr ? nullptr : deformation->pixels(), comparison.deformation.size}};
}

/// A batch where kernels can get at it. It borrows the batch's tasks.
class SentBatch {
 public:
  SentBatch(Job& job, const Batch& batch, bool may_stay_on_host = true) : job_(job), tasks_(batch.tasks) {
    std::ranges::transform(batch.comparisons, std::back_inserter(views_), view_of);
    all_ = {.comparisons = views_.data(),
            .tasks = tasks_.data(),
            .count = static_cast<int>(tasks_.size()),
            .is_on_host = may_stay_on_host && views_.size() <= KernelTasks::kMostComparisons &&
                          tasks_.size() <= KernelTasks::kMostTasks,
            .comparison_count = static_cast<int>(views_.size())};
    const std::size_t bytes = views_.size() * sizeof(ComparisonView) + tasks_.size_bytes();
    if (all_.is_on_host) {
      job.context().count_to_device(bytes);
      return;
    }
    StagingBuffer staging(job, bytes, 2);
    all_.comparisons = staging.add_copy<ComparisonView>(views_);
    all_.tasks = staging.add_copy(tasks_);
    staging.send();
  }

  [[nodiscard]] const TaskList& all() const { return all_; }
  /// An empty list, to which tasks from `first` on can be added.
  [[nodiscard]] TaskList from(std::size_t first, int planes) const {
    TaskList list = all_;
    list.tasks += first;
    list.count = 0;
    list.planes = planes;
    return list;
  }

  /// As many tasks at a time as have room for their pixels in the L2 cache, with one scratch for all such runs.
  [[nodiscard]] std::vector<TaskList> runs(int planes) const {
    constexpr std::size_t kMostFloats = std::size_t{6} << 20U;
    std::vector<TaskList> runs;
    std::size_t floats = 0;
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      const auto with_task = [&](TaskList run) {
        run.width = std::max(run.width, tasks_[i].shot.width);
        run.height = std::max(run.height, tasks_[i].shot.height);
        ++run.count;
        return run;
      };
      if (runs.empty() || with_task(runs.back()).floats_each() * (runs.back().count + 1) > kMostFloats)
        runs.push_back(from(i, planes));
      runs.back() = with_task(runs.back());
      floats = std::max(floats, runs.back().floats_each() * runs.back().count);
    }
    auto* pixels = job_.scratch<float>(floats);
    for (TaskList& run : runs) run.pixels = pixels;
    return runs;
  }

  void cast(const TaskList& run, CastOptions options = {}) const {
    options.is_deformed =
        std::ranges::any_of(views_, [](const ComparisonView& view) { return view.deformation.nodes != nullptr; });
    options.has_metal = std::ranges::any_of(views_, [](const ComparisonView& view) { return view.opacity > 0; });
    launch_cast(job_.stream(), run, options, job_.context().resident_threads());
    job_.mark("ray cast");
  }

 private:
  Job& job_;
  std::span<const Task> tasks_;
  TaskList all_;
  std::vector<ComparisonView> views_;
};

template <class Result>
Ticket<std::vector<Result>> ticket_for_all(std::unique_ptr<Job> job, std::span<Result> results) {
  return ticket_for(std::move(job), [results] { return std::vector<Result>(results.begin(), results.end()); });
}

}  // namespace

template <class Result>
Ticket<std::vector<Result>> compare(Context& context, const Batch& batch, Metric metric) {
  auto job = std::make_unique<Job>(context);
  const SentBatch sent(*job, batch);
  const std::span<Result> results = job->results<Result>(batch.tasks.size());
  const Partials partials{job->scratch<float>(std::size_t{Partials::kBlocks} * kFloatsIn<Result>), job->arrivals()};
  for (const TaskList& run : sent.runs(std::is_same_v<Result, Score> ? 1 : kRayPlanes)) {
    sent.cast(run);
    Result* own = &results[run.tasks - sent.all().tasks];
    if (metric == Metric::patch_gradient) {
      launch_correlation(job->stream(), run, partials, own);
    } else {
      launch_other_metric(job->stream(), run, metric, reinterpret_cast<float*>(own));
    }
    job->mark("metric");
  }
  return ticket_for_all(std::move(job), results);
}

template Ticket<std::vector<Score>> compare(Context&, const Batch&, Metric);
template Ticket<std::vector<ScoreGradient>> compare(Context&, const Batch&, Metric);
template Ticket<std::vector<ScoreHessian>> compare(Context&, const Batch&, Metric);

Ticket<std::vector<BestShift>> scan(Context& context, const Scan& scan) {
  auto job = std::make_unique<Job>(context);
  const SentBatch sent(*job, scan.stencils, false);
  const std::span<BestShift> results = job->results<BestShift>(scan.stencils.tasks.size());
  const auto* target = static_cast<const CudaTarget*>(scan.stencils.comparisons[0].target);
  const std::vector<TaskList> runs = sent.runs(1);
  auto* scratch = job->scratch<std::byte>(runs.empty() ? 0 : scan_scratch_bytes(runs[0]));
  for (const TaskList& run : runs) {
    sent.cast(run);
    launch_scan(job->stream(), run, target->sliding_patches, scan.shifts, scan.either_sign, scratch,
                &results[run.tasks - sent.all().tasks]);
    job->mark("scan");
  }
  return ticket_for_all(std::move(job), results);
}

Ticket<std::unique_ptr<DeviceImage>> draw(Context& context, std::span<const RenderPass> passes,
                                          const DeviceImage* taken_from) {
  Batch batch;
  for (const RenderPass& pass : passes) {
    batch.tasks.push_back({pass.shot, static_cast<int>(batch.comparisons.size())});
    batch.comparisons.push_back({.volume = pass.volume, .deformation = pass.deformation, .opacity = pass.opacity});
  }
  const auto picture = std::make_shared<std::unique_ptr<CudaImage>>(
      std::make_unique<CudaImage>(context, passes[0].shot.width, passes[0].shot.height));
  auto job = std::make_unique<Job>(context);
  job->hold(picture);
  for (const RenderPass& pass : passes) job->hold(pass.deformation.nodes);
  const SentBatch sent(*job, batch);
  const CudaImage& image = **picture;
  if (taken_from != nullptr)
    RAYFIT_CUDA_CHECK(cudaMemcpyAsync(image.pixels(), static_cast<const CudaImage*>(taken_from)->pixels(),
                                      voxel_count({image.width, image.height, sizeof(float)}), cudaMemcpyDeviceToDevice,
                                      job->stream()));
  for (std::size_t i = 0; i < passes.size(); ++i) {
    TaskList pass = sent.from(i, 1);
    pass.count = 1;
    pass.width = image.width;
    pass.height = image.height;
    pass.pixels = image.pixels();
    sent.cast(pass, {.main_axis_only = passes[i].main_axis_only,
                     .add = i > 0 || taken_from != nullptr,
                     .sign = taken_from != nullptr ? -1.0F : 1.0F});
  }
  return ticket_for(std::move(job), [picture]() -> std::unique_ptr<DeviceImage> { return std::move(*picture); });
}

void cast_unread(Context& context, const Batch& batch) {
  Job job(context);
  const SentBatch sent(job, batch);
  for (const TaskList& run : sent.runs(1)) sent.cast(run);
  job.wait();
}

}  // namespace rayfit::cuda
