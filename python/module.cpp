// The private half of the Python package. rayfit/_core.pyi describes it.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "core/base/filters.h"
#include "core/base/version.h"
#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/case/export_folder.h"
#include "core/io/formats/pose_table.h"
#include "core/io/text.h"
#include "core/results/location.h"
#include "core/workflow/batch/batch_job.h"
#include "core/workflow/curves/figures.h"
#include "core/workflow/open_case.h"
#include "core/workflow/treatment/commissioning_files.h"
#include "core/workflow/treatment/motion_files.h"
#include "python/addresses.h"
#include "python/calls.h"
#include "python/tensors.h"

namespace rayfit {
namespace {

namespace nb = nanobind;

using PoseArray = nb::ndarray<const double, nb::shape<-1, 4, 4>, nb::c_contig, nb::device::cpu>;

std::vector<Mat4> matrices_of(const PoseArray& poses) {
  std::vector<Mat4> matrices(poses.shape(0));
  for (std::size_t i = 0; i < matrices.size(); ++i) matrices[i] = Mat4::Map(poses.data() + 16 * i).transpose();
  return matrices;
}

template <class Matrix>
std::vector<double> by_rows(const Matrix& matrix) {
  const auto entries = matrix.template reshaped<Eigen::RowMajor>();
  return {entries.begin(), entries.end()};
}

using Samples = nb::ndarray<nb::ro, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
/// A name, the samples, and a volume's `volume_from_voxel` or else no matrix.
using NamedArray = std::tuple<std::string, Samples, PoseArray>;

SampleType sample_type(const Samples& samples) {
  if (samples.dtype() == nb::dtype<std::uint8_t>()) return SampleType::u8;
  if (samples.dtype() == nb::dtype<std::int16_t>()) return SampleType::i16;
  if (samples.dtype() == nb::dtype<std::uint16_t>()) return SampleType::u16;
  if (samples.dtype() == nb::dtype<float>()) return SampleType::f32;
  throw nb::type_error("expected uint8, int16, uint16 or float32");
}

std::vector<Source> sources_of(const std::vector<NamedArray>& arrays) {
  std::vector<Source> sources;
  for (const auto& [name, samples, frame] : arrays) {
    Array array{samples.data(),
                sample_type(samples),
                {samples.shape(2), samples.shape(1), samples.shape(0)},
                std::nullopt,
                std::make_shared<Samples>(samples)};
    for (const Mat4& matrix : matrices_of(frame))
      array.frame = at_place(name, [&matrix] { return voxel_frame_of(matrix); });
    sources.emplace_back(name, std::move(array));
  }
  return sources;
}

/// NumPy takes the values over.
auto array_of(std::vector<float> values, std::initializer_list<std::size_t> shape) {
  auto kept = std::make_unique<std::vector<float>>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* owned) noexcept { delete static_cast<std::vector<float>*>(owned); });
  return nb::ndarray<nb::numpy, float>(kept.release()->data(), shape, owner);
}

auto image_array_of(Image image) {
  return array_of(std::move(image.pixels),
                  {static_cast<std::size_t>(image.height), static_cast<std::size_t>(image.width)});
}

/// With a `folder`, that planning system's export gives what the case lacks.
void open_case(OpenCase* self, const Path& file, const std::string& json, const std::vector<NamedArray>& arrays,
               const std::string& device, const std::optional<Path>& folder, const std::string& fraction) {
  Case input = json.empty() ? read_case(file) : decode_draft(parse_json(json), file, sources_of(arrays));

  const std::vector<std::string> choices =
      folder ? ExportFolder(*folder).complete(input, fraction) : std::vector<std::string>{};
  validate(input);
  new (self) OpenCase(std::move(input), device, choices);
}

void set_views(OpenCase& open, const Path& file, const std::string& json, const std::vector<NamedArray>& arrays) {
  open.set_views(decode_draft(parse_json(json), file, sources_of(arrays)).views);
}

auto volume_of(const OpenCase& open, std::size_t object) {
  const Volume& volume = *open.loaded().scene.objects.at(object).volume;
  const auto side = [&](int axis) { return static_cast<std::size_t>(volume.size[axis]); };
  return std::tuple(array_of(volume.voxels, {side(2), side(1), side(0)}), usual_opacity(volume));
}

