#pragma once

#include <nanobind/nanobind.h>

#include "core/image/label_map.h"

namespace rayfit {

/// The private half of rayfit.torch.
void bind_tensor_device(nanobind::module_& module);

void bind_training(nanobind::module_& module);

/// A map as Python keeps and pickles it: the voxels' regions, the regions' labels, and each label's value and name.
using NamedValues = std::vector<std::pair<int, std::string>>;
using Regions = std::tuple<nanobind::bytes, std::vector<std::vector<int>>, NamedValues, NamedValues>;
Regions regions_of(const LabelMap& map);

}  // namespace rayfit
