#include "core/io/xray_file.h"

#include <algorithm>
#include <cmath>

#include "core/io/dicom/header_camera.h"
#include "core/io/dicom/tags.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

/// By the crossings of a ray to the right. The vertices are pairs of row and column.
bool is_in_polygon(const std::vector<double>& vertices, double column, double row) {
  bool inside = false;
  const std::size_t count = vertices.size() / 2;
  for (std::size_t i = 0; i < count; ++i) {
    const double* a = &vertices[2 * i];
    const double* b = &vertices[2 * ((i + 1) % count)];
    if ((a[0] > row) != (b[0] > row) && column < a[1] + (row - a[0]) * (b[1] - a[1]) / (b[0] - a[0])) inside = !inside;
  }
  return inside;
}

Image shutter_of(const DicomFile& file, int frame) {
  const std::string shapes = file.text(tag::kShutterShape, frame);
  if (shapes.empty()) return {};
  const auto has = [&](const char* shape) { return shapes.find(shape) != std::string::npos; };
  const auto edge = [&](const Tag& tag, double open) {
    return has("RECTANGULAR") ? file.number(tag, frame).value_or(open) : open;
  };
  const double left = edge(tag::kShutterLeft, 1);
  const double right = edge(tag::kShutterRight, file.columns());
  const double upper = edge(tag::kShutterUpper, 1);
  const double lower = edge(tag::kShutterLower, file.rows());
  const std::vector<double> centre = has("CIRCULAR") ? file.numbers(tag::kShutterCentre, frame) : std::vector<double>{};
  const double radius = file.number(tag::kShutterRadius, frame).value_or(0);
  const std::vector<double> vertices =
      has("POLYGONAL") ? file.numbers(tag::kShutterVertices, frame) : std::vector<double>{};
  const std::vector<double> spacing = file.numbers(tag::kImagerPixelSpacing, frame);
  const double row_height = spacing.size() == 2 && spacing[0] > 0 && spacing[1] > 0 ? spacing[0] / spacing[1] : 1;

  Image shutter(file.columns(), file.rows());
  for (int row = 1; row <= shutter.height; ++row) {  // DICOM counts from 1
    for (int column = 1; column <= shutter.width; ++column) {
      const bool open = column >= left && column <= right && row >= upper && row <= lower &&
                        (centre.size() != 2 || radius <= 0 ||
                         std::hypot((row - centre[0]) * row_height, column - centre[1]) <= radius) &&
                        (vertices.size() < 6 || is_in_polygon(vertices, column, row));
      shutter(column - 1, row - 1) = open ? 1 : 0;
    }
  }
  return std::ranges::max(shutter.pixels) > 0 ? shutter : Image{};  // one that hides everything is a placeholder
}

Image stored_frame(const DicomFile& file, int frame) {
  file.check_pixel_length();
  Image image(file.columns(), file.rows());
  file.read_stored(frame, image.pixels);
  return image;
}

Xray read_video(const VideoFile& video, int index) {
  VideoFile::Frame frame = video.read(index);
  Xray xray{std::move(frame.image)};
  if (frame.was_interlaced)
    xray.assumptions.emplace_back("the video is interlaced, so only each frame's first field counts");
  if (video.header().asks_for_a_turn)
    xray.assumptions.emplace_back(
        "the camera was calibrated on the frames as they are stored, without the flip or rotation that the video asks "
        "a player for");
  return xray;
}

/// A scout's field may be padded out with one value that lies far below all others, and that no tag need name.
void mask_padding(Xray& xray) {
  constexpr float kGapShare = 0.5;  // of the other values' range
  std::vector<float>& pixels = xray.image.pixels;
  const auto [padding, highest] = std::ranges::minmax(pixels);
  float lowest = highest;
  for (const float value : pixels) lowest = value > padding ? std::min(lowest, value) : lowest;
  if (!(lowest < highest && lowest - padding > kGapShare * (highest - lowest))) return;
  if (xray.shutter.empty()) xray.shutter = Image(xray.image.width, xray.image.height, 1);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (pixels[i] == padding) xray.shutter.pixels[i] = 0;
    pixels[i] = std::max(pixels[i], lowest);
  }
  xray.assumptions.emplace_back("the pixels that hold the lowest value are padding, and are left out");
}

Xray read_dicom(const DicomFile& file, int frame) {
  Xray xray{stored_frame(file, frame), shutter_of(file, frame), std::nullopt, std::nullopt};
  // A linear rescale changes nothing that a metric sees, unless it is negative and so turns the image over.
  const bool inverted =
      (file.text(tag::kPhotometric) == "MONOCHROME1") != (file.number(tag::kRescaleSlope, frame).value_or(1) < 0);
  if (inverted) {
    const bool is_signed = file.number(tag::kPixelRepresentation) == 1;
    const float white = is_signed ? -1 : static_cast<float>(std::exp2(file.number(tag::kBitsStored).value_or(16)) - 1);
    for (float& value : xray.image.pixels) value = white - value;
  }
  const std::string relationship = file.text(tag::kIntensityRelationship, frame);
  if (relationship == "LIN" || relationship == "LOG") xray.log = relationship == "LIN";
  const double sign = file.number(tag::kIntensitySign, frame).value_or(relationship == "LIN" ? 1 : 0);
  if (sign != 0) xray.polarity = (sign > 0) != inverted ? Polarity::transmission : Polarity::attenuation;
  if (!is_localizer(&file)) return xray;
  xray.is_scout = !inverted;
  xray.polarity = Polarity::attenuation;
  xray.log = false;
  mask_padding(xray);
  return xray;
}

