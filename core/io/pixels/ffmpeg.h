#pragma once

#include <array>
#include <memory>
#include <string>

#include "core/io/modules/ffmpeg_calls.h"
#include "core/io/modules/module.h"

namespace rayfit::ffmpeg {

inline const FfmpegCalls& av() { return module_calls<FfmpegCalls>(); }

struct Free {
  void operator()(AVCodecContext* codec) const { av().avcodec_free_context(&codec); }
  void operator()(AVFrame* frame) const { av().av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av().av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { av().sws_freeContext(scaler); }
};

struct CloseInput {
  void operator()(AVFormatContext* input) const { av().avformat_close_input(&input); }
};

template <class Thing>
using Owned = std::unique_ptr<Thing, Free>;

template <class Thing>
Owned<Thing> own(Thing* allocated) {
  if (allocated == nullptr) throw std::bad_alloc();
  return Owned<Thing>(allocated);
}

inline std::string describe(int error) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av().av_strerror(error, text.data(), text.size());
  return text.data();
}

}  // namespace rayfit::ffmpeg
