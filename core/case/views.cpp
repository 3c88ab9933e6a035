#include "core/case/views.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/base/statistics.h"
#include "core/case/numbered_name.h"
#include "core/io/formats/distortion_file.h"

namespace rayfit {

namespace {

constexpr int kMostTicks = 1000;  // from one frame to the next

/// Where files are numbered one by one, a missing number is a dropped frame. None for any other names.
std::vector<int> ticks_of_names(std::span<const Source> files) {
  const std::vector<NumberedName> names(files.begin(), files.end());
  std::vector<double> numbers;
  for (const NumberedName& name : names) {
    if (!name.number || name.pattern != names[0].pattern) return {};
    numbers.push_back(*name.number);
  }
  std::vector<int> ticks = ticks_of(numbers);
  return ticks.back() == numbers.back() - numbers.front() ? ticks : std::vector<int>();
}

/// Undoes a distortion in the image and in the mask.
void undistort(View& view, std::shared_ptr<const Distortion> distortion, const Undistortion& undistortion) {
  view.distortion = std::move(distortion);
  if (!view.image) return;
  view.image = std::make_shared<Image>(undistortion.apply(*view.image));
  view.mask = std::make_shared<Image>(undistortion.coverage(view.mask.get()));
}

}  // namespace

std::vector<int> ticks_of(std::span<const double> seconds) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < seconds.size(); ++i) steps.push_back(seconds[i] - seconds[i - 1]);
  const double usual = std::max(quantile(steps, 0.2), 1e-9);
  std::vector<int> ticks(seconds.size());
  for (std::size_t i = 0; i < steps.size(); ++i)
    ticks[i + 1] = ticks[i] + static_cast<int>(std::clamp(steps[i] / usual + 0.4, 1.0, 1.0 * kMostTicks));
  return ticks;
}

double rate_of(std::span<const int> ticks, std::span<const double> seconds) {
  double count = ticks.back() - ticks.front();
  double span = seconds.back() - seconds.front();
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    if (ticks[i] - ticks[i - 1] < kMostTicks || count == ticks[i] - ticks[i - 1]) continue;
    count -= ticks[i] - ticks[i - 1];
    span -= seconds[i] - seconds[i - 1];
  }
  return count / span;
}

ViewReader::ViewReader(ViewEntry view, std::size_t index, std::string name)
    : view_(std::move(view)),
      camera_(view_),
      place_(place_of("views", index)),
      name_(std::move(name)),
      stack_(view_.image) {
  if (const auto* list = view_.frames ? std::get_if<std::vector<Source>>(&*view_.frames) : nullptr) {
    files_ = *list;
  } else if (const Source* all = view_.frames ? &std::get<Source>(*view_.frames) : nullptr; all && all->is_folder()) {
    std::ranges::copy(all->listed_for(Listing::frames).files(), std::back_inserter(files_));
    is_folder_ = true;
    if (files_.empty()) refuse(all->path(), "the folder holds no images");
  } else if (all != nullptr) {
    stack_ = *all;
  }
  if (view_.distortion) {
    distortion_ = std::make_shared<Distortion>(read_distortion(view_.distortion->path()));
    undistortion_.emplace(*distortion_);
    if (auto* pairs = std::get_if<PointPairs>(&view_.camera)) {
      for (Vec2& pixel : pairs->pixels) {
        pixel = distortion_->corrected(pixel);
        if (!pixel.allFinite()) refuse(view_.distortion->path(), "it does not cover all of the calibration's points");
      }
      camera_ = ViewCamera(view_);
    }
  }
  frames_ = stack_ ? borrow_stack()->frames() : std::max(1, static_cast<int>(files_.size()));
  if (frames() < 1) throw InputError(fmt::format("{}.frame_offset: the view has only {} frames", place_, frames_));
  if (is_folder_) ticks_ = ticks_of_names(folder_files());
  if (!stack_) return;
  const std::shared_ptr<const XrayFile> stack = borrow_stack();
  if (const VideoFile* video = stack->video()) {
    first_number_ = video->header().first_number;
    starts_late_ = video->header().starts_late;
  }
  seconds_ = stack->seconds();
  if (!seconds_.empty()) seconds_.erase(seconds_.begin(), seconds_.begin() + view_.frame_offset);
  ticks_ = ticks_of(seconds_);
}

