#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <variant>

#include "error.h"
#include "results.h"

namespace rayfit {

/// A case that stays on a device, from files or from memory. One thread uses it at a time.
/// Bad input throws InputError. A pose that cannot be found is a verdict, not an exception.
class Session {
 public:
  /// Grey values by rows and then slices, with no gaps. They are borrowed: keep them alive and unchanged for as long
  /// as the session has them.
  struct Array {
    std::variant<std::span<const std::uint8_t>, std::span<const std::int16_t>, std::span<const std::uint16_t>,
                 std::span<const float>>
        values;
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t depth = 1;
  };
  using Source = std::variant<std::filesystem::path, Array>;
  using Projection = std::array<std::array<double, 4>, 3>;

  /// Members mean what the keys of a case file do.
  struct Object {
    std::string name{};
    Source volume{};
    std::optional<std::array<double, 3>> spacing_mm{};
    /// For an array, in place of `spacing_mm`: from a voxel's indices to its centre in LPS mm.
    std::optional<std::array<std::array<double, 4>, 4>> volume_from_voxel{};
    std::string units = "auto";
    std::optional<PoseMatrix> initial{};
  };

  struct View {
    std::string name{};
    std::optional<Source> image{};
    std::optional<Source> frames{};            ///< for `track`
    std::optional<std::array<int, 2>> size{};  ///< for `render` alone
    std::optional<Projection> projection{};    ///< or else
    std::filesystem::path calibration{};       ///< or else the image's DICOM header
    std::optional<std::array<double, 2>> pixel_spacing_mm{};
    std::string intensity = "auto";
    std::optional<bool> log{};
    std::optional<Source> mask{};
  };

  /// By the keys of a case file's `settings`, such as {{"search", "local"}, {"max_shift_mm", 20}}. They are laid over
  /// the case's own.
  using Settings = std::map<std::string, std::variant<bool, int, double, std::string>>;

  struct Request {
    std::vector<PoseMatrix> initial{};  ///< one for each object, in place of the case's starts
    Settings settings{};
    std::function<void(const Progress&)> progress{};  ///< called on this thread
    std::stop_token stop{};  ///< the result then holds the best poses so far, and none that was cut short is trusted
  };

  struct Pose : FoundPose {
    std::vector<std::string> reason_codes;  ///< one for each reason; unlike the words, they never change
  };

  struct Result {
    std::vector<Pose> objects;
    std::vector<std::string> warnings;
    bool cancelled = false;
    std::string json;  ///< the result file's text, with paths as they read from the case's folder
  };

  struct TrackRequest {
    std::optional<std::filesystem::path>
        folder{};  ///< gets the files of `rayfit track`, and a checkpoint to go on from
    Settings settings{};
    std::function<void(int frame, const std::string& error)> progress{};  ///< `error` says why a frame is left out
    std::stop_token stop{};
  };

  struct TrackedPose {
    std::optional<PoseMatrix> world_from_volume;  ///< none where the object is lost, or the frame was not reached
    std::string verdict;
    double score = 0;
  };

  /// `device` is "auto", "cpu", "cuda" or "cuda:N".
  explicit Session(const std::filesystem::path& case_file, const std::string& device = "auto");
  Session(const std::vector<Object>& objects, const std::vector<View>& views, const std::string& device = "auto");
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// The device in use.
  [[nodiscard]] std::string device() const;
  /// What was assumed where the case and its files are silent.
  [[nodiscard]] std::vector<std::string> assumptions() const;
  /// What looked wrong in them, or in a track of them.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// New X-rays of the same objects, whose volumes stay on the device. If they are refused, the old ones stay.
  void set_views(const std::vector<View>& views);

  /// The DRR of a view, with one pose for each object or else their initial poses.
  Radiograph render(int view, const std::vector<PoseMatrix>& world_from_volume = {});

  /// How well each pose of one object fits; higher is better. Each `level` from 0 to 2 is finer.
  std::vector<double> score(const std::vector<PoseMatrix>& world_from_volume, int object = 0, int level = 2,
                            const Settings& settings = {});

  /// Registers the objects to the views.
  Result find_poses(const Request& request);
  Result find_poses();

  /// Follows the objects through the views' frames. The result is indexed by frame and object.
  std::vector<std::vector<TrackedPose>> track(const TrackRequest& request);
  std::vector<std::vector<TrackedPose>> track();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace rayfit
