#include "core/workflow/dataset/dataset_job.h"

#include <algorithm>
#include <future>

#include "core/base/parallel.h"
#include "core/io/output.h"
#include "core/io/pixels/writers.h"
#include "core/simulation/exposure.h"
#include "core/workflow/dataset/annotations.h"
#include "core/workflow/dataset/image_maker.h"

namespace rayfit {
namespace {

constexpr int kPartImages = 256;

std::vector<DatasetPart> parts_of(const DatasetRequest& request) {
  std::vector<DatasetPart> parts;
  const int subjects = static_cast<int>(request.recipe.subjects.size());
  for (int subject = 0; subject < subjects; ++subject) {
    for (int own = 0, index = subject; index < request.count; ++own, index += subjects) {
      if (own % kPartImages == 0)
        parts.push_back({subject, {}, request.folder / fmt::format("ct{:04}-{:04}", subject, own / kPartImages)});
      parts.back().indices.push_back(index);
    }
  }
  return parts;
}

Json image_entry(const TrainingImage& image, const DatasetPart& part) {
  Json entry{{"id", image.index},
             {"file_name", (part.folder.filename() / part.image(image.index).filename()).generic_string()},
             {"width", image.camera.width()},
             {"height", image.camera.height()},
             {"subject", image.subject},
             {"projection", json_rows(image.camera.projection())},
             {"world_from_volume", json_rows(image.world_from_volume.matrix())}};
  for (const Varied which :
       {kPrimary, kSecondary, kRoll, kField, kSourceToIsocentre, kKvp, kFilter, kPhotons, kScatter, kBlur})
    entry[kVariedKeys[which].key] = image.drawn[which];
  entry[kVariedKeys[kCollimation].key] = image.exposure.collimation;
  entry["tools"] = Json::array();
  for (const auto& [tool, pose] : image.tools)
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
    for (const DatasetSubject& subject : request.recipe.subjects) subject.require_files();
  }

  DatasetState run() {
    Outputs whole("dataset");
    whole.claim_in(request_.folder, {annotations_file()});
    std::vector<const DatasetPart*> missing;
    for (const DatasetPart& part : request_.shard.of(parts_)) {
      total_ += part.indices.size();
      if (is_written(part)) {
        done_before_ = done_ += part.indices.size();
      } else {
        missing.push_back(&part);
      }
    }
    if (!missing.empty() && exists(annotations_file())) {
      // It may describe other images of the same names.
      whole.retire(annotations_file());
      std::ranges::move(whole.commit(job_of(0)), std::back_inserter(warnings_));
    }
    for (const DatasetPart* part : missing) {
      if (!write(*part)) break;
    }
    await_commit();
    if (request_.stop.stop_requested()) return DatasetState::stopped;
    if (!std::ranges::all_of(parts_, [](const DatasetPart& part) { return exists(part.file()); }) ||
        !std::ranges::all_of(parts_, [&](const DatasetPart& part) { return is_written(part); }))
      return DatasetState::awaits_shards;
    OutputFile file(whole, annotations_file());
    write_annotations(file, parts_, request_.recipe, maker_.landmarks(), volume_hashes_);
    std::ranges::move(whole.commit(job_of(0)), std::back_inserter(warnings_));
    return DatasetState::whole;
  }

 private:
  [[nodiscard]] Path annotations_file() const { return request_.folder / "annotations.json"; }

  /// Stands for all that a CT's images depend on.
  const std::string& job_of(int subject) {
    std::string& job = jobs_[subject];
    if (!job.empty()) return job;
    const std::vector<std::string> hashes = request_.recipe.subjects[subject].hashes();
    volume_hashes_[subject] = hashes.front();
    return job = hash_bytes(
               Json{request_.recipe.settings(), maker_.landmarks(), hash_each(request_.recipe.tools), subject, hashes}
                   .dump());
  }

  /// Refuses a part of another set.
  bool is_written(const DatasetPart& part) {
    const std::size_t lines = part.whole_lines();
    if (lines == 0) return false;
    const std::string& job = job_of(part.subject);
    return part.read([&](const JsonValue& head, const auto& /*next*/) {
      if (head["job"].text() != job)
        refuse(Code::output_taken, part.file(), "it belongs to a set of other files or settings");
      const Json& bytes = head["bytes"].json();
      std::error_code missing;
      for (std::size_t i = 0; i < part.indices.size(); ++i) {
        if (i >= bytes.size() || bytes.at(i) != file_size(part.image(part.indices[i]), missing)) return false;
      }
      return lines > bytes.size();
    });
  }

  struct WrittenImage {
    std::string line;
    std::size_t bytes = 0;
  };

