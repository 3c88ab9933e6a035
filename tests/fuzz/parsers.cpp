// A libFuzzer target for every parser of ours. The first byte picks one. Anything but an InputError is a finding.

#include <array>
#include <cstdint>

#include "core/case/case_json.h"
#include "core/io/dicom/dicom_file.h"
#include "core/io/formats/autoscoper.h"
#include "core/io/formats/calibration_file.h"
#include "core/io/formats/landmark_file.h"
#include "core/io/formats/pose_table.h"
#include "core/io/formats/tfm.h"
#include "core/io/text.h"
#include "core/studies/jobs.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rayfit;
  using Text = const std::string&;
  static const std::array<void (*)(Text), 9> parsers{
      [](Text text) {
        encode_case(decode_case(parse_json(text), "case.json"),
                    [](const Source& source) { return source.path().string(); });
      },
      [](Text text) {
        parse_calibration(text, std::nullopt)({.width = 97, .height = 64, .pixel_spacing_mm = Vec2(1, 1)});
      },
      [](Text text) { parse_landmarks(text); },
      [](Text text) { parse_pose_table(text); },
      [](Text text) { parse_tfm(text); },
      [](Text text) { parse_tra(text); },
      [](Text text) { parse_autoscoper_trial(text); },
      [](Text text) {
        Warnings warnings;
        parse_job_table(text, "missing/cases.csv", warnings);
      },
      [](Text text) { parse_dicom_numbers(text); }};
  if (size == 0) return 0;
  try {
    parsers[data[0] % parsers.size()](decode_text({reinterpret_cast<const char*>(data + 1), size - 1}));
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