/// The attenuation, the mask, the camera by rows, and how its source travels.
auto xray_of(const OpenCase& open, int index, int longest_side) {
  constexpr double kBlur = 0.5;
  const View& view = open.view(index);
  if (!view.image) throw InputError(fmt::format("view {} has no image", index));
  if (view.camera_kind == CameraKind::unknown) require_exact_cameras({&view, 1}, "an X-ray's matrix");
  const Camera camera = camera_within(view.camera, longest_side);
  const auto resized = [&](const Image& image) { return resample(image, camera.width(), camera.height(), kBlur); };
  Image attenuation;
  Image shares(camera.width(), camera.height(), 1);
  {
    const WithoutGil released;
    attenuation = to_attenuation(resized(*view.image), view.intensity);
    if (view.mask) {
      Image mask = *view.mask;
      for (float& pixel : mask.pixels) pixel = pixel != 0 ? 1 : 0;
      shares = resized(mask);
    }
  }
  return std::tuple(image_array_of(std::move(attenuation)), image_array_of(std::move(shares)),
                    by_rows(camera.projection()), std::string(name_of(camera.travel())));
}

auto render(OpenCase& open, int view, const PoseArray& poses) {
  return image_array_of(interruptibly([&](const std::stop_token&) { return open.render(view, matrices_of(poses)); }));
}

auto render_labels(OpenCase& open, int view, const PoseArray& poses, const std::string& measure) {
  const std::vector<Image> images = interruptibly([&](const std::stop_token&) {
    return open.render_labels(view, matrices_of(poses), chosen<Measure>("labels", measure));
  });
  std::vector<float> all;
  all.reserve(images.size() * images[0].pixels.size());
  for (const Image& image : images) all.insert(all.end(), image.pixels.begin(), image.pixels.end());
  return array_of(std::move(all), {images.size(), static_cast<std::size_t>(images[0].height),
                                   static_cast<std::size_t>(images[0].width)});
}

/// Each one's object, value and name.
auto labels_of(const OpenCase& open) {
  std::vector<std::tuple<std::size_t, int, std::string>> labels;
  for (const auto& [object, label] : label_channels(open.loaded()))
    labels.emplace_back(object, label.value, label.name);
  return labels;
}

std::vector<double> score(OpenCase& open, const PoseArray& poses, int object, int level, const std::string& settings) {
  return interruptibly([&](const std::stop_token& stop) {
    return open.score(parse_json(settings), object, matrices_of(poses), level, stop);
  });
}

/// The result file's text, and what there is to say of the files.
auto run(OpenCase& open, const PoseArray& initial, const std::string& settings, const std::vector<std::string>& objects,
         bool stays_near, const Exports& exports, const nb::callable& progress) {
  const auto report = [&](const Step& step) {
    const nb::gil_scoped_acquire held;
    progress(open.loaded().scene.objects[step.object].name, step.stage, step.score,
             by_rows(step.world_from_volume.matrix()));
  };
  return interruptibly([&](const std::stop_token& stop) {
    const Registered done = open.run(parse_json(settings), {.initial = matrices_of(initial),
                                                            .objects = objects,
                                                            .stays_near = stays_near,
                                                            .exports = exports,
                                                            .control = {stop, report}});
    return std::tuple(format_json(result_json(done.result(), ".")), told_of(done.notices));
  });
}

template <class Matrix>
std::vector<double> joined(const std::vector<Matrix>& matrices) {
  std::vector<double> all;
  for (const Matrix& matrix : matrices) std::ranges::copy(by_rows(matrix), std::back_inserter(all));
  return all;
}

/// For each frame and object: the verdict, the pose by rows, the reasons' codes, the score, the two half-widths,
/// and any projections and points. A lost object's pose is empty.
auto answer_of(const OpenCase::Tracked& done) {
  using Numbers = std::vector<double>;
  std::vector<std::tuple<std::string, Numbers, std::vector<std::string>, double, double, double, Numbers, Numbers>>
      points;
  for (const TrackFrame& frame : done.frames) {
    for (const TrackPoint& point : frame) {
      const std::optional<Rigid> seen = point.seen();
      points.emplace_back(name_of(point.verdict), seen ? by_rows(seen->matrix()) : std::vector<double>{},
                          reason_codes_of(point), point.score, point.uncertainty_mm, point.uncertainty_degrees,
                          joined(point.projections), joined(point.points));
    }
  }
  using Words = std::vector<std::string>;
  std::vector<std::tuple<Words, Numbers, Words>> curves;
  for (const Column& column : columns_of(done.curves, done.frames.size()))
    curves.emplace_back(Words{column.key, column.of, column.name, column.unit}, column.values, column.verdicts);
  return std::tuple(points, curves, told_of(done.warnings));
}

auto track_frames(OpenCase& open, const TrackRequest& request, std::optional<int> first, std::optional<int> last,
                  const std::string& settings, const nb::callable& progress) {
  const auto on_frame = [&](int frame, const std::string& error) {
    const nb::gil_scoped_acquire held;
    progress(frame, printable(error));
  };
  return interruptibly([&](const std::stop_token& stop) {
    return answer_of(open.track(parse_json(settings), {first, last}, request, {stop, on_frame}));
  });
}

