#include "core/case/views.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/case/view_camera.h"
#include "core/io/limits.h"
#include "core/io/pixels/format.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

bool is_picture_name(const Path& file) {
  static const std::vector<std::string> known{".png", ".tif", ".tiff", ".jpg",  ".jpeg", ".dcm",
                                              ".ima", ".mha", ".mhd",  ".nrrd", ".nii",  ".nii.gz"};
  // A damaged frame must keep its place, or all later ones would be numbered wrongly.
  return std::ranges::count(known, extension_of(file)) > 0 ||
         (!std::filesystem::is_empty(file) && pixel_format_of(file) != PixelFormat::unknown);
}

std::array<int, 2> size_of_view(const JsonValue& size) {
  static_cast<void>(size.numbers(2));
  const std::array<int, 2> result{size.items()[0].whole(1, limits::kSide), size.items()[1].whole(1, limits::kSide)};
  if (voxel_count({result[0], result[1], 1}) > limits::kPixels)
    size.refuse(fmt::format("the size exceeds the limit of {} pixels", limits::kPixels));
  return result;
}

}  // namespace

ViewReader::ViewReader(const JsonValue& view, Path folder, std::string name)
    : json_(view.json()), view_(json_, view.place()), folder_(std::move(folder)), name_(std::move(name)) {
  const std::optional<JsonValue> source = is_sequence() ? view_.find("frames") : view_.find("image");
  if (!source) return;
  std::error_code error;
  if (is_sequence() && source->json().is_array()) {
    for (const JsonValue& item : source->items()) files_.push_back(item.path(folder_));
  } else if (const Path path = source->path(folder_); is_sequence() && is_directory(path, error)) {
    std::ranges::copy_if(list_files(path), std::back_inserter(files_), is_picture_name);
    if (files_.empty()) refuse(path, "the folder holds no images");
  } else {
    stack_ = path;
  }
  frames_ = !stack_.empty() ? borrow_stack()->frames() : static_cast<int>(files_.size());
  if (frames_ == 0) source->refuse("the list is empty");
}

std::shared_ptr<XrayFile> ViewReader::borrow_stack() const {
  const std::scoped_lock lock(mutex_);
  const auto is_free = [](const auto& file) { return file->is_in_memory() || file.use_count() == 1; };
  const auto found = std::ranges::find_if(open_stacks_, is_free);
  std::atomic_thread_fence(std::memory_order_acquire);  // the count alone does not order the last user's work
  return found != open_stacks_.end() ? *found : open_stacks_.emplace_back(std::make_shared<XrayFile>(stack_));
}

LoadedView ViewReader::read() const {
  if (const std::optional<JsonValue> frame = view_.find("frame")) return read(frame->whole(0, limits::kFrames));
  if (frames_ > 1 && !is_sequence()) refuse(stack_, "it holds {} frames; pick one with \"frame\", from 0", frames_);
  if (frames_ > 1)
    view_.refuse(
        fmt::format("the view has {} frames; pick one with \"frame\" or --frame, or use `rayfit track`", frames_));
  return read(0);
}

LoadedView ViewReader::read(int frame, std::optional<std::array<int, 2>> size) const {
  if (stack_.empty() && frame >= frames_)
    view_.refuse(fmt::format("it has no frame {}: its {} frames count from 0", frame, frames_));
  const std::shared_ptr<XrayFile> file = !stack_.empty()  ? borrow_stack()
                                         : files_.empty() ? nullptr
                                                          : std::make_shared<XrayFile>(files_[frame]);
  if (stack_.empty() && file && file->frames() > 1)
    refuse(file->path(), "it holds {} frames, but stands for one", file->frames());
  Xray xray = file ? file->read(stack_.empty() ? 0 : frame) : Xray{};
  Detector detector{xray.image.width, xray.image.height, frame, frames_ > 1};
  if (const std::optional<JsonValue> stated = view_.find("size")) {
    const auto [width, height] = size_of_view(*stated);
    if (file && (width != detector.width || height != detector.height)) {
      refuse(file->path(), "its size is {} x {}, but the view's \"size\" is {} x {}", detector.width, detector.height,
             width, height);
    }
    detector.width = width;
    detector.height = height;
  }
  if (size && *size != std::array{detector.width, detector.height})
    refuse(file->path(), "its size differs from that of the view's other frames");
  if (stack_.empty() && file && file->dicom() != nullptr) detector.frame = 0;

  const Calibration calibration = view_calibration(view_, folder_, file.get(), detector);
  View view{.name = name_,
            .camera = calibration.camera,
            .mask = file ? mask_for(xray) : nullptr,
            .depth = depth_range(calibration)};
  set_intensity(xray, view);
  if (file) view.image = std::make_shared<Image>(std::move(xray.image));
  return {view, calibration, file};
}

std::shared_ptr<const Image> ViewReader::mask_for(const Xray& xray) const {
  const std::scoped_lock lock(mutex_);
  if (const std::optional<JsonValue> name = view_.find("mask"); name && !mask_) {
    const Path file = name->path(folder_);
    Image mask = XrayFile(file).read(0).image;
    if (mask.width != xray.image.width || mask.height != xray.image.height) {
      refuse(file, "the mask's size is {} x {}, but the image's is {} x {}", mask.width, mask.height, xray.image.width,
             xray.image.height);
    }
    for (float& value : mask.pixels) value = value > 0 ? 1 : 0;
    if (std::ranges::max(mask.pixels) == 0) refuse(file, "the mask is 0 everywhere, and so leaves nothing to match");
    mask_ = std::make_shared<Image>(std::move(mask));
  }
  if (xray.shutter.empty()) return mask_;
  auto both = std::make_shared<Image>(xray.shutter);
  if (mask_) std::ranges::transform(both->pixels, mask_->pixels, both->pixels.begin(), std::multiplies{});
  return both;
}

void ViewReader::set_intensity(const Xray& xray, View& view) const {
  const std::optional<JsonValue> intensity = view_.find("intensity");
  const std::optional<Polarity> polarity = intensity ? intensity->choice_or_auto<Polarity>() : std::nullopt;
  const std::optional<JsonValue> log = view_.find("log");
  const std::optional<bool> takes_log = log && log->json() != "auto" ? log->flag() : xray.log;
  view.polarity_is_guess = !polarity;
  view.log_is_guess = !takes_log;
  view.intensity = xray.image.empty() ? Intensity{polarity.value_or(Polarity::attenuation), takes_log.value_or(false)}
                                      : resolve_intensity(xray.image, polarity ? polarity : xray.polarity, takes_log);
}

DepthRange ViewReader::depth_range(const Calibration& calibration) const {
  if (const std::optional<JsonValue> range = view_.find("source_to_object_mm")) {
    const Vec2 depths = range->positives(2);
    if (depths[0] > depths[1] || depths[1] > 100 * depths[0])
      range->refuse("expected the nearest distance and then the farthest, at most 100 times that");
    return {depths[0], depths[1]};
  }
  if (!calibration.pixel_spacing_mm) return {};
  const double to_detector = std::sqrt(calibration.pixel_spacing_mm->prod() / calibration.camera.pixel_pitch().prod());
  return {0.3 * to_detector, 0.95 * to_detector};
}

}  // namespace rayfit
