#pragma once

#include "core/image/volume.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// The named regions of an RT Structure Set or a DICOM Segmentation.
class StructureFile {
 public:
  struct Entry {
    std::string name;
    std::string number;
    std::string frame_of_reference;
    bool is_target = false;  ///< a PTV, CTV or GTV
    bool is_marker = false;
  };

  explicit StructureFile(Path file);

  [[nodiscard]] const DicomFile& file() const { return file_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// By its exact name, or else whatever its case. The refusal lists all names.
  [[nodiscard]] const Entry& find(const std::string& name) const;

  /// 1 inside. Contours are filled on the CT's grid. It has no voxels if the structure is empty there.
  [[nodiscard]] Volume mask(const Entry& entry, const SliceGrid& ct, Warnings& warnings) const;

  /// The middle of each of its points and separate parts, if none is larger than an implanted marker.
  [[nodiscard]] std::vector<Vec3> small_parts(const Entry& entry, const SliceGrid& ct) const;

 private:
  [[nodiscard]] Volume mask_of_segment(const Entry& entry, const SliceGrid& ct) const;

  DicomFile file_;
  bool is_segmentation_;
  std::vector<Entry> entries_;
};

/// Whether it is a DICOM Segmentation.
bool is_segmentation(const Path& file);

}  // namespace rayfit
