// The private half of the Python package. rayfit/_core.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <future>

#include "core/base/version.h"
#include "core/io/output.h"
#include "core/io/results/result_json.h"
#include "core/studies/open_case.h"
#include "core/studies/track_outputs.h"
#include "core/tracking/tracker.h"

namespace rayfit {
namespace {

namespace nb = nanobind;

using PoseArray = nb::ndarray<const double, nb::shape<-1, 4, 4>, nb::c_contig, nb::device::cpu>;

std::vector<Eigen::Matrix4d> matrices_of(const PoseArray& poses) {
  std::vector<Eigen::Matrix4d> matrices(poses.shape(0));
  for (std::size_t i = 0; i < matrices.size(); ++i)
    matrices[i] = Eigen::Matrix4d::Map(poses.data() + 16 * i).transpose();
  return matrices;
}

/// Runs `work` on another thread, while this one waits without the GIL and looks out for Ctrl-C.
template <class Work>
auto interruptibly(const Work& work) {
  const std::stop_source source;
  auto running = std::async(std::launch::async, work, source.get_token());
  const auto is_done = [&] {
    const nb::gil_scoped_release released;
    return running.wait_for(std::chrono::milliseconds(30)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    source.request_stop();
    while (!is_done()) continue;
    throw nb::python_error();
  }
  return running.get();
}

auto render(OpenCase& open, int view, const PoseArray& poses) {
  auto image = std::make_unique<Image>(
      interruptibly([&](const std::stop_token&) { return open.render(view, matrices_of(poses)); }));
  const nb::capsule owner(image.get(), [](void* owned) noexcept { delete static_cast<Image*>(owned); });
  Image& owned = *image.release();
  return nb::ndarray<nb::numpy, float>(
      owned.pixels.data(), {static_cast<std::size_t>(owned.height), static_cast<std::size_t>(owned.width)}, owner);
}

std::vector<double> score(OpenCase& open, const PoseArray& poses, std::size_t object, int level,
                          const std::string& settings) {
  return interruptibly([&](const std::stop_token& stop) {
    return open.engine().score(open.loaded().scene, open.input().with_settings(parse_json(settings)).settings(), object,
                               OpenCase::rigid_poses(matrices_of(poses)), level, stop);
  });
}

std::string run(OpenCase& open, const PoseArray& starts, const std::string& settings, const nb::callable& progress) {
  return interruptibly([&](const std::stop_token& stop) {
    const auto report = [&](const Step& step) {
      const Eigen::Matrix4d by_rows = step.world_from_volume.matrix().transpose();
      const nb::gil_scoped_acquire held;
      progress(open.loaded().scene.objects[step.object].name, step.stage, step.score,
               std::vector(by_rows.data(), by_rows.data() + 16));
    };
    return open.run(parse_json(settings), matrices_of(starts), {stop, report}, ".").second;
  });
}

void track(OpenCase& open, const Path& folder, const std::string& settings, const nb::callable& progress) {
  interruptibly([&](const std::stop_token& stop) {
    const Case input = open.input().with_settings(parse_json(settings));
    const TrackOutputs outputs(input, folder, 0);
    check_outputs(outputs.files(), input.input_files());
    const LoadedCase loaded = load_case(input, 0);
    const CaseFrames frames(input, loaded);
    const Schedule schedule = schedule_of(input, loaded, frames.frames());
    Journal journal = open_checkpoint(input, folder);
    const auto on_frame = [&](int frame, const std::string& error) {
      const nb::gil_scoped_acquire held;
      progress(frame, error);
    };
    rayfit::track(schedule, frames, journal, [&]() -> Engine& { return open.engine(); }, {stop, on_frame});
    outputs.write(schedule, journal, loaded);
  });
}

}  // namespace
}  // namespace rayfit

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro
NB_MODULE(_core, module) {
  using namespace rayfit;
  module.attr("version") = kVersion;
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  nb::class_<OpenCase>(module, "OpenCase")
      .def(
          "__init__",
          [](OpenCase* self, const Path& file, const std::string& json, const std::string& device) {
            new (self) OpenCase(json.empty() ? Case::read(file) : Case(parse_json(json), file), device);
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("device", [](OpenCase& open) { return open.engine().device().name(); })
      .def("info", [](const OpenCase& open) { return format_json(info_json(open.loaded())); })
      .def("render", &render)
      .def("score", &score)
      .def("run", &run)
      .def("track", &track);
}
