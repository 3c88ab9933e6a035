#include "core/workflow/dataset/dataset_job.h"

#include <algorithm>
#include <fstream>
#include <future>

#include "core/base/parallel.h"
#include "core/base/version.h"
#include "core/io/formats/segmentation.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/simulation/exposure.h"
#include "core/workflow/dataset/picture_maker.h"

namespace rayfit {
namespace {

constexpr int kPartPictures = 256;
// A part does not know the other CTs' labels, so it has a label's own number in place of its category.
constexpr int kToolLabel = -1;
constexpr int kLandmarksLabel = -2;

/// Some pictures of one CT, in a folder of their own. Its file has a line about itself, and then one for each picture.
struct DatasetPart {
  int subject = 0;
  std::vector<int> indices;
  Path folder;

  [[nodiscard]] Path file() const { return folder / "part.jsonl"; }
  [[nodiscard]] Path picture(int index) const { return folder / fmt::format("{:08}.png", index); }
};

std::vector<DatasetPart> parts_of(const DatasetRequest& request) {
  std::vector<DatasetPart> parts;
  const int subjects = static_cast<int>(request.recipe.subjects.size());
  for (int subject = 0; subject < subjects; ++subject) {
    for (int own = 0, index = subject; index < request.count; ++own, index += subjects) {
      if (own % kPartPictures == 0)
        parts.push_back({subject, {}, request.folder / fmt::format("ct{:04}-{:04}", subject, own / kPartPictures)});
      parts.back().indices.push_back(index);
    }
  }
  return parts;
}

std::vector<Source> sources_in(const DatasetSubject& subject) {
  std::vector<Source> sources{subject.volume};
  if (subject.segmentation) sources.push_back(as_segmentation(*subject.segmentation));
  if (subject.points) sources.push_back(*subject.points);
  return sources;
}

Json image_entry(const TrainingPicture& picture, const DatasetPart& part) {
  Json entry{{"id", picture.index},
             {"file_name", (part.folder.filename() / part.picture(picture.index).filename()).generic_string()},
             {"width", picture.camera.width()},
             {"height", picture.camera.height()},
             {"subject", picture.subject},
             {"projection", json_rows(picture.camera.projection())},
             {"world_from_volume", json_rows(picture.world_from_volume.matrix())}};
  for (const Varied which :
       {kPrimary, kSecondary, kRoll, kField, kSourceToIsocentre, kKvp, kFilter, kPhotons, kScatter, kBlur})
    entry[kVariedKeys[which].key] = picture.drawn[which];
  entry[kVariedKeys[kCollimation].key] = picture.exposure.collimation;
  entry["tools"] = Json::array();
  for (const auto& [tool, pose] : picture.tools)
    entry["tools"].push_back({{"tool", tool}, {"world_from_volume", json_rows(pose.matrix())}});
  return entry;
}

class DatasetJob {
 public:
  DatasetJob(const DatasetRequest& request, TensorDevice& device, Warnings& warnings)
      : request_(request),
        device_(device),
        warnings_(warnings),
        maker_(request.recipe, device, warnings),
        parts_(parts_of(request)) {
    inputs_ = request.recipe.tools;
    for (const DatasetSubject& subject : request.recipe.subjects) {
      for (const Source& source : sources_in(subject)) {
        if (!source.is_folder()) require_file(source.path());
      }
    }
  }

  DatasetState run() {
    Outputs whole("dataset", inputs_);
    whole.claim_in(request_.folder, {annotations_file()});
    // A shard takes neighbouring parts, and so reads few CTs.
    const auto edge = [&](std::size_t shard) { return parts_.size() * shard / request_.shard.count; };
    const auto own = std::span(parts_).subspan(edge(request_.shard.index),
                                               edge(request_.shard.index + 1) - edge(request_.shard.index));
    std::vector<const DatasetPart*> missing;
    for (const DatasetPart& part : own) {
      total_ += part.indices.size();
      if (is_written(part)) {
        done_before_ = done_ += part.indices.size();
      } else {
        missing.push_back(&part);
      }
    }
    for (const DatasetPart* part : missing) {
      if (!write(*part)) break;
    }
    await_commit();
    if (request_.stop.stop_requested()) return DatasetState::stopped;
    if (!std::ranges::all_of(parts_, [](const DatasetPart& part) { return exists(part.file()); }) ||
        !std::ranges::all_of(parts_, [&](const DatasetPart& part) { return is_written(part); }))
      return DatasetState::awaits_shards;
    write_annotations(whole);
    return DatasetState::whole;
  }

