#pragma once

#include "gui/document/document.h"
#include "gui/document/worker.h"

namespace rayfit::gui {

/// How far one of a joint's surfaces is from the other.
struct DistanceMap {
  std::size_t object = 0;
  std::shared_ptr<const Contact> contact;
  int end = 0;
  bool is_own_surface = false;  ///< of the object, and not one beside it, such as an insert
  std::vector<Vec3> normals;
  std::vector<float> distances;
  double nearest_mm = 0;
};

/// Keeps a track's curves, and the distance maps of the poses on show, up to date on a thread of its own.
class Measurer : public QObject {
  Q_OBJECT

 public:
  explicit Measurer(const Document& document);

  /// Null while there is no track.
  [[nodiscard]] const Measures* measures() const { return shown_.measures.get(); }
  /// Null without a cut-off.
  [[nodiscard]] const Measures* filtered() const { return shown_.filtered.get(); }
  [[nodiscard]] const std::vector<DistanceMap>& maps() const { return maps_; }
  /// As they are exported, with the filter and with no name that is a file's.
  [[nodiscard]] Curves curves_to_export() const;

  [[nodiscard]] const std::optional<double>& cutoff_hz() const { return cutoff_hz_; }
  void set_cutoff_hz(std::optional<double> hz);
  [[nodiscard]] bool is_busy() const { return worker_.is_busy(); }

 Q_SIGNALS:
  void measured();

 private:
  /// What curves are made from.
  struct Sources {
    std::shared_ptr<const TrackMeter> meter;
    std::shared_ptr<const TrackedFrames> track;
    std::size_t live_frames = 0;
    std::optional<double> cutoff_hz;

    bool operator==(const Sources&) const = default;
  };
  struct Shown {
    std::shared_ptr<const Measures> measures;
    std::shared_ptr<const Measures> filtered;
  };

  void schedule();
  void measure_track();
  void map_distances();
  /// None if the frames do not allow it.
  [[nodiscard]] std::optional<double> usable_cutoff() const;

  const Document& document_;
  std::optional<double> cutoff_hz_;
  Sources sources_;
  Shown shown_;
  std::pair<std::shared_ptr<const TrackMeter>, std::vector<Mat4>> mapped_;
  std::vector<DistanceMap> maps_;
  Worker worker_;
};

}  // namespace rayfit::gui
