// A libFuzzer target that gives each input to every reader of ours. Anything but an InputError is a finding.

#include <cstdint>
#include <fstream>

#include "core/case/case_json.h"
#include "core/case/view_camera.h"
#include "core/io/dicom/dicom_file.h"
#include "core/io/dicom/structures.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/distortion_file.h"
#include "core/io/formats/framespec.h"
#include "core/io/formats/jointtrack.h"
#include "core/io/formats/label_names.h"
#include "core/io/formats/landmark_file.h"
#include "core/io/formats/mesh_forms.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/igtl/reader.h"
#include "core/io/text.h"
#include "core/platform/process.h"
#include "core/results/location.h"
#include "core/workflow/batch/batch_cases.h"

namespace rayfit {
namespace {

void attempt(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError&) {
    return;
  }
}

void read_as_text(const std::string& text) {
  Warnings warnings;
  attempt([&] {
    encode_case(decode_case(parse_json(text), "case.json"),
                [](const Source& source) { return source.path().string(); });
  });
  attempt([&] { parse_calibration(text, std::nullopt)({.width = 97, .height = 64, .pixel_spacing_mm = Vec2(1, 1)}); });
  attempt([&] { parse_calibration(text, 1, DltOrigin::top_left)({97, 64}); });
  attempt([&] { static_cast<void>(parse_distortion(text).corrected({3, 4})); });
  attempt([&] {
    Framespec cube = parse_framespec(text);
    add_references(text, cube);
  });
  // An absolute name would have this machine's own files hashed.
  if (InputHashes hashes; text.find("\"/") == text.npos)
    attempt([&] { locate(parse_json(text), "missing/result.json", {{{0, {9, 9}}, {1, {9, 9}}}}, hashes); });
  attempt([&] { parse_landmarks(text); });
  attempt([&] { parse_pose_table(text); });
  attempt([&] { parse_tfm_or_matrix(text); });
  attempt([&] { parse_tra(text); });
  attempt([&] { parse_jts(text); });
  attempt([&] { parse_autoscoper_trial(text); });
  attempt([&] { parse_case_table(text, "missing/cases.csv", warnings); });
  attempt([&] { parse_dicom_numbers(text); });
}

void read_as_connection(std::string_view bytes) {
  // With the checksum on, hardly any changed message would reach its parser.
  igtl::Reader reader({.sizes = {{"ap", {4, 3}}}, .checks_sums = false});
  while (!bytes.empty()) {
    const std::span<char> room = reader.room();
    const std::size_t count = bytes.copy(room.data(), std::min(room.size(), 1 + bytes.size() % 97));
    bytes.remove_prefix(count);
    const igtl::Reader::Event event = reader.took(count);
    if (const auto* refused = std::get_if<igtl::Refused>(&event); refused != nullptr && refused->ends_connection)
      return;
  }
}

void read_as_file(std::string_view bytes) {
  for (const char* extension : {".stl", ".ply", ".obj"}) attempt([&] { plain_mesh(bytes, extension); });
  // MetaImage, cine and NIfTI are known by their names, and all others by their first bytes.
  const Path file = std::filesystem::temp_directory_path() / fmt::format("rayfit-fuzz-{}.{}", platform::process_id(),
                                                                         bytes.starts_with("Object") ? "mha"
                                                                         : bytes.starts_with("CI")   ? "cine"
                                                                                                     : "nii");
  std::ofstream(file, std::ios::binary) << bytes;
  attempt([&] { read_labels(file, {{9, 9, 9}}, {}, {}); });
  attempt([&] { label_named(file, "L4"); });
  attempt([&] { read_volume(file, {}); });
  attempt([&] { read_volume(file, {.spacing_mm = Vec3::Ones()}); });
  attempt([&] {
    XrayFile xrays(file);
    const int last = xrays.frames() - 1;
    const Image image = xrays.read(last).image;
    static_cast<void>(ViewCamera({}).calibration(&xrays, {image.width, image.height, last, last}));
  });
  attempt([&] {
    const StructureFile structures(file);
    Warnings warnings;
    static_cast<void>(
        structures.mask(structures.entries().back(), {{9, 9, 9}, Affine::Identity(), {0, 1, 2, 8}}, warnings));
    static_cast<void>(structures.file().date_and_time());
  });
  remove(file);
}

}  // namespace
}  // namespace rayfit

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rayfit;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  bytes_of_name(name_as_text(printable(bytes)));
  attempt([&] { read_as_text(decode_text(bytes)); });
  read_as_connection(bytes);
  read_as_file(bytes);
  return 0;
}

// ITK's NRRD and MetaImage readers lose a stream or a message when they refuse a damaged file, and give us neither to
// free.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libITKNrrdIO\nleak:libITKMetaIO\n"; }
