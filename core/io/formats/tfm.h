#pragma once

#include <string>
#include <string_view>

#include "core/geometry/rigid.h"

// ITK's text transforms. They take fixed points to moving ones, so a file holds the inverse of `world_from_volume`.
namespace rayfit {

Rigid parse_tfm(std::string_view text);
/// One of those, or else the 16 numbers of the 4x4 matrix itself, by rows.
Rigid parse_tfm_or_matrix(std::string_view text);
std::string format_tfm(const Rigid& world_from_volume);

}  // namespace rayfit
