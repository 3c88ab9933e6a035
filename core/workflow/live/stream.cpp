#include "core/workflow/live/stream.h"

#include "core/base/parallel.h"

namespace rayfit {
namespace {

void check_for_stream(const Case& input) {
  validate(input);

  if (std::ranges::any_of(input.objects, [](const ObjectEntry& object) { return !object.screws.empty(); }))
    refuse(input.file, "a stream cannot find screws; give their plans as points to have them drawn");
  if (std::ranges::any_of(input.views, &ViewEntry::fits_distortion))
    refuse(Code::camera_not_exact, input.file, "a stream needs a known distortion");
}

}  // namespace

StreamImage read_stream_image(const Source& source) {
  const auto file = std::make_shared<XrayFile>(source);
  return {file->read(file->frames() - 1), source.array() != nullptr ? nullptr : file};
}

StreamFrame read_stream_frame(double time, std::span<const Source> images, std::span<const Mat34> projections) {
  if (!projections.empty() && projections.size() != images.size())
    throw InputError(
        fmt::format("expected a projection for each of the {} images, not {}", images.size(), projections.size()));
  std::vector<StreamImage> all(images.size());
  parallel_for(static_cast<int>(all.size()), 1, [&](int i) {
    all[i] = read_stream_image(images[i]);
    if (!projections.empty()) all[i].projection = projections[i];
  });
  return {time, std::move(all)};
}

Stream::Stream(Case input, StreamOptions options, VolumeCache& volumes, Engine& engine)
    : input_(std::move(input)),
      options_(std::move(options)),
      volumes_(volumes),
      engine_(engine),
      takes_headers_(std::ranges::any_of(input_.views, &ViewEntry::awaits_header)),
      specimens_(input_.views.size()),
      headers_(input_.views.size()),
      follower_(engine, input_.settings) {
  check_for_stream(input_);
  readers_ = naming(input_.file, [&] { return open_views(input_); });
  if (takes_headers_) {
    naming(input_.file, [&] { volumes_.read(input_.objects); });
  } else {
    load(input_);
  }
  for (const auto& reader : readers_) {
    const std::optional<std::array<int, 2>>& stated = input_.views[sizes_.size()].size;
    if (stated) {
      sizes_.push_back(*stated);
      continue;
    }
    const LoadedView first = reader->read(0);
    if (first.calibration.is_from_header) headers_[sizes_.size()] = first.file;
    sizes_.push_back({first.view.camera.width(), first.view.camera.height()});
  }
  if (!options_.folder.empty()) table_.emplace(input_, options_.folder);
}

void Stream::load(const Case& input) {
  LoadedCase loaded = load_case(input, volumes_, input.is_sequence() ? std::optional(input.trial.first) : std::nullopt);
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    Object& object = loaded.scene.objects[i];
    if (const auto& keys = loaded.objects[i].key_frames;
        !keys.empty() && (!object.initial_pose || keys.contains(input.trial.first)))
      object.initial_pose = keys.contains(input.trial.first) ? keys.at(input.trial.first) : keys.begin()->second;
    naming(input.file, [&] { require_start(object, input.settings); });
  }
  if (loaded.scene.objects[0].focus)
    refuse(input.file, "a stream cannot match on a structure, unless that holds markers");
  if (std::ranges::any_of(loaded.scene.views, &View::fits_slot))
    refuse(Code::slot_not_settled, input.file, "a stream needs all of a slot camera");
  // The couch may have moved since, and a correction must not be added to old read-outs.
  loaded.record.readouts = {};
  loaded.record.image_dates.assign(input.views.size(), "");
  tolerance_.emplace(options_.tolerance, input, loaded, loaded.warnings);
  engine_.prepare(loaded.scene.objects, input.settings);
  loaded_ = std::make_shared<LoadedCase>(std::move(loaded));
}

void Stream::load_with(std::span<const StreamImage> images) {
  Case whole = input_;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!whole.views[i].awaits_header() || !images[i].file) continue;
    whole.views[i].image = images[i].file->path();
    whole.views[i].frame = images[i].file->frames() - 1;
  }
  load(whole);
}

void Stream::put(StreamFrame frame) {
  const std::scoped_lock lock(arrival_mutex_);
  frames_.put({std::move(frame), arrived_++});
}

LoadedView Stream::view_of(StreamImage image, std::size_t index) {
  auto& [xray, file, projection, picked] = image;
  std::shared_ptr<const Image>& specimen = specimens_[index];
  if (!specimen && !is_blank(xray.image)) specimen = std::make_shared<Image>(xray.image);
  const bool has_header = file && file->dicom() != nullptr;
  const bool borrows_header = !has_header && headers_[index];
  const int frame = borrows_header ? input_.views[index].frame.value_or(0)
                    : file         ? picked.value_or(file->frames() - 1)
                                   : 0;
  // Each file may be processed in its own way, but a camera's frames are all alike.
  LoadedView own = readers_[index]->with_image(std::move(xray), borrows_header ? headers_[index] : file, frame,
                                               has_header ? nullptr : specimen);
  own.file = file;
  if (!projection) return own;
  if (own.view.camera_kind == CameraKind::unknown)
    throw Refusal({Code::camera_contradicts_unknown,
                   fmt::format("the camera of '{}' is unknown, so it takes no projection", own.view.name)});
  own.view.camera = at_place(own.view.name, [&] { return own.view.camera.with_projection(*image.projection); });
  own.calibration.side_is_known = false;
  return own;
}

