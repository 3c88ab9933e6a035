#include "core/studies/case_track.h"

#include "core/base/parallel.h"
#include "core/case/settings_json.h"

namespace rayfit {
namespace {

std::string fingerprint_of(const Case& input, const Json& settings) {
  std::vector<Path> files = input.input_files();
  files.erase(files.begin());
  std::vector<std::string> hashes(files.size());
  parallel_for(static_cast<int>(files.size()), 1, [&](int i) {
    std::error_code missing;
    hashes[i] = std::filesystem::file_size(files[i], missing) == 0 || missing ? "" : hash_files({files[i]});
  });
  nlohmann::json document = input.document();
  document.erase("joints");
  document["settings"] = settings;
  return hash_bytes(document.dump(-1, ' ', false, Json::error_handler_t::replace) +
                    fmt::format("{}", fmt::join(hashes, ",")));
}

}  // namespace

CaseFrames::CaseFrames(const Case& input, const LoadedCase& loaded) : readers_(loaded.readers) {
  for (const View& view : loaded.scene.views) settled_.push_back(view.camera);
  for (const auto& reader : readers_) {
    if (reader->frames() != frames())
      refuse(input.file(), "its views have {} and {} frames, so they cannot be paired", frames(), reader->frames());
  }
}

std::size_t CaseFrames::pixels() const {
  std::size_t sum = 0;
  for (const Camera& camera : settled_) sum += voxel_count({camera.width(), camera.height(), 1});
  return sum;
}

std::vector<View> CaseFrames::read(int frame) const {
  std::vector<View> views;
  for (const auto& reader : readers_) {
    const Camera& settled = settled_[views.size()];
    View& view = views.emplace_back(reader->read(frame, std::array{settled.width(), settled.height()}).view);
    // A header may move the camera from frame to frame, and then knows its side. Otherwise all frames share one.
    if (view.camera.source().isApprox(settled.source()) && view.camera.axis().dot(settled.axis()) < 0)
      view.camera = view.camera.reversed();
  }
  return views;
}

Schedule schedule_of(const Case& input, const LoadedCase& loaded, int frames, std::optional<Pass> only) {
  std::vector<TrackedObject> objects;
  for (const Object& object : loaded.scene.objects)
    objects.push_back({object, loaded.objects[objects.size()].key_frames});
  return naming(input.file(), [&] { return Schedule(std::move(objects), frames, input.settings(), only); });
}

Journal open_checkpoint(const Case& input, const Path& folder) {
  return {checkpoint_file(folder), fingerprint_of(input, settings_json(input.settings())),
          [&] { return fingerprint_of(input, settings_json(as_in_first_release(input.settings()))); },
          input.document()["objects"].size()};
}

}  // namespace rayfit
