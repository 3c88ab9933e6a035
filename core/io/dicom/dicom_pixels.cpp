// The part of DicomFile that checks and decodes pixel data.
#include <dcmtk/dcmdata/dccodec.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/oflog/appender.h>
#include <dcmtk/oflog/oflog.h>
#include <dcmtk/oflog/spi/logevent.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/io/dicom/dicom_file.h"
#include "core/io/dicom/jpeg2000.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/stack.h"

namespace rayfit {
namespace {

struct PixelLayout {
  explicit PixelLayout(const DicomFile& file)
      : pixels(checked_count(file.path(), file.columns(), file.rows(), 1)),
        channels(whole(file, tag::kSamplesPerPixel, 1)),
        allocated(whole(file, tag::kBitsAllocated, 0)),
        stored(whole(file, tag::kBitsStored, allocated)),
        high_bit(whole(file, tag::kHighBit, stored - 1)),
        is_signed(whole(file, tag::kPixelRepresentation, 0) == 1) {
    if (allocated != 1 && allocated != 8 && allocated != 16 && allocated != 32) {
      refuse(file.path(), "pixels of {} bits allocated are not supported; save it with 8, 16 or 32", allocated);
    }
    if (stored < 1 || stored > allocated || (channels != 1 && channels != 3)) {
      refuse(file.path(), "the header is damaged: {} samples a pixel, with {} of {} bits stored", channels, stored,
             allocated);
    }
    if (high_bit < stored - 1 || high_bit >= allocated) high_bit = stored - 1;
  }

  static int whole(const DicomFile& file, const Tag& tag, int absent) {
    return static_cast<int>(std::clamp(file.number(tag).value_or(absent), 0.0, 65535.0));
  }
  [[nodiscard]] std::size_t frame_bytes() const { return bytes_for(1); }
  /// Single bits run on from frame to frame, with no padding.
  [[nodiscard]] std::size_t bytes_for(std::size_t frames) const {
    return (frames * pixels * channels * allocated + 7) / 8;
  }

  /// Some writers began each frame on a new byte all the same, which shows in the length of the data.
  [[nodiscard]] bool pads_frames(std::size_t frames, std::size_t length) const {
    const auto even = [](std::size_t bytes) { return bytes + bytes % 2; };
    return length > even(bytes_for(frames)) && length == even(frames * frame_bytes());
  }

  /// Drops the bits that are not the pixel's, which may hold an overlay, and extends the sign.
  [[nodiscard]] float value(std::uint32_t word) const {
    const std::uint32_t top = word << static_cast<unsigned>(31 - high_bit);
    const auto down = static_cast<unsigned>(32 - stored);
    return is_signed ? static_cast<float>(static_cast<std::int32_t>(top) >> down) : static_cast<float>(top >> down);
  }

  std::size_t pixels;
  int channels;
  int allocated;
  int stored;
  int high_bit;
  bool is_signed;
};

DcmPixelData& pixel_data(const Path& path, DcmItem& dataset) {
  DcmElement* element = nullptr;
  dataset.findAndGetElement(DCM_PixelData, element);
  auto* data = dynamic_cast<DcmPixelData*>(element);
  if (dataset.tagExists(DCM_FloatPixelData) || dataset.tagExists(DCM_DoubleFloatPixelData))
    refuse(path, "floating-point pixels are not supported; save them as whole numbers");
  if (data == nullptr) refuse(path, "the DICOM file holds no pixels: it is cut short, or is not an image");
  return *data;
}

/// The fragments of compressed data, or null if it is not compressed.
DcmPixelSequence* fragments_of(DcmPixelData& data, E_TransferSyntax& syntax) {
  const DcmRepresentationParameter* parameter = nullptr;
  data.getOriginalRepresentationKey(syntax, parameter);
  DcmPixelSequence* fragments = nullptr;
  if (DcmXfer(syntax).isEncapsulated()) data.getEncapsulatedRepresentation(syntax, parameter, fragments);
  return fragments;
}

std::string bytes_of(const Path& path, DcmPixelSequence& fragments, unsigned index, std::size_t most) {
  DcmPixelItem* item = nullptr;
  if (fragments.getItem(item, index).bad()) refuse(path, "the compressed pixel data is cut short");
  std::string bytes(std::min<std::size_t>(item->getLength(), most), '\0');
  if (!bytes.empty() && item->getPartialValue(bytes.data(), 0, bytes.size()).bad())
    refuse(path, "the compressed pixel data is cut short");
  return bytes;
}

bool is_jpeg2000(E_TransferSyntax syntax) { return syntax == EXS_JPEG2000LosslessOnly || syntax == EXS_JPEG2000; }

/// DCMTK tells only its log when a JPEG stream ran out, and it filled the rest with grey.
class JpegComplaints final : public dcmtk::log4cplus::Appender {
 public:
  JpegComplaints() = default;
  JpegComplaints(const JpegComplaints&) = delete;
  JpegComplaints& operator=(const JpegComplaints&) = delete;
  ~JpegComplaints() override { destructorImpl(); }
  void close() override {}

