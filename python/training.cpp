// Physics and training sets, for rayfit.torch.

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "core/io/text.h"
#include "core/workflow/dataset/image_maker.h"
#include "python/addresses.h"
#include "python/calls.h"
#include "python/tensors.h"

namespace rayfit {
namespace {

namespace nb = nanobind;

/// kVp, filter, photons, scatter, blur, and the collimator's four sides.
using ExposureRow = std::array<double, 9>;

std::size_t exposure_bytes(const BatchShape& shape) {
  return shape[0] * (sizeof(Beam) + sizeof(float) * Exposures{.width = shape[2], .height = shape[1]}.scratch_floats());
}

void expose(TensorDevice& device, const std::array<Items, kMatters>& paths, const std::vector<ExposureRow>& rows,
            std::uint64_t seed, const BatchShape& shape, Address images, Address workspace, Address stream) {
  std::vector<Beam> beams;
  for (const ExposureRow& row : rows) {
    beams.push_back(make_beam({row[2], row[3], row[4], 0, row[0], row[1], {row[5], row[6], row[7], row[8]}}, shape[2],
                              shape[1], scrambled(scrambled(0, seed), beams.size())));
  }
  const std::size_t bytes = std::span(beams).size_bytes();
  device.copy(at<void>(workspace), beams.data(), bytes, at<void>(stream));
  Exposures batch{at<Beam>(workspace), {}, shape[0], shape[2], shape[1], at(workspace + bytes), at(images)};
  std::ranges::transform(paths, batch.paths.begin(), strided);
  device.expose(batch, at<void>(stream));
}

using SubjectPaths = std::tuple<Path, std::optional<Path>, std::optional<Path>>;

DatasetRecipe recipe_of(const std::vector<SubjectPaths>& subjects, const std::vector<Path>& tools,
                        const std::string& material, int pixels, int seed,
                        const std::map<std::string, std::vector<double>>& ranges) {
  DatasetRecipe recipe{{}, tools, material, pixels, seed};
  for (const auto& [volume, segmentation, points] : subjects) recipe.subjects.push_back({volume, segmentation, points});
  std::vector<std::string> keys;
  for (const VariedKey& varied : kVariedKeys) keys.emplace_back(varied.key);
  for (const auto& [key, range] : ranges) {
    const auto found = std::ranges::find(keys, key);
    if (found == keys.end()) throw InputError(fmt::format("unknown range \"{}\"; {}", key, suggestion_for(key, keys)));
    recipe.ranges.at(found - keys.begin()) = range;
  }
  recipe.validate();
  return recipe;
}

auto subjects_in(const Path& table) {
  Warnings warnings;
  std::vector<SubjectPaths> all;
  const auto path_of = [](const std::optional<Source>& source) {
    return source ? std::optional(source->path()) : std::nullopt;
  };
  for (const DatasetSubject& subject : read_subjects(table, warnings))
    all.emplace_back(subject.volume.path(), path_of(subject.segmentation), path_of(subject.points));
  return std::tuple(all, told_of(warnings));
}

std::map<Path, std::string> hashes_of(const DatasetRecipe& recipe) {
  std::map<Path, std::string> all;
  for (const DatasetSubject& subject : recipe.subjects) {
    subject.require_files();
    const std::vector<Source> sources = subject.sources();
    const std::vector<std::string> hashes = subject.hashes();
    for (std::size_t i = 0; i < sources.size(); ++i) all[sources[i].path()] = hashes[i];
  }
  for (const Path& tool : recipe.tools) all[tool] = hash_files({tool});
  return all;
}

/// With all of its CTs on the device.
struct OpenDataset {
  OpenDataset(const DatasetRecipe& recipe, TensorDevice& device) : maker(recipe, device, warnings) {
    std::vector<int> all(recipe.subjects.size());
    std::iota(all.begin(), all.end(), 0);
    maker.load(all, warnings);
  }
  OpenDataset(const OpenDataset&) = delete;
  OpenDataset& operator=(const OpenDataset&) = delete;

  Warnings warnings;
  ImageMaker maker;
};

/// For each image: its camera and its pose by rows, and each landmark's column, row and visibility.
std::vector<double> draw(OpenDataset& dataset, const std::vector<int>& indices, Address images, Address masks,
                         Address stream) {
  std::vector<double> numbers;
  const auto add = [&](const auto& matrix) {
    for (const double entry : matrix.template reshaped<Eigen::RowMajor>()) numbers.push_back(entry);
  };
  for (const TrainingImage& image :
       dataset.maker.draw(indices, at(images), at<std::uint8_t>(masks), at<void>(stream))) {
    add(image.camera.projection());
    add(image.world_from_volume.matrix());
    for (const Keypoint& point : image.landmarks)
      add(Vec3(point.pixel.x(), point.pixel.y(), static_cast<int>(point.visibility)));
  }
  return numbers;
}

}  // namespace

void bind_training(nb::module_& module) {
  const nb::call_guard<WithoutGil> released;
  module.def("exposure_bytes", &exposure_bytes);
  module.def("expose", &expose, released);
  module.def("subjects_in", &subjects_in);
  nb::class_<DatasetRecipe>(module, "DatasetRecipe").def("hashes", &hashes_of, released);
  module.def("dataset_recipe", &recipe_of);
  nb::class_<OpenDataset>(module, "OpenDataset")
      .def(nb::init<const DatasetRecipe&, TensorDevice&>(), nb::keep_alive<1, 3>(), released)
      .def("warnings", [](const OpenDataset& dataset) { return told_of(dataset.warnings); })
      .def("landmarks", [](const OpenDataset& dataset) { return dataset.maker.landmarks(); })
      .def("labels",
           [](const OpenDataset& dataset) {
             std::vector<std::pair<int, std::string>> labels;
             for (const Label& label : dataset.maker.labels()) labels.emplace_back(label.value, label.name);
             return labels;
           })
      .def("draw", &draw, released);
}

}  // namespace rayfit