auto import_frames(OpenCase& open, const TrackRequest& request, std::optional<int> first, std::optional<int> last,
                   const Path& poses) {
  return interruptibly([&](const std::stop_token& stop) {
    return answer_of(open.import_track(poses, {first, last}, request, stop));
  });
}

auto plot(const std::vector<Path>& trials, const std::vector<std::string>& curves, const std::string& against,
          const std::vector<std::string>& labels, const Path& output) {
  const WithoutGil released;
  return told_of(run_figure_job({trials, curves, against, labels, output}));
}

auto open_stream(OpenCase& open, const std::string& settings, const std::optional<Path>& folder,
                 const std::string& reference, std::optional<double> mm, std::optional<double> degrees, bool is_live) {
  return open.open_stream(parse_json(settings), {folder.value_or(Path()), {reference, mm, degrees}, is_live});
}

/// Each image is a file, or the name of one of the arrays.
void put_frame(Stream& stream, double time, const std::vector<Path>& images, const std::vector<NamedArray>& arrays,
               const std::vector<std::array<double, 12>>& projections) {
  const std::vector<Source> in_memory = sources_of(arrays);
  std::vector<Source> sources;
  for (const Path& image : images) {
    const auto array = std::ranges::find(in_memory, image, &Source::path);
    sources.push_back(array == in_memory.end() ? Source(image) : *array);
  }
  std::vector<Mat34> matrices;
  for (const std::array<double, 12>& rows : projections)
    matrices.emplace_back(Eigen::Matrix<double, 3, 4, Eigen::RowMajor>(rows.data()));
  stream.put(read_stream_frame(time, sources, matrices));
}

/// Its text and its warnings. The text is empty once the stream is closed.
auto next_answer(Stream& stream) {
  return interruptibly([&](const std::stop_token& stop) {
    const std::optional<Answer> answer = stream.next(stop);
    return std::tuple(answer ? format_json(answer_json(*answer, stream.input())) : "",
                      told_of(answer ? answer->findings.warnings : Warnings()));
  });
}

std::string locate_clicks(const std::string& result, const Path& file,
                          const std::vector<std::tuple<int, double, double>>& clicks, int object, double click_error) {
  static InputHashes hashes;
  LocationRequest request{{}, object, click_error};
  for (const auto& [view, column, row] : clicks) request.clicks.push_back({view, {column, row}});
  return format_json(locate(result.empty() ? read_json(file) : parse_json(result), file, request, hashes));
}

Case common_case(const std::string& json) {
  return decode_draft(parse_json(json), std::filesystem::absolute("the keys"));
}

/// The text of motion.json, and the warnings.
auto follow_motion(const Path& source, const std::string& fraction, const std::string& common,
                   const std::optional<Path>& folder, bool writes_pdf, bool identifies, const std::string& device) {
  return interruptibly([&](const std::stop_token& stop) {
    const TargetMotion motion =
        run_motion_job({source, fraction, common_case(common), folder.value_or(Path()), writes_pdf, identifies, stop},
                       engine_on_demand(device));
    return std::tuple(format_json(motion_json(motion)), told_of(motion.findings.warnings));
  });
}

/// The paths are the phantom's, the table's, the ball's and the output's. Returns the text of commissioning.json, and
/// the warnings.
auto commission(const std::array<std::optional<Path>, 4>& paths, double ball_mm, bool is_stereotactic,
                const std::string& common, bool writes_pdf, const std::string& device) {
  const auto path = [&](int i) { return paths.at(i).value_or(Path()); };
  return interruptibly([&](const std::stop_token& stop) {
    const Commissioning done = run_commissioning_job(
        {path(0), path(1), path(2), ball_mm, is_stereotactic, common_case(common), path(3), writes_pdf, stop},
        engine_on_demand(device));
    return std::tuple(format_json(commissioning_json(done)), told_of(done.findings.warnings));
  });
}