  /// Whether data was missing on this thread since the last call.
  static bool take() {
    static std::once_flag listening;
    std::call_once(listening, [] {
      dcmtk::log4cplus::Logger logger = dcmtk::log4cplus::Logger::getInstance("dcmtk.dcmjpeg");
      logger.setLogLevel(OFLogger::WARN_LOG_LEVEL);
      logger.setAdditivity(false);
      logger.addAppender(dcmtk::log4cplus::SharedAppenderPtr(new JpegComplaints));
    });
    return std::exchange(heard_, false);
  }

 private:
  void append(const dcmtk::log4cplus::spi::InternalLoggingEvent& event) override {
    const std::string_view message = event.getMessage().c_str();
    heard_ =
        heard_ || (message.starts_with("Corrupt JPEG data") && message.find("extraneous") == std::string_view::npos);
  }

  static inline thread_local bool heard_ = false;
};

/// PS3.5 8.1.1 lets a writer pad the pixels. Anything but zeros there shows a header of the wrong size.
bool is_padding(DcmPixelData& data, std::size_t from) {
  std::string tail(std::min<std::size_t>(data.getLength() - from, 1U << 16U), '\0');
  return data.getPartialValue(tail.data(), from, tail.size()).good() &&
         tail.find_first_not_of('\0') == std::string::npos;
}

/// JPEG decoders fill a cut stream with grey, and trust the DICOM header's size over the stream's own.
void check_jpeg_stream(const DicomFile& file, std::string_view stream) {
  constexpr std::size_t kPadding = 16;
  const std::size_t end = stream.rfind("\xFF\xD9");
  if (end == std::string_view::npos ||
      (stream.size() - end > kPadding && stream.find_first_not_of('\0', end + 2) != std::string_view::npos)) {
    refuse(file.path(), "the compressed pixel data is cut short");
  }
  const auto word = [&](std::size_t at) {
    return static_cast<std::uint8_t>(stream[at]) * 256 + static_cast<std::uint8_t>(stream[at + 1]);
  };
  for (std::size_t at = 2; at + 9 < stream.size() && stream[at] == '\xFF'; at += 2 + word(at + 2)) {
    const int marker = word(at);
    if ((marker < 0xFFC0 || marker > 0xFFC3) && marker != 0xFFF7) continue;
    if (word(at + 5) != file.rows() || word(at + 7) != file.columns()) {
      refuse(file.path(), "the header is damaged: the compressed pixels have another size, {} x {}", word(at + 7),
             word(at + 5));
    }
    return;
  }
}

template <class Word>
void unpack(const char* bytes, const PixelLayout& layout, std::span<float> samples) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Word word{};
    std::memcpy(&word, bytes + i * sizeof word, sizeof word);
    samples[i] = layout.value(word);
  }
}

void read_bits(const Path& path, DcmPixelData& data, std::size_t first, std::span<float> values) {
  std::vector<std::uint8_t> bytes((first % 8 + values.size() + 7) / 8);
  if (data.getPartialValue(bytes.data(), first / 8, bytes.size(), nullptr, EBO_LittleEndian).bad())
    refuse(path, "the pixel data is cut short");
  for (std::size_t i = 0, bit = first % 8; i < values.size(); ++i, ++bit)
    values[i] = static_cast<float>(bytes[bit / 8] >> bit % 8 & 1U);
}

}  // namespace

/// Fragment 0 is the offset table, which is often empty.
std::pair<unsigned, unsigned> DicomFile::fragments_of_frame(DcmPixelSequence& fragments, int frame) const {
  const auto count = static_cast<unsigned>(fragments.card());
  if (frames() == 1) return {1, count};
  if (count == frames() + 1U) return {frame + 1, frame + 2};
  if (first_fragments_.empty()) {
    for (unsigned i = 1; i < count; ++i) {
      const std::string head = bytes_of(path_, fragments, i, 3);
      if (head == "\xFF\xD8\xFF" || head == "\xFF\x4F\xFF") first_fragments_.push_back(i);
    }
    first_fragments_.push_back(count);
  }
  if (std::ssize(first_fragments_) <= frame + 1)
    refuse(path_, "the compressed pixel data is cut short: frame {} is missing", frame);
  return {first_fragments_[frame], first_fragments_[frame + 1]};
}

