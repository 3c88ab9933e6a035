#include "core/case/image_sets.h"

#include <set>

#include "core/io/calibration.h"
#include "core/io/dicom/tags.h"

namespace rayfit {
namespace {

double seconds_between(const DicomFile& earlier, const DicomFile& later) {
  const std::optional<double> first = earlier.seconds_of_exposure();
  return first ? later.seconds_of_exposure().value_or(*first) - *first : 0;
}

double gantry_of(const DicomFile& image) { return image.number(tag::kGantryAngle).value_or(0); }

/// By their times and plans.
bool are_of_one_visit(const DicomFile& earlier, const DicomFile& later) {
  constexpr double kHour = 3600;
  const auto plans_of = [](const DicomFile& image) {
    return image.all_texts(tag::kReferencedInstance, tag::kReferencedPlans);
  };
  const bool are_timed = earlier.seconds_of_exposure() && later.seconds_of_exposure();
  return (are_timed ? std::abs(seconds_between(earlier, later)) <= kHour
                    : earlier.date_and_time().substr(0, 10) == later.date_and_time().substr(0, 10)) &&
         (plans_of(earlier).empty() || plans_of(later).empty() || plans_of(earlier) == plans_of(later));
}

/// Whether it is the next of an arc or a film.
bool follows(const DicomFile& earlier, const DicomFile& later) {
  constexpr double kMostSeconds = 60;
  constexpr double kMostDegrees = 60;
  return are_of_one_fraction(earlier, later) && seconds_between(earlier, later) <= kMostSeconds &&
         std::abs(std::remainder(gantry_of(earlier) - gantry_of(later), 360)) <= kMostDegrees;
}

/// How many of these begin a sequence; 0 if the first does not.
std::size_t sequence_length(std::span<const Header> images) {
  std::vector<const DicomFile*> run{images[0].get()};
  while (run.size() < images.size() && follows(*run.back(), *images[run.size()]))
    run.push_back(images[run.size()].get());
  return are_taken_over_time(run) || images[0]->frames() > 2 ? run.size() : 0;
}

/// Another patient's image is taken, so that the case is doubted for it.
bool takes(const ImageSet& set, const DicomFile& image) {
  constexpr double kMostSeconds = 600;
  return !set.is_sequence && std::ranges::all_of(set.images, [&](const Header& earlier) {
    return are_of_one_visit(*earlier, image) && seconds_between(*earlier, image) <= kMostSeconds &&
           Readout{gantry_of(*earlier), true}.differs_from(gantry_of(image));
  });
}

/// Whether the first of the rest joins this set. One that could pair either way goes with the nearer in time.
bool joins(const ImageSet& set, std::span<const Header> rest) {
  const bool begins_next = rest.size() > 1 && !takes(set, *rest[1]) && takes({"", {rest[0]}}, *rest[1]) &&
                           seconds_between(*rest[0], *rest[1]) < seconds_between(*set.images.back(), *rest[0]);
  return takes(set, *rest[0]) && !begins_next;
}

}  // namespace

std::string ImageSet::line() const {
  std::vector<std::string> angles;
  for (const Header& image : images) angles.push_back(fmt::format("{:g}", gantry_of(*image)));
  if (is_sequence)
    return fmt::format("{}: a sequence of {} files from gantry {} to {}", name, images.size(), angles.front(),
                       angles.back());
  std::vector<std::string> files;
  for (const Header& image : images) files.push_back(image->path().filename().string());
  return fmt::format("{}: {} at gantry {}", name, fmt::join(files, ", "), fmt::join(angles, ", "));
}

bool are_of_one_fraction(const DicomFile& earlier, const DicomFile& later) {
  return are_of_one_visit(earlier, later) && !earlier.patient().differs_from(later.patient());
}

bool are_taken_over_time(std::span<const DicomFile* const> images) {
  constexpr double kAtOnceSeconds = 0.5;
  std::set<double> times;
  for (const DicomFile* image : images) {
    if (const std::optional<double> seconds = image->seconds_of_exposure()) times.insert(*seconds);
  }
  return times.size() > 2 && *times.rbegin() - *times.begin() > kAtOnceSeconds;
}

std::vector<ImageSet> image_sets(Headers images) {
  std::map<const DicomFile*, std::tuple<std::string, double, double>> times;
  for (const Header& image : images)
    times[image.get()] = {image->date_and_time(), image->seconds_of_exposure().value_or(0),
                          image->number(tag::kInstanceNumber).value_or(0)};
  std::ranges::stable_sort(images, {}, [&](const Header& image) { return times.at(image.get()); });
  std::vector<ImageSet> sets;
  std::map<std::string, int> named;
  for (std::span<const Header> rest = images; !rest.empty();) {
    const std::size_t length = sequence_length(rest);
    if (length > 0 || sets.empty() || !joins(sets.back(), rest)) {
      std::string name = rest[0]->date_and_time();
      std::ranges::replace(name, ' ', '-');
      std::erase_if(name, [](char c) { return c != '-' && (c < '0' || c > '9'); });
      if (name.empty()) name = "undated";
      const int count = ++named[name];
      sets.push_back({count == 1 ? name : fmt::format("{}-{}", name, count), {}, length > 0});
    }
    const std::size_t taken = std::max<std::size_t>(length, 1);
    std::ranges::copy(rest.first(taken), std::back_inserter(sets.back().images));
    rest = rest.subspan(taken);
  }
  return sets;
}

}  // namespace rayfit
