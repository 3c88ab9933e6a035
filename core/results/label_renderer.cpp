#include "core/results/label_renderer.h"

#include "core/devices/open_device.h"
#include "core/image/deformed_volume.h"

namespace rayfit {
namespace {

bool is_one_bone(const Object& object) { return object.is_labelled || object.volume->units == Units::density; }

}  // namespace

std::vector<LabelChannel> label_channels(const LoadedCase& loaded) {
  std::vector<LabelChannel> channels;
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    const Object& object = loaded.scene.objects[i];
    const std::shared_ptr<const LabelMap>& map = loaded.objects[i].source.segmentation;
    channels.push_back({i, !map && is_one_bone(object) ? Label{1, object.name} : Label{0, "unlabelled"}});
    for (std::size_t k = 0; map && k < map->labels.size(); ++k) channels.push_back({i, map->labels[k]});
  }
  return channels;
}

std::shared_ptr<const LabelMap> label_map_of(const LoadedCase& loaded, std::size_t object) {
  if (const auto& map = loaded.objects.at(object).source.segmentation) return map;
  const Object& own = loaded.scene.objects[object];
  return std::make_shared<LabelMap>(is_one_bone(own) ? whole_as_label(*own.volume, own.name) : LabelMap());
}

LabelRenderer::LabelRenderer(const Device& device, const LoadedCase& loaded, Tissue tissue, const Outcome* outcome)
    : device_(open_tensor_device(device.name())) {
  const std::vector<LabelChannel> all = label_channels(loaded);
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    std::shared_ptr<const Volume> volume = loaded.scene.objects[i].volume;
    std::shared_ptr<const LabelMap> map = label_map_of(loaded, i);
    if (outcome != nullptr && !outcome->objects[i].deformation.is_none()) {
      map = std::make_shared<LabelMap>(deformed_labels(*map, *volume, outcome->objects[i].deformation));
      volume = std::make_shared<Volume>(deformed_volume(*volume, outcome->objects[i].deformation));
    }
    LabelChannels channels;
    for (const LabelChannel& channel : all) {
      if (channel.object == i) channels.push_back({channel.label.value});
    }
    parts_.push_back(
        {upload_labelled(*device_, *volume, *map, channels, tissue), channels.size(), usual_opacity(*volume)});
  }
}

std::vector<Image> LabelRenderer::draw(const Camera& camera, std::span<const std::optional<Rigid>> poses,
                                       Measure measure) const {
  std::vector<Image> all;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    const std::optional<Rigid>& pose = poses[i];
    std::vector<Image> own = pose ? draw_labels(*device_, part.grid, part.channels, camera, *pose, measure)
                                  : std::vector(part.channels, Image(camera.width(), camera.height()));
    if (measure == Measure::share && part.opacity > 0) {
      for (float& pixel : own[0].pixels) pixel = -std::expm1(-part.opacity * pixel) / part.opacity;
    }
    std::ranges::move(own, std::back_inserter(all));
  }
  return all;
}

}  // namespace rayfit