void DicomFile::check_pixel_length() const {
  DcmPixelData& data = pixel_data(path_, dataset());
  const PixelLayout layout(*this);
  E_TransferSyntax syntax = EXS_Unknown;
  if (DcmPixelSequence* fragments = fragments_of(data, syntax)) {
    if (!is_jpeg2000(syntax) && !DcmCodecList::canChangeCoding(syntax, EXS_LittleEndianExplicit))
      refuse(path_, "its encoding, {}, is not supported; save it uncompressed", DcmXfer(syntax).getXferName());
    if (fragments->card() <= static_cast<unsigned>(frames()))
      refuse(path_, "the file is cut short: it holds fewer frames than its header says");
  } else if (const std::string colours = text(tag::kPhotometric);
             colours.ends_with("_422") || colours.ends_with("_420")) {
    refuse(path_, "uncompressed {} colour is not supported; save it as grey or RGB", colours);
  } else if (const std::size_t expected = layout.bytes_for(frames()); data.getLength() < expected) {
    refuse_as_cut(path_, data.getLength(), expected);
  } else if (data.getLength() >= expected + layout.frame_bytes() / rows() + 2 &&
             !layout.pads_frames(frames(), data.getLength()) && !is_padding(data, expected)) {
    refuse(path_, "the header is damaged: it promises {} bytes of pixels, but the file holds {}", expected,
           data.getLength());
  }
}

void DicomFile::read_stored(int frame, std::span<float> values) const {
  check_pixel_length();
  DcmPixelData& data = pixel_data(path_, dataset());
  const PixelLayout layout(*this);
  E_TransferSyntax syntax = EXS_Unknown;
  Uint32 first_fragment = 0;
  if (DcmPixelSequence* fragments = fragments_of(data, syntax)) {
    const auto [first, last] = fragments_of_frame(*fragments, frame);
    first_fragment = first;
    std::string stream;
    for (unsigned i = first; i < last; ++i) stream += bytes_of(path_, *fragments, i, std::string::npos);
    if (is_jpeg2000(syntax)) {
      naming(path_, [&] { decode_jpeg2000(stream, columns(), rows(), layout.is_signed, values); });
      return;
    }
    if (layout.allocated == 1) refuse(path_, "compressed pixels of one bit are not supported; save it uncompressed");
    if (syntax != EXS_RLELossless) check_jpeg_stream(*this, stream);
  }
  if (layout.allocated == 1)
    return read_bits(
        path_, data,
        frame * (layout.pads_frames(frames(), data.getLength()) ? 8 * layout.frame_bytes() : layout.pixels), values);

  const std::size_t size = layout.frame_bytes() + layout.frame_bytes() % 2;
  const auto bytes = std::make_unique_for_overwrite<char[]>(size);
  OFString colour_model;
  JpegComplaints::take();
  const OFCondition status =
      data.getUncompressedFrame(&dataset(), frame, first_fragment, bytes.get(), size, colour_model);
  if (status.bad()) refuse(path_, "cannot decode the pixels ({}, {})", DcmXfer(syntax).getXferName(), status.text());
  if (JpegComplaints::take()) refuse(path_, "the compressed pixel data is cut short or damaged");
  // A label map's palette is only for show.
  if (colour_model == "PALETTE COLOR" && text(tag::kModality) != "SEG")
    refuse(path_, "palette colour is not supported; save it as grey");

  std::vector<float> colours(layout.channels == 1 ? 0 : layout.pixels * layout.channels);
  const std::span<float> samples = layout.channels == 1 ? values : colours;
  (layout.allocated == 8    ? unpack<std::uint8_t>
   : layout.allocated == 16 ? unpack<std::uint16_t>
                            : unpack<std::uint32_t>)(bytes.get(), layout, samples);
  if (layout.channels == 1) return;
  // Grey stored as colour: red, or the luminance of YBR, is the grey.
  const std::size_t stride = number(tag::kPlanarConfiguration) == 1 ? 1 : layout.channels;
  for (std::size_t i = 0; i < layout.pixels; ++i) values[i] = colours[i * stride];
}

}  // namespace rayfit
