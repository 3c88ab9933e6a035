#include "core/io/pixels/movie_writer.h"

#include "core/io/output.h"
#include "core/io/pixels/ffmpeg.h"

namespace rayfit {
namespace {

using ffmpeg::av;

struct CloseOutput {
  void operator()(AVFormatContext* output) const {
    av().avio_closep(&output->pb);
    av().avformat_free_context(output);
  }
};

}  // namespace

void write_movie(Outputs& outputs, const Path& file, int frames_per_second, const std::function<ColourImage()>& next) {
  constexpr int kQuantiser = 3;  // fine enough for outlines one pixel wide
  const auto check = [&](int status) {
    if (status < 0) throw WriteError(file, AVUNERROR(status));
  };
  ColourImage image = next();
  if (image.empty()) return;
  av().av_log_set_level(AV_LOG_QUIET);
  OutputFile movie(outputs, file);
  AVFormatContext* allocated = nullptr;
  check(av().avformat_alloc_output_context2(&allocated, nullptr, "mp4", nullptr));
  const std::unique_ptr<AVFormatContext, CloseOutput> output(allocated);
  check(av().avio_open(&output->pb, ("file:" + movie.draft().string()).c_str(), AVIO_FLAG_WRITE));
  // FFmpeg's own encoder, which every build of it has.
  const auto codec = ffmpeg::own(av().avcodec_alloc_context3(av().avcodec_find_encoder(AV_CODEC_ID_MPEG4)));
  codec->width = image.width;
  codec->height = image.height;
  codec->pix_fmt = AV_PIX_FMT_YUV420P;
  codec->time_base = {1, frames_per_second};
  codec->flags = AV_CODEC_FLAG_QSCALE | AV_CODEC_FLAG_GLOBAL_HEADER;
  check(av().avcodec_open2(codec.get(), nullptr, nullptr));
  AVStream* stream = av().avformat_new_stream(output.get(), nullptr);
  check(av().avcodec_parameters_from_context(stream->codecpar, codec.get()));
  check(av().av_dict_set(&output->metadata, "comment", "rayfit overlay movie", 0));
  // In fragments, the header comes first and is never gone back to.
  check(av().av_opt_set(output->priv_data, "movflags", "frag_keyframe+empty_moov", 0));
  check(av().avformat_write_header(output.get(), nullptr));

  const auto packet = ffmpeg::own(av().av_packet_alloc());
  const auto encode = [&](const AVFrame* frame) {
    check(av().avcodec_send_frame(codec.get(), frame));
    while (av().avcodec_receive_packet(codec.get(), packet.get()) == 0) {
      packet->duration = 1;
      av().av_packet_rescale_ts(packet.get(), codec->time_base, stream->time_base);
      check(av().av_interleaved_write_frame(output.get(), packet.get()));
    }
  };
  const auto scaler =
      ffmpeg::own(av().sws_getContext(image.width, image.height, AV_PIX_FMT_RGB24, image.width, image.height,
                                      codec->pix_fmt, SWS_BILINEAR, nullptr, nullptr, nullptr));
  for (std::int64_t index = 0; !image.empty(); image = next(), ++index) {
    const auto frame = ffmpeg::own(av().av_frame_alloc());
    frame->width = codec->width;
    frame->height = codec->height;
    frame->format = codec->pix_fmt;
    frame->pts = index;
    frame->quality = kQuantiser * FF_QP2LAMBDA;
    check(av().av_frame_get_buffer(frame.get(), 0));
    image.pixels.resize(image.pixels.size() + AV_INPUT_BUFFER_PADDING_SIZE);  // the scaler reads a little too far
    const std::array<const std::uint8_t*, 4> planes{&image.pixels[0].red};
    const std::array<int, 4> strides{3 * image.width};
    check(av().sws_scale(scaler.get(), planes.data(), strides.data(), 0, image.height, frame->data, frame->linesize));
    encode(frame.get());
  }
  encode(nullptr);
  check(av().av_write_trailer(output.get()));
  check(av().avio_closep(&output->pb));
  movie.finish();
}

}  // namespace rayfit
