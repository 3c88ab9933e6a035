#include "core/io/pixels/format.h"

#include "core/io/pixels/itk_reader.h"
#include "core/io/pixels/jpeg_reader.h"
#include "core/io/pixels/nifti.h"
#include "core/io/pixels/png_reader.h"
#include "core/io/pixels/tiff.h"

namespace rayfit {

PixelFormat pixel_format_of(const Path& file) {
  using namespace std::string_view_literals;
  const std::string head = read_head(file, 132);
  const std::string extension = extension_of(file);
  if (head.size() == 132 && head.ends_with("DICM")) return PixelFormat::dicom;
  if (head.starts_with("\x89PNG")) return PixelFormat::png;
  if (head.starts_with("\xFF\xD8\xFF")) return PixelFormat::jpeg;
  if (head.starts_with("NRRD")) return PixelFormat::nrrd;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (head.starts_with(signature)) return PixelFormat::tiff;
  }
  for (const char* video : {".avi", ".mp4", ".mov", ".cine"}) {
    if (extension == video) return PixelFormat::video;
  }
  if (extension == ".nii" || extension == ".nii.gz") return PixelFormat::nifti;
  if (extension == ".mha" || extension == ".mhd") return PixelFormat::meta_image;
  // Old DICOM files have no preamble, and start with an element of group 2 or 8.
  const bool bare = head.size() > 3 && (head[0] == 2 || head[0] == 8) && head[1] == 0 && head[3] == 0;
  return bare || extension == ".dcm" || extension == ".ima" ? PixelFormat::dicom : PixelFormat::unknown;
}

Stack read_stack(const Path& file, PixelFormat format, const StackRequest& request, Warnings& warnings) {
  switch (format) {
    case PixelFormat::tiff:
      return TiffFile(file).read_volume();
    case PixelFormat::nifti:
      return read_nifti(file, request, warnings);
    case PixelFormat::meta_image:
      return read_with_itk(file, ItkFormat::meta_image, request, warnings);
    case PixelFormat::nrrd:
      return read_with_itk(file, ItkFormat::nrrd, request, warnings);
    case PixelFormat::png:
      return read_png(file);
    case PixelFormat::jpeg:
      return read_jpeg(file);
    case PixelFormat::video:
      refuse(Code::video_as_image, file, "this is a video");
    default:
      refuse(file,
             "its format is not supported or not recognised; expected DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG or "
             "JPEG, or a video as AVI, MP4, QuickTime or cine");
  }
}

}  // namespace rayfit
