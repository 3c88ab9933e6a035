#pragma once

#include <map>

#include "core/io/pixels/stack.h"

namespace rayfit {

/// The header of a MetaImage or NRRD file, for what ITK leaves out: it fills a cut MetaImage with zeros, spends memory
/// on any size that a header claims, and passes over units and some frames.
class TextHeader {
 public:
  explicit TextHeader(Path file);

  /// The header's own file if the data follows it.
  [[nodiscard]] Path data_file() const;

  /// In LPS mm, given what ITK made of it. None if the header gives no spacing.
  [[nodiscard]] std::optional<VoxelFrame> frame(VoxelFrame as_itk_has_it, Warnings& warnings) const;
  [[nodiscard]] Rescale rescale() const;

  /// The value of one of an NRRD's free pairs; empty if it is absent.
  [[nodiscard]] std::string pair(const std::string& key) const { return (*this)[":=" + key]; }

  /// Refuses a file that cannot hold this many bytes of pixels. Returns where they are if they are uncompressed.
  [[nodiscard]] std::optional<RawPlanes> locate(std::size_t expected_bytes, SampleType type) const;

 private:
  /// By key in lower case. Empty if it is absent.
  [[nodiscard]] std::string operator[](const std::string& key) const;
  [[nodiscard]] bool is_set(const std::string& key) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& key) const;
  [[nodiscard]] std::optional<std::array<double, 3>> millimetres_per_unit() const;
  void place_in_nrrd_space(VoxelFrame& frame, Warnings& warnings) const;
  void warn_of_unused_geometry(Warnings& warnings) const;

  Path file_;
  std::map<std::string, std::string> values_;
  std::size_t end_ = 0;
  bool is_nrrd_ = false;
};

}  // namespace rayfit
