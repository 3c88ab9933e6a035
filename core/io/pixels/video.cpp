#include "core/io/pixels/video.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <valarray>

#include "core/base/parallel.h"
#include "core/io/limits.h"
#include "core/io/pixels/cine.h"
#include "core/io/pixels/ffmpeg.h"
#include "core/io/pixels/stack.h"

namespace rayfit {
namespace {

using ffmpeg::av;

void check_video(int status) {
  if (status < 0) throw InputError(fmt::format("the video is cut short or damaged ({})", ffmpeg::describe(status)));
}

std::unique_ptr<AVFormatContext, ffmpeg::CloseInput> open_container(const Path& file) {
  av().av_log_set_level(AV_LOG_QUIET);
  // A playlist under a video's name could otherwise have other files opened.
  AVDictionary* options = nullptr;
  av().av_dict_set(&options, "format_whitelist", "avi,mov", 0);
  AVFormatContext* input = nullptr;
  const int status = av().avformat_open_input(&input, ("file:" + file.string()).c_str(), nullptr, &options);
  av().av_dict_free(&options);
  check_video(status);
  return std::unique_ptr<AVFormatContext, ffmpeg::CloseInput>(input);
}

/// No level is lost on the way: FFmpeg would take a palette through 220 levels, and clip to a studio's range.
Image grey_of(const AVFrame& frame) {
  const auto format = static_cast<AVPixelFormat>(frame.format);
  const AVPixFmtDescriptor& layout = *av().av_pix_fmt_desc_get(format);
  const bool is_rgb = (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
  const bool is_narrow = layout.comp[0].depth <= 8;
  const AVPixelFormat wanted = is_rgb      ? (is_narrow ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_RGB48)
                               : is_narrow ? AV_PIX_FMT_GRAY8
                                           : AV_PIX_FMT_GRAY16;
  const auto scaler = ffmpeg::own(av().sws_alloc_context());
  for (const auto& [option, value] : std::initializer_list<std::pair<const char*, int>>{{"srcw", frame.width},
                                                                                        {"srch", frame.height},
                                                                                        {"src_format", format},
                                                                                        {"src_range", 1},
                                                                                        {"dstw", frame.width},
                                                                                        {"dsth", frame.height},
                                                                                        {"dst_format", wanted},
                                                                                        {"dst_range", 1},
                                                                                        {"sws_flags", SWS_POINT}})
    av().av_opt_set_int(scaler.get(), option, value, 0);
  if (av().sws_init_context(scaler.get(), nullptr, nullptr) < 0)
    throw InputError("the video's pixel format is not supported");
  const auto converted = ffmpeg::own(av().av_frame_alloc());
  check_video(av().sws_scale_frame(scaler.get(), converted.get(), &frame));

  Image image(frame.width, frame.height);
  for (int y = 0; y < image.height; ++y)
    convert_samples(converted->data[0] + std::ptrdiff_t{y} * converted->linesize[0],
                    is_narrow ? SampleType::u8 : SampleType::u16, is_rgb ? 3 : 1, image.width, image.row(y));
  const double step = is_narrow ? 257 : 1;
  const bool is_limited = !is_rgb && layout.nb_components >= 3 && frame.color_range != AVCOL_RANGE_JPEG;
  (is_limited ? Rescale{step * 255 / 219, -16 * 65535.0 / 219} : Rescale{step, 0}).apply(image.pixels);
  return image;
}

/// The two fields were exposed at different times, and together would show a moving bone twice.
void keep_first_field(Image& image, bool is_top_first) {
  for (int y = is_top_first ? 1 : 0; y < image.height && image.height > 1; y += 2) {
    const float* above = image.row(y > 0 ? y - 1 : y + 1);
    const float* below = image.row(y + 1 < image.height ? y + 1 : y - 1);
    std::transform(above, above + image.width, below, image.row(y), [](float a, float b) { return (a + b) / 2; });
  }
}

/// A clock that is hardly finer than the frames gives steps of one tick and two, which would pass for dropped frames.
/// Those are few, or come unevenly.
std::optional<double> step_before_rounding(std::span<const double> ticks) {
  const auto count = static_cast<double>(ticks.size());
  const double long_steps = ticks.back() - (count - 1);
  if (long_steps < std::max(3.0, 0.05 * count) || long_steps >= count - 1) return std::nullopt;
  std::valarray<double> frames(ticks.size());
  std::iota(std::begin(frames), std::end(frames), (1 - count) / 2);
  const std::valarray<double> times(ticks.data(), ticks.size());
  const double step = (frames * times).sum() / (frames * frames).sum();
  const std::valarray<double> errors = times - step * frames;
  return errors.max() - errors.min() < 1.1 ? std::optional(step) : std::nullopt;
}

class Decoder {
 public:
  explicit Decoder(const Path& file) : input_(open_container(file)) {
    const auto is_video = [](const AVStream* stream) {
      return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
             (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
    };
    const std::span streams(input_->streams, input_->nb_streams);
    if (const auto count = std::ranges::count_if(streams, is_video); count != 1)
      throw InputError(fmt::format("expected one video stream, not {}", count));
    stream_ = *std::ranges::find_if(streams, is_video);
    const AVCodec* codec = av().avcodec_find_decoder(stream_->codecpar->codec_id);
    if (codec == nullptr) throw InputError("the video's compression is not supported");
    codec_ = ffmpeg::own(av().avcodec_alloc_context3(codec));
    check_video(av().avcodec_parameters_to_context(codec_.get(), stream_->codecpar));
    codec_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;  // or damage would be painted over
    codec_->max_pixels = limits::kPixels;
    codec_->thread_count = std::clamp(worker_thread_count() / 2, 2, kMostDecodingThreads);
    check_video(av().avcodec_open2(codec_.get(), codec, nullptr));
    take_stock();
    has_stock_ = true;
  }

  /// Whether the first field is the top one; none for a whole frame. Only some codecs repeat what the container says.
  [[nodiscard]] std::optional<bool> is_top_first(const AVFrame& frame) const {
    const AVFieldOrder order = stream_->codecpar->field_order;
    if (frame.interlaced_frame != 0) return frame.top_field_first != 0;
    return order > AV_FIELD_PROGRESSIVE ? std::optional(order == AV_FIELD_TT || order == AV_FIELD_TB) : std::nullopt;
  }

  [[nodiscard]] bool asks_for_a_turn() const {
    const std::uint8_t* stored = av().av_stream_get_side_data(stream_, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
    std::array<std::int32_t, 9> matrix{1, 0, 0, 0, 1};
    if (stored != nullptr) std::memcpy(matrix.data(), stored, sizeof matrix);
    return matrix[0] <= 0 || matrix[4] <= 0 || matrix[1] != 0 || matrix[3] != 0;
  }

  [[nodiscard]] bool starts_late() const { return starts_late_; }

  [[nodiscard]] std::vector<double> seconds() const {
    std::vector<double> all;
    for (const std::int64_t time : times_) all.push_back(static_cast<double>(time - times_[0]));
    if (const std::optional<double> step = step_before_rounding(all)) {
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = *step * static_cast<double>(i);
    }
    for (double& time : all) time *= av_q2d(stream_->time_base);
    return all;
  }

  std::shared_ptr<const AVFrame> frame(int index) {
    // Other threads are about to ask for the frames in a short gap.
    constexpr int kShortGap = 16;
    const std::scoped_lock lock(mutex_);
    if (const auto kept = kept_.find(index); kept != kept_.end()) return kept->second;
    const int key = *std::prev(std::ranges::upper_bound(keys_, index));
    try {
      if (!next_ || index < *next_ || key > *next_ + kShortGap) go_to(key);
      while (next_ <= index) decode_next(index);
      if (!kept_.contains(index)) check_video(AVERROR_INVALIDDATA);
    } catch (const InputError&) {
      next_.reset();
      throw;
    }
    return kept_[index];
  }

 private:
  static constexpr int kMostDecodingThreads = 8;

  [[nodiscard]] bool is(std::string_view format) const { return input_->iformat->name == format; }

  /// A file gives its palette only with the first packet that uses it, and not again after a seek.
  void keep_or_restore_palette() {
    std::size_t size = 0;
    if (const std::uint8_t* own = av().av_packet_get_side_data(packet_.get(), AV_PKT_DATA_PALETTE, &size)) {
      // One that a seek has left over is not this packet's.
      if (!has_stock_) palettes_[packet_->dts].assign(own, own + size);
    }
    const auto later = palettes_.upper_bound(packet_->dts);
    if (later == palettes_.begin()) return;
    const std::vector<std::uint8_t>& palette = std::prev(later)->second;
    std::uint8_t* room = av().av_packet_new_side_data(packet_.get(), AV_PKT_DATA_PALETTE, palette.size());
    if (room == nullptr) throw std::bad_alloc();
    std::ranges::copy(palette, room);
  }

  /// Returns false at the end.
  bool read_packet() {
    int status = 0;
    do {
      av().av_packet_unref(packet_.get());
      status = av().av_read_frame(input_.get(), packet_.get());
    } while (status >= 0 && packet_->stream_index != stream_->index);
    if (status == AVERROR_EOF) return false;
    check_video(status);
    if ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) throw InputError("the video is cut short within a frame");
    keep_or_restore_palette();
    return true;
  }

  /// Goes through the file without decoding it.
  void take_stock() {
    // AVI declares its length in ticks, of which a dropped frame leaves one empty. The others list their frames.
    const std::int64_t declared = is("avi") ? stream_->nb_frames : av().avformat_index_get_entries_count(stream_);
    std::int64_t found = 0;
    std::vector<std::int64_t> key_times;
    std::vector<std::int64_t> decoding_times;
    for (std::int64_t before = 0; read_packet(); before = packet_->dts) {
      found = is("avi") ? packet_->dts + std::max<std::int64_t>(1, packet_->dts - before) : found + 1;
      if ((packet_->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
      times_.push_back(packet_->pts);
      decoding_times.push_back(packet_->dts);
      if ((packet_->flags & AV_PKT_FLAG_KEY) != 0) key_times.push_back(packet_->pts);
      if (std::ssize(times_) > limits::kFrames)
        throw InputError(fmt::format("it exceeds the limit of {} frames", limits::kFrames));
    }
    if (times_.empty() || found < declared)
      throw InputError(fmt::format("the video is cut short: it holds {} of its {} frames", found, declared));
    starts_late_ = is("avi") && decoding_times[0] > 0;
    // Frames with no times of their own can be numbered only by counting them from the start.
    has_times_ = std::ranges::count(times_, AV_NOPTS_VALUE) == 0;
    if (!has_times_) times_ = decoding_times;
    std::ranges::sort(times_);
    for (const std::int64_t time : has_times_ ? key_times : std::vector<std::int64_t>())
      keys_.push_back(index_at(time));
    std::ranges::sort(keys_);
  }

  [[nodiscard]] int index_at(std::int64_t time) const {
    return static_cast<int>(std::ranges::lower_bound(times_, time) - times_.begin());
  }

  void go_to(int key) {
    check_video(av().av_seek_frame(input_.get(), stream_->index, times_[key], AVSEEK_FLAG_BACKWARD));
    av().avcodec_flush_buffers(codec_.get());
    next_ = key;
  }

  void decode_next(int wanted) {
    auto decoded = ffmpeg::own(av().av_frame_alloc());
    int status = 0;
    while ((status = av().avcodec_receive_frame(codec_.get(), decoded.get())) == AVERROR(EAGAIN))
      check_video(av().avcodec_send_packet(codec_.get(), read_packet() ? packet_.get() : nullptr));
    check_video(status);
    if (decoded->decode_error_flags != 0 || (decoded->flags & AV_FRAME_FLAG_CORRUPT) != 0)
      check_video(AVERROR_INVALIDDATA);
    const int index = has_times_ ? index_at(decoded->pts) : next_.value_or(0);
    next_ = index + 1;
    constexpr std::size_t kMostPixels = std::size_t{48} << 20U;
    const std::size_t room = std::clamp<std::size_t>(kMostPixels / decoded->width / decoded->height, 4, 48);
    kept_[index] = std::move(decoded);
    if (kept_.size() > room)
      kept_.erase(wanted - kept_.begin()->first > kept_.rbegin()->first - wanted ? kept_.begin()
                                                                                 : std::prev(kept_.end()));
  }

  std::unique_ptr<AVFormatContext, ffmpeg::CloseInput> input_;
  AVStream* stream_ = nullptr;
  ffmpeg::Owned<AVCodecContext> codec_;
  ffmpeg::Owned<AVPacket> packet_ = ffmpeg::own(av().av_packet_alloc());
  std::vector<std::int64_t> times_;                             ///< of the frames as they are shown
  std::map<std::int64_t, std::vector<std::uint8_t>> palettes_;  ///< by the time from which each holds
  bool has_stock_ = false;
  bool has_times_ = true;
  bool starts_late_ = false;
  std::vector<int> keys_{0};  ///< the frames at which decoding can begin
  std::mutex mutex_;
  std::optional<int> next_;
  std::map<int, std::shared_ptr<const AVFrame>> kept_;
};

class DecodedVideo final : public VideoFile {
 public:
  explicit DecodedVideo(const Path& file) : path_(file), decoder_(file) {
    header_ = {decoder_.seconds(), std::nullopt, decoder_.starts_late(), decoder_.asks_for_a_turn()};
  }

  [[nodiscard]] Frame read(int index) const override {
    const auto decode = [&] {
      const std::shared_ptr<const AVFrame> decoded = decoder_.frame(index);
      const std::optional<bool> is_top_first = decoder_.is_top_first(*decoded);
      Frame frame{grey_of(*decoded), is_top_first.has_value()};
      if (is_top_first) keep_first_field(frame.image, *is_top_first);
      return frame;
    };
    return naming(path_, [&] { return at_place(fmt::format("frame {}", index), decode); });
  }

 private:
  Path path_;
  mutable Decoder decoder_;
};

}  // namespace

std::unique_ptr<VideoFile> open_video(const Path& file) {
  if (read_head(file, 2) == "CI") return open_cine(file);
  return naming(file, [&] { return std::make_unique<DecodedVideo>(file); });
}

}  // namespace rayfit
