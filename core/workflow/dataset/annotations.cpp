#include "core/workflow/dataset/annotations.h"

#include "core/base/version.h"
#include "core/simulation/exposure.h"
#include "core/workflow/dataset/image_maker.h"

namespace rayfit {

void write_annotations(OutputFile& file, std::span<const DatasetPart> parts, const DatasetRecipe& recipe,
                       const std::vector<std::string>& landmarks, const std::map<int, std::string>& volume_hashes) {
  std::vector<Label> labels;
  std::map<int, Json> warnings;
  for (const DatasetPart& part : parts) {
    part.read([&](const JsonValue& head, const auto& /*next*/) {
      std::vector<Label> own;
      for (const JsonValue& label : head["labels"].items())
        own.push_back({label["label"].whole(1, INT_MAX), label["name"].text()});
      const DatasetSubject& subject = recipe.subjects[part.subject];
      join_labels(labels, own, subject.segmentation.value_or(subject.volume).path());
      warnings[part.subject] = head["warnings"].json();
    });
  }
  CocoCategories categories;
  std::map<int, std::int64_t> ids;
  for (const Label& label : labels)
    ids[label.value] = categories.add(label.value, label.name, {{"label", label.value}});
  if (!recipe.tools.empty()) ids[kToolLabel] = categories.add_tool();
  if (!landmarks.empty()) ids[kLandmarksLabel] = categories.add_landmarks(landmarks);
  Json info{{"description", "Simulated X-rays. Their labels are projections of the CTs' own."},
            {"version", kVersion},
            {"air", XraySimulator::kWhite},
            {"settings", recipe.settings()}};
  for (auto& [subject, own] : warnings)
    info["subjects"].push_back({{"volume_hash", volume_hashes.at(subject)}, {"warnings", std::move(own)}});

  file.write(fmt::format("{{\"rayfit_dataset\": 1,\n\"info\": {},\n\"categories\": {},\n\"annotations\": [",
                         info.dump(), categories.json().dump()));
  std::string images;
  std::int64_t count = 0;
  for (const DatasetPart& part : parts) {
    std::string text;
    part.read([&](const JsonValue& /*head*/, const auto& next) {
      for (const int index : part.indices) {
        const Json line = next();
        images += (images.empty() ? "\n" : ",\n") + JsonValue(line)["image"].json().dump();
        for (const Json& shape : JsonValue(line)["shapes"].json()) {
          text += count++ == 0 ? "\n" : ",\n";
          text += coco_annotation(shape.at(1), count, index, ids.at(shape.at(0).get<int>())).dump();
        }
      }
    });
    file.write(text);
  }
  file.write("],\n\"images\": [" + images + "]}\n");
  file.finish();
}

}  // namespace rayfit
