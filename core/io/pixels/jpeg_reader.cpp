#include "core/io/pixels/jpeg_reader.h"

// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <csetjmp>

// Through libjpeg itself: ITK passes over its warnings, and so fills missing data with grey.
namespace rayfit {
namespace {

class JpegDecoder {
 public:
  JpegDecoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr state, int /*level*/) {
      const int code = state->err->msg_code;
      if (code == JWRN_HIT_MARKER || code == JWRN_JPEG_EOF || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)
        give_up(state);
    };
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  /// libjpeg leaves by a long jump, so no local here may need destroying.
  void decode(const Path& file, std::string_view bytes, Stack& stack) {
    if (setjmp(on_error_) != 0) refuse_for_last_error(file);
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&state_, TRUE);
    const std::size_t count = checked_count(file, state_.image_width, state_.image_height, 1);
    stack.size = {static_cast<int>(state_.image_width), static_cast<int>(state_.image_height), 1};
    if (state_.density_unit != 0 && state_.X_density > 0 && state_.Y_density > 0) {
      const double mm = state_.density_unit == 1 ? 25.4 : 10;
      stack.print_spacing = {mm / state_.X_density, mm / state_.Y_density};
    }
    if (state_.num_components < 4) state_.out_color_space = JCS_GRAYSCALE;
    jpeg_start_decompress(&state_);
    row_.resize(std::size_t{state_.output_width} * state_.output_components);
    for (JSAMPROW row = row_.data(); state_.output_scanline < state_.output_height;) {
      jpeg_read_scanlines(&state_, &row, 1);
      convert_samples(row, SampleType::u8, state_.output_components, state_.output_width,
                      append_room(stack.values, state_.output_width, count).data());
    }
    jpeg_finish_decompress(&state_);
  }

 private:
  [[noreturn]] static void give_up(j_common_ptr state) {
    std::longjmp(static_cast<JpegDecoder*>(state->client_data)->on_error_, 1);
  }

  [[noreturn]] void refuse_for_last_error(const Path& file) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), text.data());
    const bool is_sound = errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED;
    refuse(file, "{} ({})",
           is_sound ? "this kind of JPEG is not supported; save it as PNG or TIFF"
                    : "the JPEG data is cut short or damaged",
           text.data());
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  std::vector<JSAMPLE> row_;
};

}  // namespace

Stack read_jpeg(const Path& file) {
  Stack stack;
  JpegDecoder().decode(file, read_head(file, require_file(file)), stack);
  return stack;
}

}  // namespace rayfit