  std::vector<WrittenImage> write_images(const DatasetPart& part, std::span<const int> indices, Outputs& outputs) {
    const int side = request_.recipe.pixels;
    const std::size_t pixels = voxel_count({side, side, 1});
    host_images_.resize(indices.size() * pixels);
    host_masks_.resize(host_images_.size() * maker_.masks());
    float* images = images_.room_for(device_, host_images_.size());
    std::uint8_t* masks = masks_.room_for(device_, host_masks_.size());
    const std::vector<TrainingImage> taken = maker_.draw(indices, images, masks, nullptr);
    device_.copy(host_images_.data(), images, host_images_.size() * sizeof(float), nullptr);
    device_.copy(host_masks_.data(), masks, host_masks_.size(), nullptr);
    std::vector<WrittenImage> written(taken.size());
    parallel_for(static_cast<int>(taken.size()), 1, [&](int i) {
      const Image drawn(side, side, std::span<const float>(host_images_).subspan(i * pixels, pixels));
      const std::string png = encode_png(drawn, XraySimulator::kWhite);
      outputs.write(part.image(indices[i]), png);
      Json shapes = Json::array();
      const auto add = [&](int label, Json shape) {
        if (!shape.is_null()) shapes.push_back({label, std::move(shape)});
      };
      for (int k = 0; k < maker_.masks(); ++k) {
        add(k < std::ssize(maker_.labels()) ? maker_.labels()[k].value : kToolLabel,
            coco_mask(std::span(host_masks_).subspan((i * maker_.masks() + k) * pixels, pixels), side, side));
      }
      add(kLandmarksLabel, coco_keypoints(taken[i].landmarks, side, side));
      written[i] = {Json{{"image", image_entry(taken[i], part)}, {"shapes", std::move(shapes)}}.dump() + '\n',
                    png.size()};
    });
    return written;
  }

  bool write(const DatasetPart& part) {
    auto outputs = std::make_unique<Outputs>("dataset");
    std::vector<Path> files{part.file()};
    for (const int index : part.indices) files.push_back(part.image(index));
    outputs->claim_in(part.folder, files);
    if (std::exchange(loaded_subject_, part.subject) != part.subject) {
      const DatasetSubject& subject = request_.recipe.subjects[part.subject];
      Warnings own;
      maker_.load(std::array{part.subject}, own);
      of_subject_ = subject.anonymous(own);
      std::ranges::move(own, std::back_inserter(warnings_));
      if (subject.segmentation) join_labels(met_, maker_.labels(), subject.segmentation->path());
    }
    outputs->reserve(part.folder);
    Json labels = Json::array();
    for (const Label& label : maker_.labels()) labels.push_back({{"label", label.value}, {"name", label.name}});
    Json head{{"rayfit_dataset_part", 1}, {"job", job_of(part.subject)}, {"labels", labels}, {"warnings", of_subject_}};
    std::string lines;
    for (std::span<const int> rest = part.indices; !rest.empty();) {
      if (request_.stop.stop_requested()) return false;
      const std::span<const int> batch = rest.first(std::min(rest.size(), maker_.batch_size()));
      for (const WrittenImage& image : write_images(part, batch, *outputs)) {
        lines += image.line;
        head["bytes"].push_back(image.bytes);
      }
      rest = rest.subspan(batch.size());
      if (request_.progress) request_.progress(done_ += batch.size(), total_, done_before_);
    }
    outputs->write(part.file(), head.dump() + '\n' + lines);
    await_commit();
    committing_ = std::async(std::launch::async,
                             [own = std::move(outputs), job = job_of(part.subject)] { return own->commit(job); });
    return true;
  }

  void await_commit() {
    if (committing_.valid()) std::ranges::move(committing_.get(), std::back_inserter(warnings_));
  }

  const DatasetRequest& request_;
  TensorDevice& device_;
  Warnings& warnings_;
  ImageMaker maker_;
  std::vector<DatasetPart> parts_;
  std::map<int, std::string> jobs_;
  std::map<int, std::string> volume_hashes_;
  int loaded_subject_ = -1;
  Warnings of_subject_;
  std::vector<Label> met_;  ///< so that another numbering is refused before its images are made
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  std::size_t done_before_ = 0;
  TensorBuffer<float> images_;
  TensorBuffer<std::uint8_t> masks_;
  std::vector<float> host_images_;
  std::vector<std::uint8_t> host_masks_;
  std::future<Warnings> committing_;
};

}  // namespace

DatasetState run_dataset_job(const DatasetRequest& request, TensorDevice& device, Warnings& warnings) {
  return DatasetJob(request, device, warnings).run();
}

}  // namespace rayfit
