#include "core/io/dicom/jpeg2000.h"

#include <openjpeg.h>

#include <algorithm>
#include <memory>

#include "core/base/error.h"

namespace rayfit {
namespace {

struct Cursor {
  std::string_view bytes;
  std::size_t at = 0;

  static OPJ_SIZE_T read(void* target, OPJ_SIZE_T count, void* self) {
    auto& cursor = *static_cast<Cursor*>(self);
    if (cursor.at >= cursor.bytes.size()) return static_cast<OPJ_SIZE_T>(-1);
    const std::size_t copied = cursor.bytes.copy(static_cast<char*>(target), count, cursor.at);
    cursor.at += copied;
    return copied;
  }
  static OPJ_OFF_T skip(OPJ_OFF_T count, void* self) {
    static_cast<Cursor*>(self)->at += count;
    return count;
  }
  static OPJ_BOOL seek(OPJ_OFF_T place, void* self) {
    static_cast<Cursor*>(self)->at = place;
    return OPJ_TRUE;
  }
};

}  // namespace

void decode_jpeg2000(std::string_view stream, int width, int height, bool is_signed, std::span<float> values) {
  Cursor cursor{stream};
  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> input(opj_stream_create(1U << 16U, OPJ_TRUE),
                                                                           &opj_stream_destroy);
  opj_stream_set_user_data(input.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(input.get(), stream.size());
  opj_stream_set_read_function(input.get(), &Cursor::read);
  opj_stream_set_skip_function(input.get(), &Cursor::skip);
  opj_stream_set_seek_function(input.get(), &Cursor::seek);

  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
      opj_create_decompress(stream.starts_with("\xFF\x4F") ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), &opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* header = nullptr;
  const bool opened =
      opj_setup_decoder(codec.get(), &parameters) != 0 && opj_read_header(input.get(), codec.get(), &header) != 0;
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(header, &opj_image_destroy);
  if (!opened || image->numcomps < 1) throw InputError("the JPEG 2000 pixel data is damaged");
  const opj_image_comp_t& grey = image->comps[0];
  if (std::ssize(values) != std::int64_t{width} * height || grey.w != static_cast<unsigned>(width) ||
      grey.h != static_cast<unsigned>(height)) {
    throw InputError("the header is damaged: the JPEG 2000 pixels have another size");
  }
  if (opj_decode(codec.get(), input.get(), image.get()) == 0 || image->comps[0].data == nullptr) {
    throw InputError("the JPEG 2000 pixel data is cut short or damaged");
  }
  // Some writers store signed pixels in an unsigned stream.
  const opj_image_comp_t& decoded = image->comps[0];
  const std::int64_t wrap = is_signed && decoded.sgnd == 0 && decoded.prec < 32 ? std::int64_t{1} << decoded.prec : 0;
  std::transform(decoded.data, decoded.data + values.size(), values.begin(), [&](std::int64_t value) {
    return static_cast<float>(wrap != 0 && 2 * value >= wrap ? value - wrap : value);
  });
}

}  // namespace rayfit