/// Each case's name, status, message and error's code, and the warnings.
auto batch(const std::vector<Path>& sources, const Path& folder, const std::string& settings, bool reports,
           const std::string& shard, const std::string& device, const std::string& common, bool writes_pdf, bool labels,
           const nb::callable& progress) {
  const auto row_of = [](const CaseStatus& item) {
    return std::tuple(name_as_text(item.name), item.status, printable(item.message), item.error_code());
  };
  return interruptibly([&](const std::stop_token& stop) {
    Warnings warnings;
    BatchRequest request{.sources = sources,
                         .folder = folder,
                         .settings = parse_json(settings),
                         .shard = Shard::parse(shard),
                         .reports = reports,
                         .stop = stop,
                         .common = common_case(common),
                         .writes_pdf = writes_pdf,
                         .labels = labels};
    request.on_warnings = [&](const Warnings& more) { warnings.insert(warnings.end(), more.begin(), more.end()); };
    request.on_case = [&](const CaseStatus& item, bool /*reused*/, std::size_t /*cases*/) {
      const nb::gil_scoped_acquire held;
      progress(row_of(item));
    };
    std::vector<decltype(row_of({}))> rows;
    std::ranges::transform(run_batch_job(request, engine_on_demand(device)).statuses, std::back_inserter(rows), row_of);
    return std::tuple(rows, told_of(warnings));
  });
}

void raise_input_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    // A file's name may hold bytes that Python cannot take for UTF-8.
    const nb::object raised =
        nb::handle(static_cast<PyObject*>(type))(printable(remedies_in_keys().worded(diagnostic_of(error))));
    raised.attr("code") = error.code();
    PyErr_SetObject(static_cast<PyObject*>(type), raised.ptr());
  }
}

}  // namespace
}  // namespace rayfit

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's macro
NB_MODULE(_core, module) {
  using namespace rayfit;
  module.attr("version") = kVersion;
  module.attr("array_prefix") = std::string(Source::kArrayPrefix);
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  input_error.attr("__doc__") =
      "A bad file, option or request. The message names the file and the cause; `code` says what kind it is.";
  input_error.attr("code") = name_of(Code::bad_input);
  nb::register_exception_translator(&raise_input_error, input_error.ptr());
  watch_running_calls();

  module.def("locate", &locate_clicks);
  module.def("batch", &batch);
  module.def("motion", &follow_motion, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("commission", &commission);
  module.def("plot", &plot);
  module.def("remedy_of_reason", [](const std::string& code) {
    const std::optional<ReasonCode> known = from_name<ReasonCode>(code);
    return known ? remedies_in_keys().remedy(*known) : "";
  });
  bind_tensor_device(module);
  bind_training(module);

  nb::class_<Exports>(module, "Exports")
      .def(nb::init<>())
      .def_rw("output", &Exports::result)
      .def_rw("report", &Exports::report)
      .def_rw("overlay", &Exports::overlay_folder)
      .def_rw("export", &Exports::poses)
      .def_rw("bend_field", &Exports::displacement_field)
      .def_rw("bent_volume", &Exports::deformed_volume)
      .def_rw("metric_images", &Exports::metric_folder)
      .def_rw("labels", &Exports::label_folder)
      .def_rw("identify", &Exports::identifies)
      .def_rw("with_doubtful", &Exports::with_doubtful);
  nb::class_<TrackRequest>(module, "TrackRequest")
      .def(
          "__init__",
          [](TrackRequest* self, const std::optional<Path>& folder, const std::vector<std::string>& objects,
             double smooth, std::optional<double> cutoff_hz, bool trusted_only, bool with_doubtful,
             const std::optional<Path>& movie, const std::vector<int>& maps) {
            new (self) TrackRequest{folder.value_or(Path()),
                                    {smooth, cutoff_hz, trusted_only, with_doubtful, movie.value_or(Path()), maps},
                                    objects};
          },
          nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  const nb::call_guard<WithoutGil> released;
  nb::class_<Stream>(module, "Stream")
      .def("put", &put_frame, released)
      .def("close", &Stream::close)
      .def("next", &next_answer);
  nb::class_<OpenCase>(module, "OpenCase")
      .def("__init__", &open_case, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), released)
      .def("set_views", &set_views, released)
      .def("choices", &OpenCase::choices)
      .def("volume", &volume_of)
      .def("xray", &xray_of)
      .def("device", [](const OpenCase& open) { return open.device().name(); })
      .def("info", [](const OpenCase& open) { return format_json(info_json(open.loaded())); })
      .def("warnings", [](const OpenCase& open) { return told_of(open.loaded().warnings); })
      .def("render", &render)
      .def("render_labels", &render_labels)
      .def("labels", &labels_of)
      .def("regions",
           [](const OpenCase& open, std::size_t object) { return regions_of(*label_map_of(open.loaded(), object)); })
      .def("hashes", &OpenCase::hashes)
      .def("has_fitted_cameras", &OpenCase::has_fitted_views)
      .def("score", &score)
      .def("run", &run)
      .def("stream", &open_stream, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg(), nb::keep_alive<0, 1>(), released)
      .def("track", &track_frames, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg())
      .def("import_track", &import_frames, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}
