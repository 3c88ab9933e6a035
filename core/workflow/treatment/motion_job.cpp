#include "core/workflow/treatment/motion_job.h"

#include <fmt/chrono.h>

#include "core/case/case_file.h"
#include "core/case/export_folder.h"
#include "core/io/dicom/tags.h"
#include "core/io/formats/pdf.h"
#include "core/results/anonymous.h"
#include "core/workflow/live/stream.h"
#include "core/workflow/treatment/motion_files.h"

namespace rayfit {
namespace {

/// A set-up's own images come before the couch's correction, so the record begins with the first sequence, if any.
Headers images_of_fraction(const ExportFolder& folder, const std::string& fraction, TargetMotion& motion) {
  const std::vector<ImageSet> sets = folder.sets(fraction);
  const auto first = std::ranges::find_if(sets, &ImageSet::is_sequence);
  const auto day_of = [](const ImageSet& set) { return set.images[0]->date_and_time().substr(0, 10); };
  Headers images;
  for (const ImageSet& set : sets) {
    const bool goes_on = !images.empty() && are_of_one_fraction(*images.back(), *set.images[0]);
    if (first != sets.end() && !set.is_sequence && !goes_on) {
      motion.findings.assumptions.push_back(
          fmt::format("the images of {} are not of the treatment, and are left out", set.name));
      motion.choices.push_back("Passed over: " + set.line());
      if (day_of(set) == day_of(*first) || day_of(set).empty()) motion.left_out += set.images.size();
      continue;
    }
    if (!images.empty() && !goes_on) folder.refuse_choice("fractions", Code::fraction_not_chosen, sets);
    images.insert(images.end(), set.images.begin(), set.images.end());
    motion.choices.push_back("Images: " + set.line());
  }
  return images;
}

std::vector<MotionImage> timed_images(const Headers& headers) {
  std::vector<MotionImage> images;
  for (const Header& header : headers) {
    const std::optional<double> exposed = header->seconds_of_exposure();
    const std::vector<double> later = header->frames() > 1 ? XrayFile(header->path()).seconds() : std::vector{0.0};
    if (!exposed || later.empty())
      refuse(header->path(), "it does not say when {} taken, so it has no place in a sequence",
             exposed ? "each frame was" : "it was");
    for (int frame = 0; frame < std::ssize(later); ++frame) {
      const double seconds = *exposed + later[frame];
      images.push_back({header->path(), frame,
                        fmt::format("{:%H:%M:%S}", fmt::gmtime(static_cast<std::time_t>(seconds))), seconds,
                        header->number(tag::kGantryAngle, frame).value_or(0)});
    }
  }
  std::ranges::stable_sort(images, {}, &MotionImage::seconds);
  for (const double first = images[0].seconds; MotionImage & image : images) image.seconds -= first;
  return images;
}

void follow_images(Stream& stream, const MotionRequest& request, TargetMotion& motion) {
  std::shared_ptr<XrayFile> file;
  for (std::size_t i = 0; i < motion.images.size(); ++i) {
    MotionImage& image = motion.images[i];
    try {
      if (!file || file->path() != image.file) file = std::make_shared<XrayFile>(image.file);
      stream.put({image.seconds, std::vector<StreamImage>{{file->read(image.frame), file, std::nullopt, image.frame}}});
      const std::optional<Answer> answer = stream.next(request.stop);
      if (!answer) {
        motion.images.resize(i);
        motion.is_stopped = true;
        return;
      }
      image.judgement = answer->outcome.objects[0];
      image.deviation = answer->deviations.at(0);
      image.delay_seconds = answer->delay_seconds;
      for (const Diagnostic& warning : answer->findings.warnings) motion.findings.warn(warning);
    } catch (const InputError& error) {
      image.judgement.reasons = {{ReasonCode::inputs_conflict, diagnostic_of(error).text()}};
      motion.findings.warn(diagnostic_of(error).led_by("an image is left out: "));
    }
    if (request.on_image) request.on_image(i + 1, motion.images.size());
  }
}

void add_shifts(std::vector<MotionImage>& images) {
  std::vector<TargetDetection> detections;
  for (const MotionImage& image : images) {
    if (image.deviation.detection) detections.push_back(*image.deviation.detection);
  }
  const std::vector<TargetShift> shifts = smoothed_shifts(detections);
  auto next = shifts.begin();
  for (MotionImage& image : images) {
    if (image.deviation.detection) image.shift = *next++;
  }
}

}  // namespace

std::optional<std::size_t> TargetMotion::first_outside() const {
  const auto first =
      std::ranges::find(images, Position::outside, [](const MotionImage& image) { return image.deviation.position; });
  return first == images.end() ? std::nullopt : std::optional<std::size_t>(first - images.begin());
}

bool TargetMotion::are_all_trusted() const {
  return std::ranges::all_of(images, [](const MotionImage& image) { return image.shift.has_value(); });
}

std::string TargetMotion::conclusion() const {
  const auto count_of = [&](Position position) {
    return std::ranges::count(images, position, [](const MotionImage& image) { return image.deviation.position; });
  };
  const std::string subject = fmt::format("The target, by {},", is_of_markers ? "its markers" : "the bone");
  const auto unknown = count_of(Position::unknown);
  const std::string rest =
      (unknown == 0 ? "" : fmt::format(" {} of the {} images cannot tell.", unknown, images.size())) +
      (left_out == 0 ? "" : fmt::format(" Left out, as not of the treatment: {} of that day's images.", left_out)) +
      (is_stopped ? " The run was stopped before the last image." : "");
  if (const std::optional<std::size_t> first = first_outside()) {
    const MotionImage& image = images[*first];
    return fmt::format(
        "{} {} the tolerance of {:g} mm at {}, {:.0f} s in, at gantry {:g}°. It was outside in {} of {} images.{}",
        subject, *first == 0 ? "was already OUTSIDE" : "LEFT", tolerance_mm, image.clock, image.seconds,
        image.gantry_degrees, count_of(Position::outside), images.size(), rest);
  }
  if (unknown == std::ssize(images))
    return fmt::format("No image tells whether the target was within {:g} mm.", tolerance_mm);
  return fmt::format("{} was not seen to leave the tolerance of {:g} mm; an image sees no move along its beam.{}",
                     subject, tolerance_mm, rest);
}

TargetMotion run_motion_job(const MotionRequest& request, const EngineSource& engine) {
  TargetMotion motion;
  ExportFolder source(request.source);
  const Headers headers = images_of_fraction(source, request.fraction, motion);
  motion.images = timed_images(headers);
  Case input = request.common;
  input.file = request.source;
  input.views = {{.image = motion.images[0].file, .frame = motion.images[0].frame}};
  std::ranges::move(source.complete(input), std::back_inserter(motion.choices));
  validate(input);

  std::vector<Path> read = input_files(input);
  for (const Header& header : headers) read.push_back(header->path());
  Outputs outputs("motion", read);
  std::vector<Path> pages{request.folder / "motion.html"};
  if (request.writes_pdf) require_page_writer(pages.emplace_back(request.folder / "motion.pdf"));
  if (!request.folder.empty()) {
    outputs.claim_in(request.folder, {request.folder / "motion.csv", request.folder / "motion.json", pages.front()});
    outputs.claim_in(request.folder, {pages.begin() + 1, pages.end()});
    outputs.reserve(request.folder);
  }

  VolumeCache volumes;
  constexpr double kAnyDegrees = 180;  // one view measures rotations too loosely to hold them to a tolerance
  Stream stream(input, {.tolerance = {.degrees = kAnyDegrees}}, volumes, engine());
  const LoadedCase& loaded = *stream.loaded();
  if (!loaded.plan)
    refuse(Code::no_isocentre, request.source,
           "the planned set-up is not known, so there is nothing to have moved from");
  motion.is_of_markers = loaded.scene.objects[0].markers.give_pose();
  motion.tolerance_mm = input.radiotherapy.value().tolerance_mm;
  std::ranges::copy(loaded.assumptions, std::back_inserter(motion.findings.assumptions));
  follow_images(stream, request, motion);
  add_shifts(motion.images);
  if (request.folder.empty()) return motion;

  const Outcome none{.objects = std::vector<ObjectOutcome>(input.objects.size())};
  const Result named{
      input, loaded, none, engine().device().name(), engine().device().description(), 0, InputHashes().of(input)};
  const AnonymousResult anonymous(named);
  outputs.write(request.folder / "motion.csv", motion_table(motion));
  Json document = motion_json(motion);
  document["case"] = stored_case(input, request.folder);
  outputs.write(request.folder / "motion.json", format_json(document));
  const std::string page = motion_page(motion, request.identifies ? named : anonymous.result());
  for (const Path& file : pages) write_page(outputs, file, page);
  if (!request.writes_pdf) outputs.retire(request.folder / "motion.pdf");
  const std::string job = data_fingerprint(input, named.input_hashes) + std::to_string(headers.size());
  for (const Diagnostic& notice : outputs.commit(job, motion.is_stopped ? Extent::stopped : Extent::whole))
    motion.findings.warn(notice);
  return motion;
}

}  // namespace rayfit