void Stream::take_images(std::vector<StreamImage> images, Answer& answer) {
  if (images.size() != readers_.size())
    throw InputError(fmt::format("expected an image for each of the {} views, not {}", readers_.size(), images.size()));
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Image& image = images[i].xray.image;
    if (std::array{image.width, image.height} == sizes_[i]) continue;
    refuse(images[i].file ? images[i].file->path() : Path(readers_[i]->name()),
           "its size is {} x {}, but the view's is {}", image.width, image.height, fmt::join(sizes_[i], " x "));
  }
  // What was wrong with one file must not stay with the case.
  if (takes_headers_ && (!loaded_ || !loaded_->doubts.empty())) load_with(images);

  std::vector<std::optional<LoadedView>> read(images.size());
  parallel_for(static_cast<int>(images.size()), 1, [&](int i) { read[i] = view_of(std::move(images[i]), i); });
  std::vector<LoadedView> all;
  for (std::optional<LoadedView>& own : read) all.push_back(std::move(own.value()));
  Findings& findings = answer.findings;
  if (patient_) findings.patients.push_back(*patient_);
  std::optional<LoadedCase> stated = check_frame(all, input_, *loaded_, follower_.last_pose(), findings);
  answer.loaded = stated ? std::make_shared<LoadedCase>(std::move(*stated)) : loaded_;
  for (const auto& named : findings.patients) {
    if (!patient_ && findings.doubts.empty() && !(named.second.id + named.second.name).empty()) patient_ = named;
  }
  for (LoadedView& own : all) answer.views.push_back(std::move(own.view));
}

Scene Stream::scene_of(const Answer& answer) const {
  Scene scene{answer.loaded->scene.objects, answer.views};
  for (Object& object : scene.objects) {
    std::ranges::copy_if(answer.findings.doubts, std::back_inserter(object.doubts), [&](const Reason& doubt) {
      return std::ranges::count(loaded_->doubts, doubt.text, &Reason::text) == 0;
    });
  }
  for (View& view : scene.views) view.may_be_nominal = view.may_be_nominal && !tolerance_.value().is_set();
  return scene;
}

double Stream::seconds_of(const Arrival& arrival) {
  constexpr double kLeastStep = 1e-6;
  constexpr double kHeaderResolution = 1;
  Times now{arrival.frame.time, clock_.seconds() - arrival.since.seconds(), 0, arrival.frame.exposed};
  if (const std::optional<Times>& last = last_times_) {
    // Some senders stamp all frames alike, and a clock may be set back.
    const double stamped = now.own > last->own ? now.own - last->own : now.arrived - last->arrived;
    // Shots that were minutes apart may be exported together.
    const double exposed = now.exposed && last->exposed ? *now.exposed - *last->exposed - kHeaderResolution : 0;
    now.seconds = last->seconds + std::max({kLeastStep, stamped, exposed});
  }
  return last_times_.emplace(now).seconds;
}

std::optional<Answer> Stream::next(const std::stop_token& stop) {
  std::optional<Arrival> arrival = frames_.take(stop);
  if (!arrival) return std::nullopt;
  Answer answer{arrival->number, arrival->number - std::exchange(next_number_, arrival->number + 1),
                arrival->frame.time};
  answer.loaded = loaded_;
  answer.stamp = arrival->frame.stamp;
  answer.findings.assumptions = arrival->frame.assumptions;
  try {
    if (!std::isfinite(answer.time)) throw InputError("a frame's time must be a finite number");
    if (auto* images = std::get_if<std::vector<StreamImage>>(&arrival->frame.views)) {
      take_images(std::move(*images), answer);
    } else {
      answer.views = std::get<std::vector<View>>(arrival->frame.views);
    }
  } catch (const InputError& error) {
    throw FrameRefusal(diagnostic_of(error));
  }
  answer.seconds = seconds_of(*arrival);
  Follower::Pace pace{stop};
  if (options_.is_live) pace.is_overtaken = [this] { return frames_.has_item(); };
  answer.outcome = naming(input_.file, [&] { return follower_.follow(answer.seconds, scene_of(answer), pace); });
  if (stop.stop_requested()) return std::nullopt;

  answer.deviations = tolerance_.value().measure(answer.seconds, input_, *answer.loaded, answer.outcome);
  Findings& findings = answer.findings;
  for (const Diagnostic& warning : loaded_->warnings) findings.warn(warning);
  for (const std::string& note : answer.outcome.notes) {
    // A reason is worded anew in every frame, and would bury all other warnings.
    const auto gives_it = [&](const ObjectOutcome& found) {
      return std::ranges::count(found.reasons, note, &Reason::text) > 0;
    };
    if (std::ranges::none_of(answer.outcome.objects, gives_it)) findings.warn(note);
  }
  for (const std::string& assumption : loaded_->assumptions) {
    if (std::ranges::count(findings.assumptions, assumption) == 0) findings.assumptions.push_back(assumption);
  }
  answer.delay_seconds = arrival->since.seconds();
  for (const Diagnostic& notice : table_ ? table_->append(answer) : Warnings()) findings.warn(notice);
  return answer;
}

}  // namespace rayfit