double ViewReader::source_number(int frame) const {
  frame += view_.frame_offset;
  return files_.empty() ? static_cast<double>(first_number_.value_or(0)) + frame
                        : NumberedName(files_[frame]).number.value_or(frame);
}

std::shared_ptr<XrayFile> ViewReader::borrow_stack() const {
  const std::scoped_lock lock(mutex_);
  const auto is_free = [](const auto& file) { return file->is_shareable() || file.use_count() == 1; };
  const auto found = std::ranges::find_if(open_stacks_, is_free);
  std::atomic_thread_fence(std::memory_order_acquire);  // the count alone does not order the last user's work
  return found != open_stacks_.end() ? *found : open_stacks_.emplace_back(std::make_shared<XrayFile>(stack_.value()));
}

LoadedView ViewReader::read() const {
  if (view_.frame) return read(*view_.frame);
  if (frames_ > 1 && view_.image) refuse(Code::frame_not_chosen, view_.image->path(), "it holds {} frames", frames_);
  if (frames_ > 1) {
    throw Refusal(Diagnostic(Code::sequence_as_image, fmt::format("the view has {} frames", frames_)).at(place_));
  }
  return read(0);
}

LoadedView ViewReader::read(int frame, std::optional<std::array<int, 2>> size) const {
  frame += view_.frame_offset;
  if (!stack_ && frame >= frames_)
    throw InputError(fmt::format("{}: it has no frame {}: its {} frames count from 0", place_, frame, frames_));
  const std::shared_ptr<XrayFile> file = stack_           ? borrow_stack()
                                         : files_.empty() ? nullptr
                                                          : std::make_shared<XrayFile>(files_[frame]);
  if (!stack_ && file && file->frames() > 1)
    refuse(file->path(), "it holds {} frames, but stands for one", file->frames());
  Xray xray = file ? file->read(stack_ ? frame : 0) : Xray{};
  Detector detector{xray.image.width, xray.image.height, frame, stack_ ? frame : 0, frames_};
  if (view_.size) {
    const auto [width, height] = *view_.size;
    if (file && (width != detector.width || height != detector.height)) {
      refuse(file->path(), "its size is {} x {}, but the view's stated size is {} x {}", detector.width,
             detector.height, width, height);
    }
    detector.width = width;
    detector.height = height;
  }
  if (size && *size != std::array{detector.width, detector.height})
    refuse(file->path(), "its size differs from that of the view's other frames");
  return view_of(std::move(xray), file, detector, [this] { return frames_ > 1 ? specimen() : nullptr; });
}

LoadedView ViewReader::with_image(Xray xray, const std::shared_ptr<const XrayFile>& file, int frame,
                                  const std::shared_ptr<const Image>& specimen) const {
  const Detector detector{xray.image.width, xray.image.height, frame, frame, file ? file->frames() : 1};
  return view_of(std::move(xray), file, detector, [&] { return specimen; });
}

