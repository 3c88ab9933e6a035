#include "core/io/pixels/format.h"

#include "core/io/pixels/itk_reader.h"
#include "core/io/pixels/nifti.h"
#include "core/io/pixels/payload.h"
#include "core/io/pixels/png_reader.h"
#include "core/io/pixels/tiff.h"

namespace rayfit {
namespace {

Stack read_tiff_stack(const Path& file) {
  TiffFile tiff(file);
  Stack stack;
  for (int page = 0; page < tiff.pages(); ++page) {
    const Image image = tiff.read(page);
    if (page == 0) {
      stack.size = {image.width, image.height, tiff.pages()};
      stack.values.reserve(checked_count(file, image.width, image.height, tiff.pages()));
    }
    if (image.width != stack.size[0] || image.height != stack.size[1])
      refuse(file, "page {} has another size than the first", page);
    stack.values.insert(stack.values.end(), image.pixels.begin(), image.pixels.end());
  }
  return stack;
}

}  // namespace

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
  if (extension == ".nii" || extension == ".nii.gz") return PixelFormat::nifti;
  if (extension == ".mha" || extension == ".mhd") return PixelFormat::meta_image;
  // Old DICOM files have no preamble, and start with an element of group 2 or 8.
  const bool bare = head.size() > 3 && (head[0] == 2 || head[0] == 8) && head[1] == 0 && head[3] == 0;
  return bare || extension == ".dcm" || extension == ".ima" ? PixelFormat::dicom : PixelFormat::unknown;
}

Stack read_stack(const Path& file, PixelFormat format, Warnings& warnings) {
  switch (format) {
    case PixelFormat::tiff:
      return read_tiff_stack(file);
    case PixelFormat::nifti:
      return read_nifti(file, warnings);
    case PixelFormat::meta_image:
      return read_with_itk(file, ItkFormat::meta_image);
    case PixelFormat::nrrd:
      return read_with_itk(file, ItkFormat::nrrd);
    case PixelFormat::png:
      return read_png(file);
    case PixelFormat::jpeg:
      return read_with_itk(file, ItkFormat::jpeg);
    default:
      refuse(file,
             "the file is damaged or of an unknown format; expected DICOM, NIfTI, NRRD, MetaImage, TIFF, PNG or JPEG");
  }
}

std::vector<Path> files_behind(const Path& path) {
  std::error_code error;
  if (is_directory(path, error)) return list_files(path, true);
  const std::string extension = extension_of(path);
  if (extension != ".mhd" && extension != ".nhdr") return {path};
  return {path, read_text_header(path).data_file};
}

}  // namespace rayfit
