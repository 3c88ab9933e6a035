#pragma once

#include <nanobind/nanobind.h>

namespace rayfit {

/// The private half of rayfit.torch.
void bind_tensor_device(nanobind::module_& module);

}  // namespace rayfit
