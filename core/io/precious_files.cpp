#include "core/io/precious_files.h"

#include "core/io/formats/slicer_bundle.h"
#include "core/io/output.h"
#include "core/io/pixels/format.h"

namespace rayfit {
namespace {

using namespace std::string_view_literals;

bool is_picture(const Path& file) {
  const PixelFormat format = pixel_format_of(file);
  return format == PixelFormat::png || format == PixelFormat::jpeg || format == PixelFormat::tiff;
}

/// Null if it may be replaced.
const char* precious_kind(const Path& file) {
  // Autoscoper's format has no room for a mark, so the table of the same name speaks for it.
  const Path table = extension_of(file) == ".tra" ? Path(file).replace_extension(".csv") : file;
  if (looks_like_a_case(file)) return "a case";
  if (bears_mark(file, "\0DICM"sv) && !bears_mark(file, "rayfit 2D/3D match"))
    return "a DICOM file that rayfit did not write";
  if (is_picture(file)) return "a picture";
  if (bears_mark(table, "rayfit_poses,time_s") || bears_mark(file, "rayfit_joints")) return "a track's table";
  if (bears_mark(file, "rayfit_track_record")) return "a track's record";
  if (bears_mark(file, "rayfit_summary") || bears_mark(file, "rayfit_trials") || bears_mark(file, "rayfit_capture"))
    return "a study's table";
  if (bears_mark(file, "PK\3\4") && !bears_mark(file, SlicerBundle::kMark))
    return "a scene or an archive that rayfit did not write";
  return nullptr;
}

}  // namespace

bool looks_like_a_case(const Path& file) {
  return bears_mark(file, "rayfit_case") && !bears_mark(file, "rayfit_result") &&
         !bears_mark(file, "rayfit_track_record");
}

void keep_if_precious(const Path& file) {
  std::error_code error;
  if (!is_regular_file(file, error) || is_empty(file, error)) return;
  if (const char* kind = precious_kind(file)) refuse(file, "this is {}, and will not be overwritten", kind);
}

}  // namespace rayfit