 private:
  [[nodiscard]] Path annotations_file() const { return request_.folder / "annotations.json"; }

  /// Stands for all that a CT's pictures depend on.
  const std::string& job_of(int subject) {
    std::string& job = jobs_[subject];
    if (!job.empty()) return job;
    std::string all = fmt::format("{} {} {} {}", request_.recipe.settings().dump(), Json(maker_.landmarks()).dump(),
                                  hash_each(request_.recipe.tools), subject);
    const DatasetSubject& own = request_.recipe.subjects[subject];
    for (const Source& source : sources_in(own)) all += source.hash();
    // A folder's masks are named by their files.
    if (own.segmentation && own.segmentation->is_folder()) {
      for (const Path& mask : as_segmentation(*own.segmentation).files()) all += mask.filename().string();
    }
    return job = hash_bytes(all);
  }

  /// Calls `read` with the part's first line, and a function that gives each further one.
  template <class Read>
  static auto read_part(const DatasetPart& part, const Read& read) {
    std::ifstream file(part.file());
    const auto next = [&] {
      std::string line;
      std::getline(file, line);
      return parse_json(line);
    };
    return naming(part.file(), [&] {
      const Json head = next();
      check_version(JsonValue(head), "rayfit_dataset_part", 1);
      return read(JsonValue(head), next);
    });
  }

  /// Refuses a part of another set.
  bool is_written(const DatasetPart& part) {
    if (!exists(part.file())) return false;
    const std::string& job = job_of(part.subject);
    const int count = read_part(part, [&](const JsonValue& head, const auto& /*next*/) {
      if (head["job"].text() != job)
        refuse(Code::output_taken, part.file(), "it belongs to a set of other files or settings");
      return head["count"].whole(1, kPartPictures);
    });
    return count >= std::ssize(part.indices) &&
           std::ranges::all_of(part.indices, [&](int index) { return exists(part.picture(index)); });
  }

  /// Gives each picture's line.
  std::vector<std::string> write_pictures(const DatasetPart& part, std::span<const int> indices, Outputs& outputs) {
    const int side = request_.recipe.pixels;
    const std::size_t pixels = voxel_count({side, side, 1});
    host_pictures_.resize(indices.size() * pixels);
    host_masks_.resize(host_pictures_.size() * maker_.masks());
    float* pictures = pictures_.room_for(device_, host_pictures_.size());
    std::uint8_t* masks = masks_.room_for(device_, host_masks_.size());
    const std::vector<TrainingPicture> taken = maker_.draw(indices, pictures, masks, nullptr);
    device_.copy(host_pictures_.data(), pictures, host_pictures_.size() * sizeof(float), nullptr);
    device_.copy(host_masks_.data(), masks, host_masks_.size(), nullptr);
    std::vector<std::string> lines(taken.size());
    parallel_for(static_cast<int>(taken.size()), 1, [&](int i) {
      const Image image(side, side, std::span<const float>(host_pictures_).subspan(i * pixels, pixels));
      outputs.write(part.picture(indices[i]), encode_png(image, XraySimulator::kWhite));
      Json shapes = Json::array();
      const auto add = [&](int label, Json shape) {
        if (!shape.is_null()) shapes.push_back({label, std::move(shape)});
      };
      for (int k = 0; k < maker_.masks(); ++k) {
        add(k < std::ssize(maker_.labels()) ? maker_.labels()[k].value : kToolLabel,
            coco_mask(std::span(host_masks_).subspan((i * maker_.masks() + k) * pixels, pixels), side, side));
      }
      add(kLandmarksLabel, coco_keypoints(taken[i].landmarks, side, side));
      lines[i] = Json{{"image", image_entry(taken[i], part)}, {"shapes", std::move(shapes)}}.dump() + '\n';
    });
    return lines;
  }