/// An enhanced image gives each frame's time of day. None unless they all grow.
std::vector<double> acquisition_seconds(const DicomFile& file) {
  constexpr double kDay = 86400;
  std::vector<double> seconds;
  double first = 0;
  for (int frame = 0; frame < file.frames() && file.frames() > 1; ++frame) {
    const std::string text = file.text({0x0018, 0x9074, "Frame Acquisition DateTime"}, frame);
    if (text.size() < 14) return {};
    const auto part = [&](std::size_t at, std::size_t length) {
      return parse_number(text.substr(at, length)).value_or(NAN);
    };
    const double time = 3600 * part(8, 2) + 60 * part(10, 2) + part(12, text.find_first_of("+-") - 12);
    if (frame == 0) first = time;
    const double since = time - first + (first - time > kDay / 2 ? kDay : 0);
    if (frame > 0 && !(since > seconds.back())) return {};
    seconds.push_back(since);
  }
  return seconds;
}

}  // namespace

XrayFile::XrayFile(const Source& source) : path_(source.path()) {
  if (source.array() != nullptr) {
    content_ = *source.array();
    return;
  }
  const PixelFormat format = pixel_format_of(path_);
  if (format == PixelFormat::dicom) {
    content_.emplace<DicomFile>(path_);
  } else if (format == PixelFormat::tiff) {
    content_.emplace<TiffFile>(path_);
  } else if (format == PixelFormat::video) {
    content_ = open_video(path_);
  } else {
    content_ = read_stack(path_, format, {.may_leave_unread = true}, frame_warnings_);
  }
}

int XrayFile::frames() const {
  if (dicom() != nullptr) return dicom()->frames();
  if (video() != nullptr) return video()->frames();
  if (const auto* tiff = std::get_if<TiffFile>(&content_)) return tiff->pages();
  if (const auto* array = std::get_if<Array>(&content_)) return static_cast<int>(array->size[2]);
  return std::get<Stack>(content_).size[2];
}

std::vector<double> XrayFile::seconds() const {
  if (video() != nullptr) return video()->header().seconds;
  if (dicom() == nullptr) return {};
  if (std::vector<double> own = acquisition_seconds(*dicom()); !own.empty()) return own;
  // Each is the step from the frame before, in milliseconds.
  std::vector<double> steps = parse_dicom_numbers(dicom()->text(tag::kFrameTimeVector));
  if (std::ssize(steps) != frames()) {
    steps = parse_dicom_numbers(dicom()->text(tag::kFrameTime));
    steps.assign(frames(), steps.size() == 1 ? double{steps[0]} : 0);
  }
  if (!(*std::min_element(steps.begin() + (frames() > 1 ? 1 : 0), steps.end()) > 0)) return {};
  std::vector<double> all{0};
  for (std::size_t k = 1; k < steps.size(); ++k) all.push_back(all.back() + steps[k] / 1000);
  return all;
}

Xray XrayFile::read(int frame) {
  if (frame < 0 || frame >= frames()) refuse(path_, "it has no frame {}: its {} frames count from 0", frame, frames());
  if (dicom() != nullptr) return read_dicom(*dicom(), frame);
  if (video() != nullptr) return read_video(*video(), frame);
  Xray xray;
  if (auto* tiff = std::get_if<TiffFile>(&content_)) {
    xray.image = tiff->read_shown(frame);
  } else if (const auto* array = std::get_if<Array>(&content_)) {
    const Stack slice = array->slices(frame, 1);
    xray.image = Image(slice.size[0], slice.size[1], slice.values);
  } else {
    const Stack& stack = std::get<Stack>(content_);
    const std::size_t count = voxel_count({stack.size[0], stack.size[1], 1});
    xray.image = stack.unread
                     ? Image(stack.size[0], stack.size[1])
                     : Image(stack.size[0], stack.size[1], std::span(stack.values).subspan(frame * count, count));
    if (stack.unread) stack.unread->read(frame, xray.image.pixels);
  }
  int is_finite = 1;  // with no early exit, so that it is vectorised
  for (const float value : xray.image.pixels) is_finite &= static_cast<int>(std::abs(value) < 1e30F);
  if (is_finite == 0) {
    refuse(path_, "the image holds values that are not finite numbers");
  }
  return xray;
}

Image XrayFile::read_stored(int frame) {
  if (const DicomFile* file = dicom()) return stored_frame(*file, frame);
  auto* tiff = std::get_if<TiffFile>(&content_);
  return tiff != nullptr ? tiff->read_stored(frame) : read(frame).image;
}

Vec2 XrayFile::print_spacing() const {
  const auto* stack = std::get_if<Stack>(&content_);
  return stack == nullptr ? Vec2::Ones() : Vec2(stack->print_spacing.data());
}

std::optional<VoxelFrame> XrayFile::physical_frame() const {
  const auto* stack = std::get_if<Stack>(&content_);
  return stack == nullptr ? std::nullopt : stack->frame;
}

}  // namespace rayfit
