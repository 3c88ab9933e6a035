#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "core/io/modules/module.h"

namespace rayfit {

struct FfmpegCalls {
  static constexpr const char* kModule = "librayfit-video.so";

  RAYFIT_CALL(av_dict_free);
  RAYFIT_CALL(av_dict_set);
  RAYFIT_CALL(av_frame_alloc);
  RAYFIT_CALL(av_frame_free);
  RAYFIT_CALL(av_frame_get_buffer);
  RAYFIT_CALL(av_interleaved_write_frame);
  RAYFIT_CALL(av_log_set_level);
  RAYFIT_CALL(av_opt_set);
  RAYFIT_CALL(av_opt_set_int);
  RAYFIT_CALL(av_packet_alloc);
  RAYFIT_CALL(av_packet_free);
  RAYFIT_CALL(av_packet_get_side_data);
  RAYFIT_CALL(av_packet_new_side_data);
  RAYFIT_CALL(av_packet_rescale_ts);
  RAYFIT_CALL(av_packet_unref);
  RAYFIT_CALL(av_pix_fmt_desc_get);
  RAYFIT_CALL(av_read_frame);
  RAYFIT_CALL(av_seek_frame);
  RAYFIT_CALL(av_stream_get_side_data);
  RAYFIT_CALL(av_strerror);
  RAYFIT_CALL(av_write_trailer);
  RAYFIT_CALL(avcodec_alloc_context3);
  RAYFIT_CALL(avcodec_find_decoder);
  RAYFIT_CALL(avcodec_find_encoder);
  RAYFIT_CALL(avcodec_flush_buffers);
  RAYFIT_CALL(avcodec_free_context);
  RAYFIT_CALL(avcodec_open2);
  RAYFIT_CALL(avcodec_parameters_from_context);
  RAYFIT_CALL(avcodec_parameters_to_context);
  RAYFIT_CALL(avcodec_receive_frame);
  RAYFIT_CALL(avcodec_receive_packet);
  RAYFIT_CALL(avcodec_send_frame);
  RAYFIT_CALL(avcodec_send_packet);
  RAYFIT_CALL(avformat_alloc_output_context2);
  RAYFIT_CALL(avformat_close_input);
  RAYFIT_CALL(avformat_free_context);
  RAYFIT_CALL(avformat_index_get_entries_count);
  RAYFIT_CALL(avformat_new_stream);
  RAYFIT_CALL(avformat_open_input);
  RAYFIT_CALL(avformat_write_header);
  RAYFIT_CALL(avio_closep);
  RAYFIT_CALL(avio_open);
  RAYFIT_CALL(sws_alloc_context);
  RAYFIT_CALL(sws_freeContext);
  RAYFIT_CALL(sws_getContext);
  RAYFIT_CALL(sws_init_context);
  RAYFIT_CALL(sws_scale);
  RAYFIT_CALL(sws_scale_frame);
};

}  // namespace rayfit
