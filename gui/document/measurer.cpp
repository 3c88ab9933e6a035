#include "gui/document/measurer.h"

#include "gui/document/reader.h"
#include "gui/document/tracks.h"

namespace rayfit::gui {
namespace {

Measures measured_with(const TrackedFrames& frames, const Contents& contents, std::optional<double> cutoff_hz,
                       const TrackMeter::Names& names) {
  const Track track = track_of(every_frame(frames, contents));
  return measures_of(smoothed_as({.cutoff_hz = cutoff_hz}, track, *contents.sequence, contents.loaded.scene.objects),
                     *contents.sequence, *contents.meter, names);
}

std::vector<DistanceMap> maps_at(const Contents& contents, const std::vector<Mat4>& poses) {
  std::vector<DistanceMap> maps;
  for (std::size_t i = 0; i < contents.loaded.joints.size(); ++i) {
    const Joint& joint = contents.loaded.joints[i];
    const std::shared_ptr<const Contact>& contact = contents.meter->contact(i);
    if (!contact || poses[joint.parent].isZero() || poses[joint.child].isZero()) continue;
    const Rigid child_from_parent = Rigid(poses[joint.child]).inverse() * Rigid(poses[joint.parent]);
    const double nearest =
        std::ranges::min(contact->touches(child_from_parent, Vec3::UnitY()), {}, &Touch::gap_mm).gap_mm;
    if (nearest > Contact::kFarthestMm) continue;
    for (const int end : {0, 1}) {
      const ContactEntry& entry = joint.entry.contact.value();
      maps.push_back({end == 0 ? joint.parent : joint.child, contact, end,
                      !(end == 0 ? entry.parent_surface : entry.child_surface), contact->mesh(end).normals(),
                      contact->distance_map(end, child_from_parent, std::abs(nearest) + 1.5 * kColouredMm), nearest});
    }
  }
  return maps;
}

}  // namespace

Measurer::Measurer(const Document& document)
    : document_(document),
      worker_([](const Diagnostic& cause) { qWarning("The track cannot be measured: %s", cause.text().c_str()); },
              [this] { schedule(); }) {
  connect(&document, &Document::changed, this, &Measurer::schedule);
  connect(&document, &Document::opened, this, [this] { cutoff_hz_.reset(); });
  // What was measured of other objects or joints must not be drawn as these.
  connect(&document, &Document::rearranged, this, [this] {
    sources_ = {};
    shown_ = {};
    mapped_ = {};
    maps_.clear();
    Q_EMIT measured();
  });
}

void Measurer::set_cutoff_hz(std::optional<double> hz) {
  cutoff_hz_ = hz;
  schedule();
}

std::optional<double> Measurer::usable_cutoff() const {
  const std::optional<double> rate = document_.is_sequence() ? document_.contents()->sequence->rate_hz() : std::nullopt;
  return cutoff_hz_ && rate && 2 * *cutoff_hz_ < *rate ? cutoff_hz_ : std::nullopt;
}

Curves Measurer::curves_to_export() const {
  const ShownNames names(document_.state().input);
  return measured_with(*document_.state().track, *document_.contents(), usable_cutoff(), {names.objects, names.views})
      .curves;
}

void Measurer::schedule() {
  if (!document_.is_open() || worker_.is_busy()) return;
  if (document_.is_sequence()) measure_track();
  if (document_.live_track().empty()) map_distances();
}

void Measurer::measure_track() {
  constexpr std::size_t kLiveStride = 4;
  const Sources sources{document_.contents()->meter, document_.state().track,
                        document_.live_track().size() / kLiveStride, usable_cutoff()};
  if (std::exchange(sources_, sources) == sources) return;
  TrackMeter::Names names;
  for (const Object& object : document_.scene().objects) names.objects.push_back(object.name);
  for (std::size_t i = 0; i < document_.scene().views.size(); ++i)
    names.views.push_back(view_label(document_.state().input, i));
  worker_.submit(
      [this, sources, names, contents = document_.contents(),
       frames = merged(*sources.track, document_.live_track(), document_.chosen_objects())](const std::stop_token&) {
        Shown shown{std::make_shared<Measures>(measured_with(frames, *contents, {}, names))};
        if (sources.cutoff_hz)
          shown.filtered = std::make_shared<Measures>(measured_with(frames, *contents, sources.cutoff_hz, names));
        worker_.post([this, sources, shown] {
          if (sources_ != sources) return;
          shown_ = shown;
          Q_EMIT measured();
        });
      });
}

void Measurer::map_distances() {
  if (document_.contents()->loaded.joints.empty()) return;
  decltype(mapped_) wanted{document_.contents()->meter, {}};
  for (int i = 0; i < std::ssize(document_.scene().objects); ++i) {
    const std::optional<Rigid> pose = document_.stated_pose(i);
    wanted.second.push_back(pose ? pose->matrix() : Mat4::Zero());
  }
  if (std::exchange(mapped_, wanted) == wanted) return;
  worker_.submit([this, wanted, contents = document_.contents()](const std::stop_token&) {
    worker_.post([this, wanted, maps = maps_at(*contents, wanted.second)]() mutable {
      if (mapped_ != wanted) return;
      maps_ = std::move(maps);
      Q_EMIT measured();
    });
  });
}

}  // namespace rayfit::gui
