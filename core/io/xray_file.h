#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "core/base/image.h"
#include "core/geometry/rigid.h"
#include "core/image/intensity.h"
#include "core/io/dicom/dicom_file.h"
#include "core/io/pixels/tiff.h"
#include "core/io/pixels/video.h"
#include "core/io/source.h"

namespace rayfit {

/// One X-ray, with its values as a viewer would show them: MONOCHROME1 is undone.
struct Xray {
  Image image;
  Image shutter;                     ///< 0 where a shutter hides the image; empty if there is none
  std::optional<Polarity> polarity;  ///< as the header has them
  std::optional<bool> log;
  std::vector<std::string> assumptions;
  bool is_scout = false;  ///< then its polarity is certain
};

/// A file or an array of one X-ray or several. Frames are read only when asked for, unless the file compresses them all
/// together.
class XrayFile {
 public:
  explicit XrayFile(const Source& source);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] int frames() const;
  Xray read(int frame);
  /// For a mask: the numbers in the file, whichever way a viewer would show them.
  Image read_stored(int frame);
  /// Whether several threads may use it at once.
  [[nodiscard]] bool is_shareable() const {
    return std::holds_alternative<Stack>(content_) || std::holds_alternative<Array>(content_) || video() != nullptr;
  }

  /// Null for other formats.
  [[nodiscard]] const DicomFile* dicom() const { return std::get_if<DicomFile>(&content_); }
  [[nodiscard]] const VideoFile* video() const {
    const auto* owner = std::get_if<std::unique_ptr<VideoFile>>(&content_);
    return owner == nullptr ? nullptr : owner->get();
  }
  /// Of each frame, from the first; empty if the file does not say.
  [[nodiscard]] std::vector<double> seconds() const;
  /// The physical frame that a MetaImage, NRRD or NIfTI file gives its pixels.
  [[nodiscard]] std::optional<VoxelFrame> physical_frame() const;
  /// What was assumed of that frame. It matters only to those who use the frame.
  [[nodiscard]] const Warnings& frame_warnings() const { return frame_warnings_; }
  /// The size of a pixel as ITK has it for a PNG or JPEG.
  [[nodiscard]] Vec2 print_spacing() const;

 private:
  Path path_;
  Warnings frame_warnings_;
  std::variant<Stack, Array, DicomFile, TiffFile, std::unique_ptr<VideoFile>> content_;
};

}  // namespace rayfit
