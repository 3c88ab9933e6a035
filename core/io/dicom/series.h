#pragma once

#include <string>
#include <vector>

#include "core/geometry/rigid.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

struct Slice {
  std::shared_ptr<const DicomFile> file;
  int frame = 0;
  Vec3 position;
};

/// Slices that make one volume: one series and acquisition, all of one size and orientation.
struct Series {
  std::string id;  ///< what a user gives to choose it: the series number, with more if that is not enough
  std::string uid;
  std::string description;
  int columns = 0;
  int rows = 0;
  Vec3 column_step;
  Vec3 row_step;
  std::vector<Slice> slices;  ///< along the normal
  Warnings warnings;          ///< of what was assumed in putting it together

  [[nodiscard]] Vec3 normal() const { return column_step.cross(row_step).normalized(); }
};

/// The volumes in a folder and its subfolders, or in one multi-frame file. Localizers and other files are passed over.
std::vector<Series> find_series(const Path& path);

/// The one that `wanted` names by id, UID or description, or the only one. The refusal lists them all.
const Series& choose_series(const Path& path, const std::vector<Series>& all, const std::string& wanted);

}  // namespace rayfit