  bool write(const DatasetPart& part) {
    auto outputs = std::make_unique<Outputs>("dataset", inputs_);
    std::vector<Path> files{part.file()};
    for (const int index : part.indices) files.push_back(part.picture(index));
    outputs->claim_in(part.folder, files);
    if (std::exchange(loaded_subject_, part.subject) != part.subject) {
      of_subject_.clear();
      maker_.load(std::array{part.subject}, of_subject_);
      std::ranges::copy(of_subject_, std::back_inserter(warnings_));
      if (const auto& file = request_.recipe.subjects[part.subject].segmentation)
        join_labels(met_, maker_.labels(), file->path());
    }
    outputs->reserve(part.folder);
    Json labels = Json::array();
    for (const Label& label : maker_.labels()) labels.push_back({{"label", label.value}, {"name", label.name}});
    std::string text = Json{{"rayfit_dataset_part", 1},
                            {"job", job_of(part.subject)},
                            {"count", part.indices.size()},
                            {"labels", labels},
                            {"warnings", of_subject_}}
                           .dump() +
                       '\n';
    for (std::span<const int> rest = part.indices; !rest.empty();) {
      if (request_.stop.stop_requested()) return false;
      const std::span<const int> batch = rest.first(std::min(rest.size(), maker_.batch_size()));
      for (const std::string& line : write_pictures(part, batch, *outputs)) text += line;
      rest = rest.subspan(batch.size());
      if (request_.progress) request_.progress(done_ += batch.size(), total_, done_before_);
    }
    outputs->write(part.file(), text);
    await_commit();
    committing_ = std::async(std::launch::async,
                             [own = std::move(outputs), job = job_of(part.subject)] { return own->commit(job); });
    return true;
  }

  void await_commit() {
    if (committing_.valid()) std::ranges::move(committing_.get(), std::back_inserter(warnings_));
  }

  /// A set may be larger than the memory, so its annotations pass through one part at a time.
  void write_annotations(Outputs& outputs) {
    std::vector<Label> labels;
    std::map<int, Json> warnings;
    for (const DatasetPart& part : parts_) {
      read_part(part, [&](const JsonValue& head, const auto& /*next*/) {
        std::vector<Label> own;
        for (const JsonValue& label : head["labels"].items())
          own.push_back({label["label"].whole(1, INT_MAX), label["name"].text()});
        const DatasetSubject& subject = request_.recipe.subjects[part.subject];
        join_labels(labels, own, subject.segmentation.value_or(subject.volume).path());
        warnings[part.subject] = head["warnings"].json();
      });
    }
    CocoCategories categories;
    std::map<int, int> ids;
    for (const Label& label : labels) ids[label.value] = categories.add(label.name, {{"label", label.value}});
    if (!request_.recipe.tools.empty()) ids[kToolLabel] = categories.add("tool");
    if (!maker_.landmarks().empty()) ids[kLandmarksLabel] = categories.add_landmarks(maker_.landmarks());
    Json info{{"description", "Simulated X-rays. Their labels are projections of the CTs' own."},
              {"version", kVersion},
              {"air", XraySimulator::kWhite},
              {"settings", request_.recipe.settings()}};
    for (auto& [subject, own] : warnings)
      info["subjects"].push_back(
          {{"volume_hash", request_.recipe.subjects[subject].volume.hash()}, {"warnings", std::move(own)}});

    OutputFile file(outputs, annotations_file());
    file.write(fmt::format("{{\"rayfit_dataset\": 1,\n\"info\": {},\n\"categories\": {},\n\"annotations\": [",
                           info.dump(), categories.json().dump()));
    std::string images;
    std::int64_t count = 0;
    for (const DatasetPart& part : parts_) {
      std::string text;
      read_part(part, [&](const JsonValue& /*head*/, const auto& next) {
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
    std::ranges::move(outputs.commit(job_of(0)), std::back_inserter(warnings_));
  }

  const DatasetRequest& request_;
  TensorDevice& device_;
  Warnings& warnings_;
  PictureMaker maker_;
  std::vector<DatasetPart> parts_;
  std::vector<Path> inputs_;
  std::map<int, std::string> jobs_;
  int loaded_subject_ = -1;
  Warnings of_subject_;
  std::vector<Label> met_;  ///< so that another numbering is refused before its pictures are made
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::size_t done_before_ = 0;
  TensorBuffer<float> pictures_;
  TensorBuffer<std::uint8_t> masks_;
  std::vector<float> host_pictures_;
  std::vector<std::uint8_t> host_masks_;
  std::future<Warnings> committing_;
};

}  // namespace

DatasetState run_dataset_job(const DatasetRequest& request, TensorDevice& device, Warnings& warnings) {
  return DatasetJob(request, device, warnings).run();
}

}  // namespace rayfit