LoadedView ViewReader::view_of(Xray xray, const std::shared_ptr<const XrayFile>& file, const Detector& detector,
                               const std::function<std::shared_ptr<const Image>()>& specimen) const {
  const bool has_image = !xray.image.empty();
  Calibration calibration = at_place(place_, [&] { return camera_.calibration(file.get(), detector); });
  View view{.name = name_,
            .camera = calibration.camera,
            .mask = has_image ? mask_for(xray) : nullptr,
            .depth = depth_range(calibration),
            .camera_kind = view_.camera_kind.value_or(CameraKind::exact),
            .may_be_nominal = !view_.camera_kind && calibration.is_from_header && calibration.world == World::patient,
            .has_pixel_spacing = calibration.pixel_spacing_mm.has_value(),
            .fits_distortion = view_.fits_distortion,
            .slot = calibration.slot};
  if (view.slot && (distortion_ || view.fits_distortion))
    throw InputError(place_ + ".distortion: a slot camera has none, but for the spacing of its pixels");
  if (has_image && mask_frames_ > 1)
    calibration.warnings.push_back(fmt::format("the mask has {} frames, and only its first is used.", mask_frames_));
  for (const std::string& assumption : xray.assumptions)
    calibration.origins.push_back(std::string(kAssumed) + assumption);
  set_intensity(xray, specimen, view);
  if (has_image) view.image = std::make_shared<Image>(std::move(xray.image));
  if (distortion_) {
    naming(view_.distortion.value().path(), [&] { require_size(*distortion_, detector.width, detector.height); });
    undistort(view, distortion_, undistortion_.value());
  } else if (view.slot && view.slot->spacing == SlotSpacing::equal_angles) {
    const auto fan = std::make_shared<Distortion>(equal_angles_distortion(view.camera));
    undistort(view, fan, Undistortion(*fan));
  }
  return {view, calibration, file, detector.frame_in_file};
}

std::shared_ptr<const Image> ViewReader::mask_for(const Xray& xray) const {
  const std::scoped_lock lock(mutex_);
  if (view_.mask && !mask_) {
    const Path& file = view_.mask->path();
    XrayFile masks(*view_.mask);
    mask_frames_ = masks.frames();
    Image mask = masks.read_stored(0);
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

std::shared_ptr<const Image> ViewReader::specimen() const {
  std::call_once(has_specimen_, [&] {
    for (int frame = 0; frame < frames_; frame = 2 * frame + 1) {
      try {
        Image image = (stack_ ? borrow_stack()->read(frame) : XrayFile(files_[frame]).read(0)).image;
        const bool shows_something = !is_blank(image);
        if (shows_something || !specimen_) specimen_ = std::make_shared<Image>(std::move(image));
        if (shows_something) return;
      } catch (const InputError&) {
        continue;  // whoever needs that frame reports it
      }
    }
  });
  return specimen_;
}

void ViewReader::set_intensity(const Xray& xray, const std::function<std::shared_ptr<const Image>()>& specimen,
                               View& view) const {
  const std::optional<Polarity> polarity = view_.polarity ? view_.polarity : xray.polarity;
  const std::optional<bool> takes_log = view_.log ? view_.log : xray.log;
  view.polarity_is_guess = !view_.polarity && !xray.is_scout;
  view.log_is_guess = !takes_log;
  if (xray.image.empty()) {
    view.intensity = {polarity.value_or(Polarity::attenuation), takes_log.value_or(false)};
    return;
  }
  if (!(polarity && takes_log)) view.specimen = specimen();
  view.intensity = resolve_intensity(view.specimen ? *view.specimen : xray.image, polarity, takes_log);
}

DepthRange ViewReader::depth_range(const Calibration& calibration) const {
  if (view_.depth) return *view_.depth;
  constexpr double kOffAxisShare = 0.25;
  if (const std::optional<SlotGeometry>& slot = calibration.slot)
    return {(1 - kOffAxisShare) * slot->source_to_axis_mm, (1 + kOffAxisShare) * slot->source_to_axis_mm};
  // A detector of another size than was guessed looks like another depth.
  if (!calibration.pixel_spacing_mm)
    return view_.camera_kind == CameraKind::unknown ? DepthRange{300, 1500} : DepthRange{};
  const double to_detector = calibration.camera.detector_depth(*calibration.pixel_spacing_mm);
  return {0.3 * to_detector, 0.95 * to_detector};
}

}  // namespace rayfit
